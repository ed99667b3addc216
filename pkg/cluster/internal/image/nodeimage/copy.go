package nodeimage

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Holds reports whether the engine has a named image or, if ref is empty, the default image of a version.
func (b Builder) Holds(ctx context.Context, ref, version string) bool {
	if ref == "" {
		has, _ := b.chooseLocal(ctx, version)
		return has.ref != ""
	}
	_, err := b.Engine.Image(ctx, ref)
	return err == nil
}

// CopyFrom returns the engine's copy of a base that another engine has. If there is
// none, it makes one, in a step with that title. It moves no tag that exists.
func (b Builder) CopyFrom(ctx context.Context, other Builder, base state.Image, step string) (state.Image, error) {
	if other.Engine == b.Engine {
		return base, nil
	}
	original, err := other.Engine.Image(ctx, base.ID)
	if err != nil {
		return base, err
	}
	spare := CopyName(original.Layers)
	if found, err := b.WithLayers(ctx, original.Layers, "", base.Ref, spare, base.ID); !errors.Is(err, failure.ErrNotFound) {
		return found, err
	}
	// An archive holds no name that has a digest.
	name := NameOf(ctx, other.Engine, base)
	if name == base.ID || strings.Contains(name, "@") || b.Holds(ctx, name, "") {
		name = spare
		if err := other.Engine.Tag(ctx, base.ID, name); err != nil {
			return base, err
		}
	}
	err = b.Events.In(step+firstTimeOnly).Step(step, "", func() error {
		archive, err := other.Engine.Save(ctx, []string{name})
		if err != nil {
			return err
		}
		defer archive.Close()
		return b.Engine.Load(ctx, archive)
	})
	if err != nil {
		return base, err
	}
	return b.WithLayers(ctx, original.Layers, "", name)
}

// CanPull reports whether an image's name with its digest, which may be empty, is that of a registry.
func CanPull(name string) bool { return name != "" && !strings.HasPrefix(name, repository) }

// CopyName returns a name for a base that is copied to another engine, which no other image has there.
func CopyName(layers []string) string { return repository + "copy:" + hash(layers...) }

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
