package rebuild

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
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/freeze"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// swapLimit is how long replacing the containers, or removing the replacements, may take.
const swapLimit = 2 * time.Minute

// Restore returns a locked cluster to the snapshot. It makes new containers while the old
// ones still run, and one rename makes them the cluster's; see state's generations.
func (s Snapshot) Restore(ctx context.Context, cluster *backend.Cluster, options boot.Options) error {
	if err := cluster.CheckNotSpread("a snapshot"); err != nil {
		return err
	}
	placed, err := s.placeOver(ctx, cluster)
	if err != nil {
		return err
	}
	if err := placed.replace(ctx, cluster); err != nil {
		return err
	}
	if cluster, err = s.Open(ctx, cluster.Name); err == nil {
		err = placed.Boot(ctx, cluster, options)
	}
	if err != nil && failure.Describe(err).Fix == "" {
		return failure.WithRemedy(err, "the cluster has the snapshot's state; start it again", placed.Next.Remedy(failure.StartCluster))
	}
	return err
}

func (s Snapshot) placeOver(ctx context.Context, cluster *backend.Cluster) (Placed, error) {
	if cluster.Record.Installed() != s.Record.Installed() {
		return Placed{}, failure.WithRemedy(
			failure.Errorf(failure.ErrRefused, "the snapshot %s was not taken of the cluster %q as it exists now, nor of one that shares its keys", s.Name, cluster.Name),
			"to have the snapshot's cluster under this name, delete this one first", cluster.Remedy(failure.DeleteCluster))
	}
	ports, err := PortsReplacing(ctx, cluster)
	if err != nil {
		return Placed{}, err
	}
	access := Access{Proxy: cluster.Record.Proxy}
	if access.Registries, err = withPasswords(s.Source, cluster.Record.Logins()); err != nil {
		return Placed{}, err
	}
	return s.Place(cluster.Record.NextGeneration(), cluster.Record.Network, access, ports)
}

// replace leaves a cluster with either its old containers or the snapshot's, which have not started.
func (p Placed) replace(ctx context.Context, cluster *backend.Cluster) error {
	err := boot.RestoreNetwork(ctx, cluster)
	var made []state.Container
	if err == nil {
		made, err = p.Make(ctx)
	}
	if err == nil {
		err = keepNetworks(ctx, cluster, made)
	}
	if err == nil {
		err = plan.Each(made, func(c state.Container) error { return c.MarkComplete(ctx) })
	}
	if err == nil {
		err = context.Cause(ctx)
	}
	// From here on, an interrupt would only leave work for the next command.
	ctx, cancel := deadline.ForCleanup(ctx, swapLimit)
	defer cancel()
	if err == nil {
		err = cluster.Events.Step("replace containers", "", func() error { return commit(ctx, cluster, made[0]) })
	}
	return cmp.Or(err, state.Settle(ctx, cluster.Engine, cluster.Name))
}

// commit pauses the old containers first, so that none goes on serving once it no longer counts.
func commit(ctx context.Context, cluster *backend.Cluster, staged state.Container) error {
	running := slices.DeleteFunc(cluster.LongRunning(), func(c state.Container) bool { return !c.Running() })
	err := freeze.Pause(ctx, running)
	if err == nil {
		err = staged.Commit(ctx)
	}
	if err != nil {
		return errors.Join(err, freeze.Resume(ctx, running))
	}
	return nil
}
