package rebuild

import (
	"context"
	"errors"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/boot"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// keepNetworks attaches each new container to the networks of the container that it replaces.
func keepNetworks(ctx context.Context, cluster *backend.Cluster, made []state.Container) error {
	return plan.Each(cluster.LongRunning(), func(old state.Container) error {
		at := slices.IndexFunc(made, func(c state.Container) bool { return c.Name() == old.Name() })
		if at < 0 || !slices.ContainsFunc(old.Networks, func(name string) bool { return name != old.Network }) {
			return nil
		}
		return copyNetworks(ctx, cluster, old, made[at])
	})
}

func copyNetworks(ctx context.Context, cluster *backend.Cluster, from, to state.Container) error {
	before, err := from.Inspect(ctx)
	if err != nil {
		return err
	}
	now, err := to.Inspect(ctx)
	if err != nil {
		return err
	}
	// Docker attaches a stopped container even to a network that is gone, and then cannot start it.
	existing, err := cluster.Engine.Networks(ctx)
	if err != nil {
		return err
	}
	for _, name := range before.Networks {
		if slices.Contains(now.Networks, name) {
			continue
		}
		err := failure.ErrNotFound
		if at := slices.IndexFunc(existing, func(n engine.Network) bool { return n.Name == name }); at >= 0 {
			err = boot.Attach(ctx, cluster, to, existing[at], before.Endpoint(name))
		}
		if errors.Is(err, failure.ErrNotFound) {
			boot.WarnOfGoneNetwork(cluster, to, name)
		} else if err != nil {
			return err
		}
	}
	return nil
}
