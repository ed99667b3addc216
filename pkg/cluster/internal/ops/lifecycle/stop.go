// Package lifecycle stops and starts clusters and nodes, and takes nodes off the network and back.
package lifecycle

import (
	"context"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/boot"
)

// Stop stops some nodes or, with no names, the whole cluster. It goes through
// Docker, which then leaves them stopped when it restarts.
func Stop(ctx context.Context, b backend.Backend, name string, nodes []string) error {
	return onEach(ctx, b, name, "stop", nodes, func(cluster *backend.Cluster, c state.Container) error {
		if err := warnOfVolatileEtcd(ctx, cluster, c); err != nil {
			return err
		}
		return boot.Stop(ctx, c)
	})
}

// Disconnect takes nodes off the network. They keep running.
func Disconnect(ctx context.Context, b backend.Backend, name string, nodes []string) error {
	return onEach(ctx, b, name, "disconnect", nodes, func(cluster *backend.Cluster, n state.Container) error {
		return cluster.Record.Disconnect(ctx, n)
	})
}

// Reconnect gives nodes their addresses and routes back.
func Reconnect(ctx context.Context, b backend.Backend, name string, nodes []string) error {
	return onEach(ctx, b, name, "reconnect", nodes, func(cluster *backend.Cluster, n state.Container) error {
		// Only a node that runs can get its routes back, and only a boot sets them otherwise.
		if n.Paused() {
			return cluster.CheckRunning(n)
		}
		if err := boot.RestoreNetwork(ctx, cluster); err != nil {
			return err
		}
		return boot.Reconnect(ctx, cluster, n)
	})
}

// onEach locks a cluster, and runs one step on each of the chosen containers at once.
func onEach(ctx context.Context, b backend.Backend, name, step string, nodes []string, do func(*backend.Cluster, state.Container) error) error {
	return b.Change(ctx, name, step, time.Minute, func(cluster *backend.Cluster) error {
		containers, err := cluster.Select(nodes)
		if err != nil {
			return err
		}
		run := func(c state.Container) error {
			return b.Events.Step(step, c.Name(), func() error { return do(cluster, c) })
		}
		if len(nodes) == 0 {
			containers = append(containers, cluster.With(state.PullCache)...)
			// A restarter that still ran could start a node again.
			if err := plan.Each(cluster.With(state.Restarter), run); err != nil {
				return err
			}
		}
		return plan.Each(containers, run)
	})
}
