package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// volatileMember is a control plane whose etcd loses its data when the node stops.
type volatileMember struct {
	state.Container
	details engine.Details
	where   string
}

func volatileMembers(ctx context.Context, cluster *backend.Cluster, containers []state.Container) (members []volatileMember, err error) {
	if containers = state.WithRole(containers, state.ControlPlane); len(containers) == 0 {
		return nil, nil
	}
	// Patches that this release would refuse must not keep a cluster from stopping or starting.
	facts, _ := cluster.Distro.CreationFacts()
	if facts.Storage.VolatileEtcd(nil) == "" {
		return nil, nil
	}
	for _, n := range containers {
		details, err := n.Inspect(ctx)
		if err != nil && !errors.Is(err, failure.ErrNotFound) {
			return nil, err
		}
		if where := facts.Storage.VolatileEtcd(details.Binds); err == nil && where != "" {
			members = append(members, volatileMember{n, details, where})
		}
	}
	return members, nil
}

// hasLostData reports whether the node has stopped since its first boot. Docker may have started it again.
func (m volatileMember) hasLostData(ctx context.Context) bool {
	if !m.Running() {
		return !m.Alive()
	}
	// A node that cannot tell is left to the waits.
	printed, _ := node.Output(ctx, m, "stat", "-c", "%Y", nodefs.Booted)
	firstBoot, err := strconv.ParseInt(strings.TrimSpace(string(printed)), 10, 64)
	return err == nil && firstBoot < m.details.StartedAt.Unix()-1
}

// etcdLosses says, for each of some containers, what stopping it would lose.
func etcdLosses(ctx context.Context, cluster *backend.Cluster, stopping []state.Container) (losses []string, err error) {
	members, err := volatileMembers(ctx, cluster, stopping)
	for _, member := range members {
		if member.Alive() && !member.hasLostData(ctx) {
			losses = append(losses, fmt.Sprintf(
				"%s keeps etcd's data in %s; the stop loses that data, and the node cannot start again", member.Name(), member.where))
		}
	}
	return losses, err
}

func refuseLossOfEtcd(ctx context.Context, cluster *backend.Cluster, stopping []state.Container) error {
	losses, err := etcdLosses(ctx, cluster, stopping)
	if err != nil || len(losses) == 0 {
		return err
	}
	return failure.WithRemedy(failure.Errorf(failure.ErrRefused, "%s", strings.Join(losses, "\n")),
		"pause the cluster instead, or accept the loss", cluster.Remedy(failure.Force))
}

func warnOfLossOfEtcd(ctx context.Context, cluster *backend.Cluster, stopping []state.Container) error {
	losses, err := etcdLosses(ctx, cluster, stopping)
	for _, loss := range losses {
		cluster.Events.Warnf("%s", loss)
	}
	return err
}

// checkEtcdData refuses to start control planes whose etcd has lost its data.
func checkEtcdData(ctx context.Context, cluster *backend.Cluster, starting []state.Container) error {
	members, err := volatileMembers(ctx, cluster, starting)
	var lost []string
	for _, member := range members {
		if member.hasLostData(ctx) {
			lost = append(lost, member.Name())
		}
	}
	if len(lost) == 0 {
		return err
	}
	gone := failure.Errorf(failure.ErrRefused, "etcd's data on %s is gone: it was in %s, and did not outlive the stop", strings.Join(lost, ", "), members[0].where)
	if 2*len(lost) < len(cluster.With(state.ControlPlane))+cluster.CountUnseen(cluster.Record, state.ControlPlane) {
		return failure.WithRemedy(gone, "delete that node, and add another", cluster.Remedy(failure.ForceDeleteNode, lost...))
	}
	return failure.WithRemedy(gone, "delete the cluster, and create it again", cluster.Remedy(failure.DeleteCluster))
}
