package reconcile

import (
	"cmp"
	"context"
	"reflect"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/simulated"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

func (d *decision) compareSimulated(ctx context.Context, api kube.API) error {
	if d.Record.SimulatedCount()+len(d.target.SimulatedNodes) == 0 {
		return nil
	}
	existing, err := api.SimulatedNodes(ctx)
	d.simulated = simulated.Compare(d.Cluster, d.target.SimulatedNodes, existing)
	return err
}

func (d *decision) describeSimulated() (changes []string) {
	if len(d.simulated.Delete) > 0 {
		changes = append(changes, "delete, with its pods, the simulated node "+failure.FirstFew(d.simulated.Delete))
	}
	if len(d.simulated.Create) > 0 {
		changes = append(changes, "add the simulated node "+failure.FirstFew(d.simulated.Created()))
	}
	return changes
}

func (d *decision) changeSimulated(ctx context.Context) error {
	if len(d.describeSimulated()) == 0 && reflect.DeepEqual(d.Record.Config.SimulatedNodes, d.target.SimulatedNodes) {
		return nil
	}
	err := d.withAPI(ctx, func(ctx context.Context, api kube.API, via state.Container) error {
		return d.Events.Step("change the simulated nodes", "", func() error { return d.simulated.Make(ctx, d.Cluster, api, via) })
	})
	return cmp.Or(err, d.refresh(ctx))
}
