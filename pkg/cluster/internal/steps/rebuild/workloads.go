package rebuild

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/snapshot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/workloads"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// findWorkloads returns the pods that were Ready in the snapshot.
func (p Placed) findWorkloads(ctx context.Context, cluster *backend.Cluster, api kube.API) (*workloads.Saved, error) {
	var starts []time.Time
	for _, n := range cluster.With(state.ControlPlane) {
		details, err := n.Inspect(ctx)
		if err != nil {
			return nil, err
		}
		starts = append(starts, details.StartedAt)
	}
	return workloads.Find(ctx, api, slices.MinFunc(starts, time.Time.Compare), p.runsOnANode)
}

// runsOnANode is false for a pod whose Node has no container, such as a simulated one.
func (p Placed) runsOnANode(pod corev1.Pod) bool {
	address, _ := netip.ParseAddr(pod.Status.HostIP)
	return slices.ContainsFunc(p.Nodes(), func(n snapshot.Container) bool {
		addresses := slices.Concat(network.Of(p.Record).Node(n.Slot), network.Of(p.Next).Node(n.Slot))
		return n.Hostname == pod.Spec.NodeName || slices.Contains(addresses, address)
	})
}

// awaitWorkloads waits until the pods serve again. If warnAfter is not 0, it is a time limit that only warns.
func awaitWorkloads(
	ctx context.Context, cluster *backend.Cluster, saved *workloads.Saved, warnAfter time.Duration,
) error {
	limited, cancel := context.WithCancel(ctx)
	if warnAfter > 0 {
		cancel()
		limited, cancel = deadline.Within(ctx, warnAfter)
	}
	defer cancel()
	failed, err := saved.Await(limited)
	if len(failed) > 0 {
		cluster.Events.Warnf("these pods have failed, as those whose restartPolicy is Never do at a boot: %s",
			strings.Join(failed, ", "))
	}
	switch {
	case errors.Is(err, failure.ErrTimeout) && ctx.Err() == nil:
		cluster.Events.Warnf("the cluster was not ready: %v", err)
		return nil
	case errors.Is(err, failure.ErrTimeout):
		return failure.WithFix(err,
			"a pod may need what no snapshot holds, such as a mounted folder's files or another server; "+
				"to get the cluster all the same, set the time to wait to 0")
	case err != nil || !cluster.Distro.HasKubeProxy():
		return err
	}
	return plan.Each(cluster.Nodes(), func(n state.Container) error {
		saved.AwaitProxy(ctx, n)
		return context.Cause(ctx)
	})
}
