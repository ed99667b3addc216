package reset

import (
	"context"

	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/etcd"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/retry"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/checkpoint"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/workloads"
)

// awaitEndpoints returns when the checkpoint's Services lead to the Ready pods, and to no pod that is gone.
func (r *reset) awaitEndpoints(ctx context.Context) error {
	stale := false
	return retry.Until(ctx, 2*pause, func() (err error) {
		if stale {
			if r.pods.now, err = r.API.AllPods(ctx); err != nil {
				return err
			}
		}
		stale = true
		all, err := r.API.AllEndpointSlices(ctx)
		if err != nil {
			return err
		}
		if err := r.deleteAbandonedSlices(ctx, all); err != nil {
			return err
		}
		return workloads.CheckServices(r.saved.Selectors, r.pods.now, all)
	})
}

// awaitProxies returns when kube-proxy has the changes to Services, as of the last list.
func (r *reset) awaitProxies(ctx context.Context) error {
	if !r.Cluster.Distro.HasKubeProxy() || !r.servicesChanged() {
		return nil
	}
	return plan.Each(r.Cluster.Complete, func(n state.Container) error {
		workloads.AwaitProxy(ctx, n)
		return context.Cause(ctx)
	})
}

// deleteAbandonedSlices deletes the slices of a Service that had a selector for a while. Their controller does not.
func (r *reset) deleteAbandonedSlices(ctx context.Context, all []discoveryv1.EndpointSlice) error {
	var deletions []etcd.Change
	for _, slice := range all {
		key := checkpoint.Key(endpointSlices, slice.Namespace+"/"+slice.Name)
		service := workloads.GeneratedFor(slice)
		lacksSelector := r.saved.Objects[checkpoint.Key(services, service)] && r.saved.Selectors[service] == nil
		if lacksSelector && !r.saved.Objects[key] {
			deletions = append(deletions, etcd.Change{Key: key})
		}
	}
	return commitApart(ctx, r.Keys, deletions)
}

// servicesChanged reports whether a Service of the checkpoint or its endpoints have changed during the reset.
func (r *reset) servicesChanged() bool {
	for key, entry := range r.objects.present {
		resource, _ := checkpoint.SplitKey(key)
		if entry.Modified > r.began && (resource == services || resource == endpointSlices) {
			return true
		}
	}
	return false
}
