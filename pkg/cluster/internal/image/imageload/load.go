// Package imageload puts the images of a Docker or OCI archive into nodes,
// sending each node only the blobs that it lacks.
package imageload

import (
	"context"
	"errors"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/node"
)

const (
	stepRead = "read images"
	stepLoad = "load images"
)

// Node is a node that can also receive files as a stream.
type Node interface {
	node.Node
	// Unpack extracts a tar stream into the node's root folder.
	Unpack(ctx context.Context, archive io.Reader) error
}

// Options configures Load and Copy.
type Options struct {
	// Architecture is the nodes' GOARCH.
	Architecture string
	// DigestNames has names of the form repo@sha256:..., each with the engine's ID of its image.
	// The engine leaves such a name out of an archive.
	DigestNames map[string]string
	Events      event.Sink
}

// Load imports the archive's images into every node, and returns their full
// names, such as docker.io/library/app:v1. It changes no node unless the archive
// is valid. A node that fails does not stop the others.
func Load(ctx context.Context, archive io.Reader, nodes []Node, opts Options) (names []string, err error) {
	if opts.Architecture == "" {
		return nil, errors.New("load images: the nodes' architecture is not set")
	}
	ctx, cancel := context.WithCancel(ctx)
	stores := make([]*contentStore, len(nodes))
	// List each node's blobs while the archive is being read.
	var listings errgroup.Group
	for i, n := range nodes {
		listings.Go(func() (err error) {
			stores[i], err = inspectStore(ctx, n)
			return failure.InStep(stepLoad, n.Name(), err)
		})
	}
	defer func() {
		cancel()
		_ = listings.Wait()
	}()

	var source spool
	defer source.close()
	var images []image
	err = opts.Events.Step(stepRead, "", func() error {
		files, err := source.read(ctx, archive, opts.Events)
		if err != nil {
			return err
		}
		if images, err = findImages(ctx, files, opts); err != nil {
			return err
		}
		if err := listings.Wait(); err != nil {
			return err
		}
		// Blobs that every node has are not verified. Hashing them would take most
		// of the time of reloading a rebuilt image.
		return verify(ctx, slices.DeleteFunc(blobsOf(images), func(b *blob) bool {
			return !slices.ContainsFunc(stores, func(s *contentStore) bool { return !s.has(b) })
		}))
	})
	if err != nil {
		return nil, err
	}

	var loads errgroup.Group
	for _, s := range stores {
		loads.Go(func() error {
			return opts.Events.Step(stepLoad, s.node.Name(), func() error { return s.load(ctx, images, opts.Events) })
		})
	}
	if err := loads.Wait(); err != nil {
		return nil, err
	}
	for _, img := range images {
		names = append(names, img.name)
	}
	return names, nil
}

// Copy loads the named images from one node into others. It skips those that the first
// node does not have in full, and returns the names of the rest.
func Copy(ctx context.Context, from Node, names []string, to []Node, opts Options) ([]string, error) {
	if len(names) == 0 || len(to) == 0 {
		return nil, nil
	}
	source, complete, err := completeImages(ctx, from, names)
	if err != nil || len(complete) == 0 {
		return nil, failure.InStep(stepRead, from.Name(), err)
	}
	return complete, plan.Pipe(
		func(archive io.Writer) error {
			err := from.Run(ctx, node.Command{Args: source.exportCommand(complete, "-"), Stdout: archive})
			return failure.InStep(stepRead, from.Name(), err)
		},
		func(archive io.Reader) error {
			_, err := Load(ctx, archive, to, opts)
			return err
		})
}

// maxDescriptors limits one import. containerd 2.3 walks at most 10,000 descriptors, and
// counts a blob again for each name that leads to it.
const maxDescriptors = 5000

// batches divides images into imports that containerd takes.
func batches(images []image) (all [][]image) {
	count := maxDescriptors
	for _, img := range images {
		descriptors := 2 + len(img.layers)
		if count += descriptors; count > maxDescriptors {
			all, count = append(all, nil), descriptors
		}
		all[len(all)-1] = append(all[len(all)-1], img)
	}
	return all
}
