package stack

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/distribution/reference"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/imageload"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/preload"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/location"
)

// CheckImages refuses a stack with an image that the engine lacks, and sets Images.
func (s *Stack) CheckImages(ctx context.Context, b backend.Backend) error {
	refs := slices.DeleteFunc(slices.Clone(s.config.Images), location.IsArchive)
	if _, err := preload.DigestNames(ctx, b, refs); err != nil {
		described := failure.Describe(err)
		described.Err = failure.Errorf(failure.ErrInvalid, "images: %w", described.Err)
		return described
	}
	s.Images = nil
	for _, source := range s.config.Images {
		image, err := describeImage(ctx, b, source)
		if s.Images = append(s.Images, image); err != nil {
			return err
		}
	}
	return nil
}

func describeImage(ctx context.Context, b backend.Backend, source string) (image state.StackImage, err error) {
	if image.Source = source; location.IsArchive(source) {
		image.Digest, err = digestOfArchive(source)
		return image, err
	}
	found, err := b.Engine.Image(ctx, source)
	if named, err := reference.ParseDockerRef(source); err == nil {
		image.Names = []string{named.String()}
	}
	image.Digest = found.ID
	return image, err
}

// digestOfArchive reads only a file's two ends. One of them has the index, with the digests of all the rest.
func digestOfArchive(path string) (string, error) {
	const end = 1 << 20
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	_, err = io.Copy(sum, io.MultiReader(io.NewSectionReader(file, 0, end), io.NewSectionReader(file, max(0, size-end), end)))
	return fmt.Sprintf("%d:%.12x", size, sum.Sum(nil)), err
}

// Source is some images that go to the same nodes.
type Source struct {
	// Open reads them. The caller must close the result.
	Open func(context.Context, event.Sink) (*imageload.Archive, error)
	// ofAddons says that only the control planes get them.
	ofAddons bool
	// archive, if set, gets their names.
	archive *state.StackImage
}

// Sources returns the stack's images, less some that the nodes have. The engine's are one Source, which has
// their shared layers once.
func (s *Stack) Sources(b backend.Backend, loaded []state.StackImage) []Source {
	fromEngine := func(refs []string) func(context.Context, event.Sink) (*imageload.Archive, error) {
		return func(ctx context.Context, events event.Sink) (*imageload.Archive, error) {
			b.Events = events
			return preload.Save(ctx, b, refs)
		}
	}
	var refs []string
	var sources []Source
	for i, image := range s.Images {
		if at := slices.IndexFunc(loaded, image.Equal); at >= 0 {
			s.Images[i].Names = loaded[at].Names
		} else if !location.IsArchive(image.Source) {
			refs = append(refs, image.Source)
		} else {
			sources = append(sources, Source{archive: &s.Images[i], Open: func(ctx context.Context, events event.Sink) (*imageload.Archive, error) {
				return openFile(ctx, image.Source, imageload.Options{Architecture: b.Host.Architecture, Events: events})
			}})
		}
	}
	if len(refs) > 0 {
		sources = slices.Insert(sources, 0, Source{Open: fromEngine(refs)})
	}
	if len(s.AddonImages) > 0 {
		sources = append(sources, Source{ofAddons: true, Open: fromEngine(s.AddonImages)})
	}
	return sources
}

// Load puts what Open has returned into a cluster's nodes, and returns the images' names.
func (s Source) Load(ctx context.Context, archive *imageload.Archive, nodes []state.Container, events event.Sink) ([]string, error) {
	if s.ofAddons {
		_, err := preload.Load(ctx, archive, state.WithRole(nodes, state.ControlPlane), events)
		return nil, err
	}
	names, err := preload.LoadEverywhere(ctx, archive, nodes, events)
	if s.archive != nil {
		s.archive.Names = names
	}
	return names, err
}

// LoadImages gives a cluster that is in use the images that have changed. Install replaces the pods that run them.
func (in *Installer) LoadImages(ctx context.Context, from backend.Backend, events event.Sink) error {
	for _, source := range in.Sources(from, in.Cluster.Record.StackImages) {
		archive, err := source.Open(ctx, events)
		if err != nil {
			return err
		}
		names, err := source.Load(ctx, archive, in.Cluster.Complete, events)
		archive.Close()
		if in.reloaded = append(in.reloaded, names...); err != nil {
			return err
		}
	}
	return nil
}

func openFile(ctx context.Context, path string, options imageload.Options) (*imageload.Archive, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	archive, err := imageload.Open(ctx, file, options)
	if err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	archive.AlsoClose = file
	return archive, nil
}
