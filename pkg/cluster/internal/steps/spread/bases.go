package spread

import (
	"context"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
)

// Holder returns the images of an engine that has a base, as nodeimage.Builder.Holds names it, or else those of the
// first engine. For a named base the user's current engine comes before the cluster's, since that is where a user builds.
func (engines Engines) Holder(ctx context.Context, current nodeimage.Builder, ref, version string) nodeimage.Builder {
	at := slices.IndexFunc(engines, func(e *Engine) bool { return e.Images.Holds(ctx, ref, version) })
	if (at < 0 || ref != "") && current.Architecture == engines[0].Host.Architecture && current.Holds(ctx, ref, version) {
		return current
	}
	return engines[max(0, at)].Images
}

// ShareBases gives every engine the bases of some nodes, each of which has a Holder.
// It returns the nodes with their own engine's copy, whose ID and store may differ.
func (engines Engines) ShareBases(ctx context.Context, current nodeimage.Builder, specs []machine.Spec) ([]machine.Spec, error) {
	shared := slices.Clone(specs)
	return shared, plan.Each(engines, func(e *Engine) error {
		copies := map[string]state.Image{}
		for i, spec := range specs {
			own, copied := copies[spec.Image.ID]
			if !copied {
				var err error
				holder := engines.Holder(ctx, current, spec.Image.ID, "")
				if own, err = e.Images.CopyFrom(ctx, holder, spec.Image, "copy "+spec.Image.Ref+" to "+e.Name); err != nil {
					return err
				}
				copies[spec.Image.ID], e.Base = own, own.ID
			}
			if spec.Site.Name == e.Name {
				shared[i].Image = own
			}
		}
		return nil
	})
}
