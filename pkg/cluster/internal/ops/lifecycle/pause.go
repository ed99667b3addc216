package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/boot"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// Pause freezes all that runs of a cluster, or none of it.
func Pause(ctx context.Context, b backend.Backend, name string) error {
	return b.Change(ctx, name, "pause", time.Minute, func(cluster *backend.Cluster) error {
		if err := cmp.Or(cluster.ErrOutages(cluster.Record), checkNotStopped(cluster)); err != nil {
			return err
		}
		running := slices.DeleteFunc(cluster.LongRunning(), func(c state.Container) bool { return !c.Running() })
		return b.Events.Step("pause "+name, "", func() error {
			err := pause(ctx, running)
			if err == nil {
				return nil
			}
			cleanup, cancel := deadline.ForCleanup(ctx, time.Minute)
			defer cancel()
			return errors.Join(err, boot.Resume(cleanup, running))
		})
	})
}

func pause(ctx context.Context, running []state.Container) error {
	err := plan.Each(state.WithRole(running, state.ControlPlane), func(n state.Container) error {
		return n.Run(ctx, node.Command{Args: nodefs.Script("hold-controller-manager")})
	})
	if err != nil {
		return err
	}
	return boot.Pause(ctx, running)
}

// Resume lets all that is paused of a cluster go on.
func Resume(ctx context.Context, b backend.Backend, name string) error {
	return b.Change(ctx, name, "resume", deadline.DefaultWait, func(cluster *backend.Cluster) error {
		if err := checkNotStopped(cluster); err != nil {
			return err
		}
		return b.Events.Step("resume "+name, "", func() error {
			if err := boot.Resume(ctx, cluster.LongRunning()); err != nil {
				return err
			}
			// The cache may have been deleted meanwhile.
			return boot.EnsureReplaceable(ctx, cluster)
		})
	})
}

func checkNotStopped(cluster *backend.Cluster) error {
	if slices.ContainsFunc(cluster.Nodes(), state.Container.Alive) {
		return nil
	}
	return failure.WithRemedy(failure.Errorf(failure.ErrRefused, "the cluster %q is stopped", cluster.Name), "start it", cluster.Remedy(failure.StartCluster))
}
