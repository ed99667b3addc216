package lifecycle

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/etcd"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// member is an etcd member and how it is.
type member struct {
	etcd.Member
	// node is the name of its control plane.
	node    string
	healthy bool
}

// members asks one control plane for etcd's members, and each for its health.
func members(ctx context.Context, cluster *backend.Cluster, via state.Container) ([]member, error) {
	if cluster.Record.Facts.ExternalEtcd {
		return nil, nil
	}
	listed, err := backend.Etcd(cluster.Engine, cluster.Record, via.ID, via.Slot).Members(ctx)
	if err != nil {
		return nil, err
	}
	found := make([]member, len(listed))
	var checks sync.WaitGroup
	for i, raw := range listed {
		found[i] = member{Member: raw, node: raw.Name}
		for _, node := range cluster.With(state.ControlPlane) {
			if raw.At(node.Addresses) {
				found[i].node = node.Name
				checks.Go(func() {
					found[i].healthy = node.Up() && !raw.IsLearner && backend.Etcd(cluster.Engine, cluster.Record, node.ID, node.Slot).Check(ctx) == nil
				})
			}
		}
	}
	checks.Wait()
	return found, nil
}

// down names the members that are not healthy.
func down(members []member) []string {
	var names []string
	for _, member := range members {
		if !member.healthy {
			names = append(names, member.node)
		}
	}
	return names
}

// CheckEtcdWhole refuses a new control plane while a member is down, as etcd would.
func CheckEtcdWhole(ctx context.Context, cluster *backend.Cluster, via state.Container) error {
	found, err := members(ctx, cluster, via)
	if names := down(found); len(names) > 0 {
		return failure.WithFix(failure.Errorf(failure.ErrRefused, "etcd takes no new member while one is down: %s", strings.Join(names, ", ")),
			"start that node, or delete it with `kjoin delete node`")
	}
	return err
}

// checkQuorum refuses to remove members if the healthy ones of the rest are no majority.
func checkQuorum(all []member, leaving func(member) bool) error {
	staying := slices.DeleteFunc(slices.Clone(all), func(m member) bool { return leaving(m) || m.IsLearner })
	if names := down(staying); len(all) > 0 && 2*len(names) >= len(staying) {
		return failure.WithFix(failure.Errorf(failure.ErrRefused, "etcd would lose its quorum: %d of the %d members that remain are down (%s)",
			len(names), len(staying), strings.Join(names, ", ")), "start or delete those first")
	}
	return nil
}
