// Package lifecycle stops and starts clusters and nodes, and takes nodes off the network and back.
package lifecycle

import (
	"context"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/boot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
)

// stopLimit is how long ending the pods, and then halting the nodes, may take.
const stopLimit = 2 * machine.HaltLimit

// Stop stops some nodes or, with no names, the whole cluster, once their pods have ended.
// It goes through Docker, which then leaves them stopped when it restarts.
func Stop(ctx context.Context, b backend.Backend, name string, nodes []string) error {
	return stop(ctx, b, name, nodes, refuseLossOfEtcd, boot.Stop)
}

// PowerOff is Stop as a power cut: nothing gets a signal or time to end.
func PowerOff(ctx context.Context, b backend.Backend, name string, nodes []string) error {
	return stop(ctx, b, name, nodes, warnOfLossOfEtcd, boot.PowerOff)
}

// stopStep acts on the containers that are to stop.
type stopStep func(context.Context, *backend.Cluster, []state.Container) error

func stop(ctx context.Context, b backend.Backend, name string, nodes []string, checkEtcd, halt stopStep) error {
	return b.Change(ctx, name, "stop", stopLimit, func(cluster *backend.Cluster) error {
		containers, err := cluster.Select(nodes)
		if err != nil {
			return err
		}
		if err := checkEtcd(ctx, cluster, containers); err != nil {
			return err
		}
		if err := stopRestarters(ctx, cluster, nodes); err != nil {
			return err
		}
		return halt(ctx, cluster, containers)
	})
}

// stopRestarters comes first when the whole cluster stops, since a restarter could start a node again.
func stopRestarters(ctx context.Context, cluster *backend.Cluster, nodes []string) error {
	if len(nodes) > 0 {
		return nil
	}
	return boot.PowerOff(ctx, cluster, cluster.With(state.Restarter))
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

// onEach locks a cluster, and runs one step on each of some nodes at once.
func onEach(ctx context.Context, b backend.Backend, name, step string, nodes []string, do func(*backend.Cluster, state.Container) error) error {
	return b.Change(ctx, name, step, time.Minute, func(cluster *backend.Cluster) error {
		containers, err := cluster.Select(nodes)
		if err != nil {
			return err
		}
		return plan.Each(containers, func(c state.Container) error {
			return b.Events.Step(step, c.Name(), func() error { return do(cluster, c) })
		})
	})
}
