// Package upgrade takes a running cluster's nodes to a newer Kubernetes, and takes
// the cluster back to a snapshot if that fails.
package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/snapshot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/save"
)

// Options say what to upgrade to what.
type Options struct {
	To nodeimage.Wanted
	// Nodes are those to upgrade; none is all.
	Nodes []string
	// Wait limits each node; 0 is deadline.DefaultWait.
	Wait time.Duration
	// Resume goes on with an upgrade that was killed, and keeps its snapshot.
	Resume bool
}

// upgrade is one command on a locked cluster.
type upgrade struct {
	*backend.Cluster
	steps func(distro.Upgrade) distro.UpgradeSteps
	base  state.Image
	limit time.Duration
	// nodes are those to upgrade, and objects has the Node of each by its ID, as it was before.
	nodes   []state.Container
	objects map[string]kube.Node
	// addonsWereReady says that kube-proxy and CoreDNS had all their pods before.
	addonsWereReady bool
	// resumes says that a killed upgrade has taken the snapshot.
	resumes bool
}

// Cluster upgrades a cluster, and returns the names of the nodes that it has upgraded.
func Cluster(ctx context.Context, b backend.Backend, name string, options Options) (upgraded []string, err error) {
	found, err := b.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	steps, err := found.Distro.Upgrader()
	if err != nil {
		return nil, err
	}
	base, err := b.Images.Find(ctx, options.To, func(version string) error {
		return Check(found, options.Nodes, version)
	})
	if err != nil {
		return nil, err
	}
	limit := cmp.Or(options.Wait, deadline.DefaultWait)
	longest := 3*save.Limit + limit*time.Duration(len(found.Nodes()))
	err = b.Change(ctx, name, "upgrade", longest, func(cluster *backend.Cluster) (err error) {
		u := &upgrade{Cluster: cluster, steps: steps, base: base, limit: limit, objects: map[string]kube.Node{}}
		if u.nodes, err = choose(cluster, options.Nodes, base.Version); err != nil || len(u.nodes) == 0 {
			return err
		}
		if options.Resume {
			_, err := snapshot.Find(ctx, u.Engine, u.snapshotName())
			u.resumes = err == nil
		}
		if err := u.limited(ctx, u.checkReady); err != nil {
			return err
		}
		if err := u.runOrRestore(ctx); err != nil {
			return err
		}
		for _, n := range u.nodes {
			upgraded = append(upgraded, n.Name())
		}
		return nil
	})
	return upgraded, err
}

// Check refuses to take some nodes to a full version, if the cluster or Kubernetes does not allow it.
func Check(cluster *backend.Cluster, nodes []string, version string) error {
	if err := cluster.CheckNotSpread("an upgrade, which needs a snapshot,"); err != nil {
		return err
	}
	_, err := choose(cluster, nodes, version)
	return err
}

func (u *upgrade) snapshotName() string { return u.Name + "-before-upgrade" }

func (u *upgrade) runOrRestore(ctx context.Context) error {
	u.Events.Noticef("Upgrading the cluster %q to Kubernetes %s, one node at a time", u.Name, u.base.Version)
	if !u.resumes {
		if _, err := save.Cluster(ctx, u.Cluster, u.snapshotName()); err != nil {
			return fmt.Errorf("an upgrade begins with a snapshot: %w", err)
		}
	}
	cause := u.run(ctx)
	ctx, cancel := deadline.ForCleanup(ctx, 2*save.Limit)
	defer cancel()
	if cause != nil {
		u.Events.Noticef("the upgrade did not finish, so the cluster returns to the snapshot %s", u.snapshotName())
		var done bool
		if done, cause = u.rollBack(ctx, cause); !done {
			return cause
		}
	}
	if _, err := snapshot.Delete(ctx, u.Engine, u.snapshotName()); err != nil {
		u.Events.Warnf("the snapshot %s could not be deleted: %v", u.snapshotName(), err)
	}
	return cause
}

// limited runs work within the time limit of one node.
func (u *upgrade) limited(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := deadline.Within(ctx, u.limit)
	defer cancel()
	return deadline.WithCause(ctx, work(ctx))
}

// withAPI connects anew each time, since the API servers restart in turn.
func (u *upgrade) withAPI(ctx context.Context, work func(kube.API) error) error {
	api, _, err := u.API(ctx)
	if err != nil {
		return err
	}
	defer api.Close()
	return work(api)
}
