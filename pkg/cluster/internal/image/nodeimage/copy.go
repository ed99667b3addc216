package nodeimage

import (
	"context"
	"errors"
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
