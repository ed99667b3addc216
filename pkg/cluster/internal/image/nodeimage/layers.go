package nodeimage

import (
	"context"
	"errors"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// WithLayers returns the base that consists of some layers. It looks under each of
// names, and then pulls the base if pull is its name in a registry.
func (b Builder) WithLayers(ctx context.Context, layers []string, pull string, names ...string) (state.Image, error) {
	missing := failure.Errorf(failure.ErrNotFound, "the engine does not have it")
	for _, ref := range names {
		found, err := b.Engine.Image(ctx, ref)
		switch {
		case errors.Is(err, failure.ErrNotFound):
		case err != nil:
			return state.Image{}, err
		case slices.Equal(found.Layers, layers):
			return b.open(ctx, ref, found)
		default:
			missing = failure.Errorf(failure.ErrNotFound, "the engine's %s is another image", ref)
		}
	}
	if !CanPull(pull) {
		return state.Image{}, missing
	}
	found, err := b.localOrPulled(ctx, pull)
	if err != nil {
		return state.Image{}, err
	} else if !slices.Equal(found.Layers, layers) {
		return state.Image{}, missing
	}
	return b.open(ctx, pull, found)
}
