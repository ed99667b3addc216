package boot

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// stopGrace is how long Docker waits for a container that does not halt by itself.
const stopGrace = machine.HaltLimit

// Stop halts containers, whether they run or are paused. The pods of all the nodes end
// first, so that the API, DNS and the companions still answer them while they do.
func Stop(ctx context.Context, cluster *backend.Cluster, containers []state.Container) error {
	// A frozen process handles no signal.
	if err := Resume(ctx, containers); err != nil {
		return err
	}
	nodes := slices.DeleteFunc(slices.Clone(containers), func(c state.Container) bool {
		return !c.IsNode() || !c.Alive()
	})
	err := stop(ctx, cluster, nodes, containers)
	if err == nil {
		return nil
	}
	cleanup, cancel := deadline.ForCleanup(ctx, 2*time.Second)
	defer cancel()
	// This fails on the nodes that have halted. On any other, the kubelet soon goes on by itself.
	_ = plan.Each(nodes, func(n state.Container) error {
		return n.Run(cleanup, node.Command{Args: nodefs.Program("stop-pods", "undo")})
	})
	return err
}

func stop(ctx context.Context, cluster *backend.Cluster, nodes, containers []state.Container) error {
	if err := plan.Each(nodes, func(n state.Container) error { return stopPods(ctx, cluster, n) }); err != nil {
		return err
	}
	withdrawDNS(ctx, cluster, nodes)
	return plan.Each(containers, func(c state.Container) error {
		grace := stopGrace
		if c.Role == state.Balancer {
			// It holds no data, and would wait for its clients.
			grace = 0
		}
		return cluster.Events.Step("stop", c.Name(), func() error { return c.Engine.Stop(ctx, c.ID, grace) })
	})
}

// tmpNotKept is the exit code of stop-pods for a node whose /tmp could not be put aside.
const tmpNotKept = 75

// stopPods fails only if ctx ends or a stop would lose /tmp, since a broken node must still stop.
func stopPods(ctx context.Context, cluster *backend.Cluster, n state.Container) error {
	return cluster.Events.Step("stop pods", n.Name(), func() error {
		limited, cancel := deadline.Within(ctx, stopGrace)
		defer cancel()
		err := n.Run(limited, node.Command{Args: nodefs.Program("stop-pods")})
		if exit, ok := errors.AsType[*node.ExitError](err); ok && exit.Code == tmpNotKept {
			refusal := failure.Errorf(failure.ErrRefused, "its files in /tmp, which is in memory, cannot be kept on the disk: %s",
				engine.LastLines(exit.Output, 2))
			return failure.WithRemedy(refusal, "free some space, or accept their loss", cluster.Remedy(failure.Force))
		}
		if err != nil && ctx.Err() == nil {
			cluster.Events.Warnf("the pods of %s may not get their grace period, or may lose their files in /tmp: %v", n.Name(), err)
		}
		return context.Cause(ctx)
	})
}

// withdrawDNS sends the queries of the nodes that run on past those that stop, whose kubelets
// are held by now. If it cannot, Kubernetes does so when it finds them NotReady.
func withdrawDNS(ctx context.Context, cluster *backend.Cluster, stopping []state.Container) {
	down := cluster.DownAddresses()
	for _, n := range stopping {
		down = append(down, n.Addresses...)
	}
	runsOn := func(n state.Container) bool { return !slices.Contains(down, n.Addresses[0]) }
	if len(stopping) == 0 || !slices.ContainsFunc(cluster.Nodes(), runsOn) {
		return
	}
	ctx, cancel := deadline.Within(ctx, 2*time.Second)
	defer cancel()
	api, _, err := cluster.API(ctx)
	if err == nil {
		defer api.Close()
		err = api.WithdrawDNS(ctx, down)
	}
	if err != nil {
		cluster.Events.Debugf("CoreDNS on the nodes that stop stays in its Service for now: %v", err)
	}
}

// PowerOff kills containers, whether they run or are paused.
func PowerOff(ctx context.Context, cluster *backend.Cluster, containers []state.Container) error {
	// Podman stops no container that is paused.
	if err := Resume(ctx, containers); err != nil {
		return err
	}
	return plan.Each(containers, func(c state.Container) error {
		return cluster.Events.Step("stop", c.Name(), func() error { return c.Engine.Stop(ctx, c.ID, 0) })
	})
}

// Pause freezes containers that run. If it fails, some of them may be frozen.
func Pause(ctx context.Context, containers []state.Container) error {
	return plan.Each(containers, func(c state.Container) error { return c.Engine.Pause(ctx, c.ID) })
}

// Resume lets those of some containers go on that are frozen now.
func Resume(ctx context.Context, containers []state.Container) error {
	return plan.Each(containers, func(c state.Container) error {
		details, err := c.Inspect(ctx)
		if err != nil || !details.Paused() {
			return err
		}
		return c.Engine.Unpause(ctx, c.ID)
	})
}
