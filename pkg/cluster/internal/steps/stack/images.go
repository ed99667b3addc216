package stack

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/imageload"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/preload"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/location"
)

// engineImages returns those of the config's images that are no archives.
func (s *Stack) engineImages() []string {
	return slices.DeleteFunc(slices.Clone(s.config.Images), location.IsArchive)
}

// CheckImages refuses a stack with an image that the engine lacks.
func (s *Stack) CheckImages(ctx context.Context, b backend.Backend) error {
	if _, err := preload.DigestNames(ctx, b, s.engineImages()); err != nil {
		described := failure.Describe(err)
		described.Err = failure.Errorf(failure.ErrInvalid, "images: %w", described.Err)
		return described
	}
	return nil
}

// Source is some images that go to the same nodes.
type Source struct {
	// OfAddons says that only the control planes get them.
	OfAddons bool
	// Open reads them. The caller must close the result.
	Open func(context.Context, event.Sink) (*imageload.Archive, error)
}

// Sources returns the stack's images. The engine's are one Source, which has their shared layers once.
func (s *Stack) Sources(b backend.Backend) (sources []Source) {
	fromEngine := func(refs []string) func(context.Context, event.Sink) (*imageload.Archive, error) {
		return func(ctx context.Context, events event.Sink) (*imageload.Archive, error) {
			b.Events = events
			return preload.Save(ctx, b, refs)
		}
	}
	if refs := s.engineImages(); len(refs) > 0 {
		sources = append(sources, Source{Open: fromEngine(refs)})
	}
	for _, path := range s.config.Images {
		if location.IsArchive(path) {
			sources = append(sources, Source{Open: func(ctx context.Context, events event.Sink) (*imageload.Archive, error) {
				return openFile(ctx, path, imageload.Options{Architecture: b.Host.Architecture, Events: events})
			}})
		}
	}
	if len(s.AddonImages) > 0 {
		sources = append(sources, Source{OfAddons: true, Open: fromEngine(s.AddonImages)})
	}
	return sources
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
