package upgrade

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/snapshot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// choose returns those of some nodes, or with no names of all, that are behind a version,
// control planes first. It refuses an upgrade that kubeadm or Kubernetes does not support.
func choose(cluster *backend.Cluster, names []string, target string) (behind []state.Container, err error) {
	named, err := cluster.Select(names)
	if err != nil {
		return nil, err
	}
	to, err := version.ParseSemantic(target)
	if err != nil {
		return nil, failure.Errorf(failure.ErrInvalid, "%q is not a Kubernetes version", target)
	}
	var after []state.Node
	for _, n := range cluster.Nodes() {
		now := cluster.Record.VersionOf(n)
		from := version.MustParseSemantic(now)
		switch {
		case !slices.ContainsFunc(named, func(other state.Container) bool { return other.ID == n.ID }), from.EqualTo(to):
		case from.GreaterThan(to):
			return nil, failure.WithFix(failure.Errorf(failure.ErrRefused, "%s runs %s, and Kubernetes supports no downgrade to %s", n.Name(), now, target),
				"restore a snapshot from before the upgrade, or create another cluster")
		case to.Minor() > from.Minor()+1:
			return nil, failure.WithFix(failure.Errorf(failure.ErrRefused, "%s runs %s, and an upgrade to %s would skip a minor version", n.Name(), now, target),
				fmt.Sprintf("upgrade it to 1.%d first", from.Minor()+1))
		default:
			behind, now = append(behind, n), target
		}
		after = append(after, state.Node{Name: n.Name(), Role: n.Role, Version: now})
	}
	if err := state.CheckSkew(after); err != nil {
		return nil, failure.WithFix(err, "upgrade every control plane before any worker, and the oldest workers before going further")
	}
	return behind, nil
}

// checkReady refuses a cluster in which the upgrade could not get to its end.
func (u *upgrade) checkReady(ctx context.Context) error {
	if err := u.checkNoSnapshot(ctx); err != nil {
		return err
	}
	for _, n := range u.Nodes() {
		if !n.Up() {
			return failure.WithRemedy(failure.Errorf(failure.ErrRefused, "an upgrade needs every node, and %s is stopped, paused or disconnected", n.Name()),
				"start the cluster", u.Remedy(failure.StartCluster))
		}
	}
	return u.withAPI(ctx, func(api kube.API) error {
		objects, err := api.Nodes(ctx)
		if err != nil {
			return err
		}
		for _, n := range u.nodes {
			object, found := kube.FindNode(objects, n.Hostname(), n.Addresses)
			if u.objects[n.ID] = object; !found {
				return failure.WithRemedy(failure.Errorf(failure.ErrRefused, "%s has no Node object", n.Name()), "delete the node", u.Remedy(failure.ForceDeleteNode, n.Name()))
			}
			if n.Role != state.Worker {
				continue
			}
			if err := api.Drain(ctx, object.Name, kube.DrainOptions{DryRun: true, KeepUnmanaged: true, BlockedLimit: budgetPatience}); err != nil {
				return failure.WithFix(fmt.Errorf("%s cannot be upgraded: %w", n.Name(), err), "give that workload another replica, or relax its PodDisruptionBudget")
			}
		}
		limited, cancel := deadline.Within(ctx, min(addonsPatience, u.limit/2))
		defer cancel()
		u.addonsWereReady = api.AwaitAddons(limited) == nil
		return context.Cause(ctx)
	})
}

// checkNoSnapshot refuses the upgrade if the snapshot NAME-before-upgrade exists already.
// The error suggests a restore only if that snapshot was taken of this cluster.
func (u *upgrade) checkNoSnapshot(ctx context.Context) error {
	entry, err := snapshot.Find(ctx, u.Engine, u.snapshotName())
	if errors.Is(err, failure.ErrNotFound) || u.resumes {
		return nil
	} else if err != nil {
		return err
	}
	fix := "delete that snapshot, which is not of this cluster, and upgrade again"
	source, err := snapshot.Open(ctx, u.Engine, u.Host.Architecture, entry.Name)
	if err == nil {
		if source.Record.Installed() == u.Record.Installed() {
			fix = "if an unfinished upgrade left it, restore that snapshot, which undoes every later change; then delete it, and upgrade again"
		}
		err = source.Close(ctx)
	}
	// Open fails with ErrNotFound if the snapshot's node image is gone. Such a snapshot counts as another cluster's.
	if err != nil && !errors.Is(err, failure.ErrNotFound) {
		return err
	}
	return failure.WithFix(failure.Errorf(failure.ErrRefused, "an upgrade begins by creating the snapshot %s, but a snapshot of that name exists already, taken at %s",
		entry.Name, entry.Created.Local().Format(time.DateTime)), fix)
}
