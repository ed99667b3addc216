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

// Archive is some images that were read. The caller must close it.
type Archive struct {
	// AlsoClose, if set, is closed with the archive.
	AlsoClose io.Closer

	source spool
	images []image
	events event.Sink
}

// Open reads a Docker or OCI archive, gzipped or not. A plain file must stay open while the result is.
func Open(ctx context.Context, archive io.Reader, opts Options) (*Archive, error) {
	if opts.Architecture == "" {
		return nil, errors.New("load images: the nodes' architecture is not set")
	}
	a := &Archive{events: opts.Events}
	err := opts.Events.Step(stepRead, "", func() error {
		files, err := a.source.read(ctx, archive, opts.Events)
		if err == nil {
			a.images, err = findImages(ctx, files, opts)
		}
		return err
	})
	if err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

// Close frees the archive's temporary file.
func (a *Archive) Close() {
	a.source.close()
	if a.AlsoClose != nil {
		_ = a.AlsoClose.Close()
	}
}

// Load imports the images into every node, and returns their full names, such as docker.io/library/app:v1.
// It changes no node unless the archive is valid. A node that fails does not stop the others.
func (a *Archive) Load(ctx context.Context, nodes []Node) (names []string, _ error) {
	stores := make([]*contentStore, len(nodes))
	var listings errgroup.Group
	for i, n := range nodes {
		listings.Go(func() (err error) {
			stores[i], err = inspectStore(ctx, n)
			return failure.InStep(stepLoad, n.Name(), err)
		})
	}
	if err := listings.Wait(); err != nil {
		return nil, err
	}
	// Blobs that every node has are not verified. Hashing them would take most
	// of the time of reloading a rebuilt image.
	err := verify(ctx, slices.DeleteFunc(blobsOf(a.images), func(b *blob) bool {
		return !slices.ContainsFunc(stores, func(s *contentStore) bool { return !s.has(b) })
	}))
	if err != nil {
		return nil, failure.InStep(stepRead, "", err)
	}
	for _, img := range a.images {
		names = append(names, img.name)
	}
	var loads errgroup.Group
	for _, s := range stores {
		loads.Go(func() error {
			return a.events.Step(stepLoad, s.node.Name(), func() error {
				if err := s.load(ctx, a.images, a.events); err != nil {
					return err
				}
				return s.removeReplaced(ctx, names)
			})
		})
	}
	if err := loads.Wait(); err != nil {
		return nil, err
	}
	return names, nil
}

// Load opens an archive, and loads it.
func Load(ctx context.Context, archive io.Reader, nodes []Node, opts Options) ([]string, error) {
	opened, err := Open(ctx, archive, opts)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	return opened.Load(ctx, nodes)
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
