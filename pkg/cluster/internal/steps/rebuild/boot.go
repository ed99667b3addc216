package rebuild

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/retry"
	"github.com/kjoin/kjoin/pkg/cluster/internal/snapshot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/boot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/companion"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/workloads"
)

// Boot starts the containers that Make has made, and waits until the cluster is usable and the
// workloads that were Ready are Ready again. Where the cluster has moved, it tells etcd and the API.
func (p Placed) Boot(ctx context.Context, cluster *backend.Cluster, options boot.Options) error {
	if p.moves() {
		options.OnBooted = func(ctx context.Context, controlPlane state.Container) error {
			return cluster.Distro.ReaddressEtcd(ctx, controlPlane, network.Moves(p.Record, p.Next))
		}
	}
	var saved *workloads.Saved
	options.OnAPI = func(ctx context.Context, api kube.API) (err error) {
		if saved, err = p.findWorkloads(ctx, cluster, api); err != nil || !p.moves() && !p.registryMoves() {
			return err
		}
		return p.updateObjects(ctx, cluster, api)
	}
	options.AlsoAwait = func(ctx context.Context, _ kube.API) error {
		return saved.AwaitServing(ctx, cluster, options.WarnAfter)
	}
	return boot.Start(ctx, cluster, cluster.LongRunning(), options)
}

func (p Placed) registryMoves() bool {
	saved := p.Record.Config.LocalRegistry
	return saved != nil && (*saved != *p.Next.Config.LocalRegistry || p.Record.Name != p.Next.Name)
}

func (p Placed) updateObjects(ctx context.Context, cluster *backend.Cluster, api kube.API) error {
	if p.registryMoves() {
		hosting := companion.RegistryHosting(p.Next)
		err := api.EditConfigMap(ctx, hosting.Namespace, hosting.Name, func(data map[string]string) error {
			maps.Copy(data, hosting.Data)
			return nil
		})
		if err != nil {
			return err
		}
	}
	// A node that a patch has renamed is found by its address, which its kubelet has yet to report.
	return retry.Until(ctx, 200*time.Millisecond, func() error {
		objects, err := api.Nodes(ctx)
		for _, n := range cluster.Nodes() {
			object, found := kube.FindNode(objects, n.Hostname(), n.Addresses)
			if !found && err == nil {
				return fmt.Errorf("the kubelet of %s has not reported its new address", n.Name())
			}
			if err == nil {
				err = cluster.Distro.AwaitReaddressed(ctx, api, object.Name)
			}
		}
		return err
	})
}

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
