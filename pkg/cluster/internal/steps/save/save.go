// Package save makes a snapshot of a cluster.
package save

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/snapshot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/boot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/companion"
)

// Limit is how long a command may hold a cluster's lock to copy its data.
const Limit = time.Hour

// unnoticedPause is shorter than any of Kubernetes' leases and health checks.
const unnoticedPause = 5 * time.Second

// Cluster saves a locked cluster. Its containers are paused while their data is copied, so
// the snapshot holds what a power cut at one moment would have left on all of them.
// Each container then runs, or is paused or stopped, as it was before.
func Cluster(ctx context.Context, cluster *backend.Cluster, name string) (entry snapshot.Entry, err error) {
	if err := cluster.CheckNotSpread("a snapshot"); err != nil {
		return entry, err
	}
	containers := cluster.With(state.ControlPlane, state.Worker, state.Balancer, state.Registry)
	manifest, err := describeWhole(ctx, cluster, containers)
	if err != nil {
		return entry, err
	}
	draft, err := snapshot.NewDraft(ctx, cluster.Engine, name, manifest, containers)
	if err != nil {
		return entry, err
	}
	defer func() { err = errors.Join(err, draft.Close(ctx)) }()
	began := time.Now()
	if err := cluster.Events.Step("save data", "", func() error { return copyData(ctx, cluster, containers, draft) }); err != nil {
		return entry, err
	}
	paused := time.Since(began)
	if entry, err = draft.Publish(ctx); err == nil && paused > unnoticedPause {
		awaitUsable(ctx, cluster)
	}
	return entry, err
}

// Node calls use with a copy of the files that one node has outside its volumes, which lasts until use returns.
func Node(ctx context.Context, c *backend.Cluster, n state.Container, use func(*snapshot.Source) error) (err error) {
	nodes := []state.Container{n}
	manifest, err := describe(ctx, c, nodes)
	if err != nil {
		return err
	}
	manifest.OnlyLayers = true
	draft, err := snapshot.NewDraft(ctx, c.Engine, n.Name(), manifest, nodes)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, draft.Close(ctx)) }()
	if err := copyData(ctx, c, nodes, draft); err != nil {
		return err
	}
	return use(draft.Source())
}

// copyData fills a draft while no process of the containers can run.
func copyData(ctx context.Context, cluster *backend.Cluster, containers []state.Container, draft *snapshot.Draft) (err error) {
	var running, stopped []state.Container
	for _, c := range containers {
		switch {
		// The load balancer holds no data, and clients wait on it as well as on a paused server.
		case c.Paused() || c.Role == state.Balancer:
		case c.Running():
			running = append(running, c)
		case c.IsNode():
			stopped = append(stopped, c)
		}
	}
	frozen := slices.Concat(running, stopped)
	defer func() {
		cleanup, cancel := deadline.ForCleanup(ctx, time.Minute)
		defer cancel()
		err = errors.Join(err, boot.Resume(cleanup, frozen), boot.Release(cleanup, cluster, stopped))
	}()
	if err := boot.Hold(ctx, cluster, stopped); err != nil {
		return err
	}
	if err := draft.Prepare(ctx); err != nil {
		return err
	}
	if err := boot.Pause(ctx, frozen); err != nil {
		return err
	}
	return draft.Copy(ctx)
}

// awaitUsable waits for a cluster that was usable before a long pause. The snapshot is whole, so a failure only warns.
func awaitUsable(ctx context.Context, cluster *backend.Cluster) {
	needed := companion.Needed(cluster.Cluster, cluster.Record)
	if slices.ContainsFunc(needed, func(c state.Container) bool { return !c.Up() }) {
		return
	}
	if err := boot.Start(ctx, cluster, cluster.LongRunning(), boot.Options{NoKubeconfig: true}); err != nil {
		cluster.Events.Warnf("the snapshot is saved, but the cluster is not usable yet: %v", err)
	}
}
