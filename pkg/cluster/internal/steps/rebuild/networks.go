package rebuild

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// keepNetworks attaches each new container to the networks of the container that it replaces.
func keepNetworks(ctx context.Context, cluster *backend.Cluster, made []state.Container) error {
	return plan.Each(cluster.LongRunning(), func(old state.Container) error {
		at := slices.IndexFunc(made, func(c state.Container) bool { return c.Name() == old.Name() })
		if at < 0 || !slices.ContainsFunc(old.Networks, func(name string) bool { return name != old.Network }) {
			return nil
		}
		return copyNetworks(ctx, old, made[at])
	})
}

func copyNetworks(ctx context.Context, from, to state.Container) error {
	before, err := from.Inspect(ctx)
	if err != nil {
		return err
	}
	now, err := to.Inspect(ctx)
	if err != nil {
		return err
	}
	// Docker attaches a stopped container even to a network that is gone, and then cannot start it.
	existing, err := from.Engine.Networks(ctx)
	if err != nil {
		return err
	}
	for _, network := range existing {
		if !slices.Contains(before.Networks, network.Name) || slices.Contains(now.Networks, network.Name) {
			continue
		}
		err := to.Engine.Connect(ctx, to.ID, before.Endpoint(network.Name))
		if err != nil && !errors.Is(err, failure.ErrNotFound) {
			return fmt.Errorf("attach %s to the network %s: %w", to.Name(), network.Name, err)
		}
	}
	return nil
}
