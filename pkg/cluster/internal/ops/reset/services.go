package reset

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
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
		return checkEndpoints(r.saved.Selectors, r.pods.now, all)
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
		service := generatedFor(slice)
		lacksSelector := r.saved.Objects[checkpoint.Key(services, service)] && r.saved.Selectors[service] == nil
		if lacksSelector && !r.saved.Objects[key] {
			deletions = append(deletions, etcd.Change{Key: key})
		}
	}
	return commitApart(ctx, r.Keys, deletions)
}

// generatedFor returns the Service whose selector a slice follows, or "".
func generatedFor(slice discoveryv1.EndpointSlice) string {
	if slice.Labels[discoveryv1.LabelManagedBy] != workloads.SliceController {
		return ""
	}
	return slice.Namespace + "/" + slice.Labels[discoveryv1.LabelServiceName]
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

func checkEndpoints(selectors map[string]map[string]string, pods []corev1.Pod, all []discoveryv1.EndpointSlice) error {
	exists := map[types.UID]bool{}
	for _, pod := range pods {
		exists[pod.UID] = true
	}
	for service, selector := range selectors {
		namespace, _, _ := strings.Cut(service, "/")
		listed, hasSlices := readyEndpoints(service, all)
		if !hasSlices {
			return fmt.Errorf("the Service %s has no EndpointSlice yet", service)
		}
		for uid := range listed {
			if !exists[uid] {
				return fmt.Errorf("the Service %s still leads to a pod that is gone", service)
			}
		}
		for _, pod := range pods {
			selected := pod.Namespace == namespace && labels.SelectorFromSet(selector).Matches(labels.Set(pod.Labels))
			if selected && kube.IsServing(pod) && pod.Status.PodIP != "" && !listed[pod.UID] {
				return fmt.Errorf("the Service %s does not lead to its pod %s yet", service, pod.Name)
			}
		}
	}
	return nil
}

// readyEndpoints returns the pods that a Service leads to.
func readyEndpoints(service string, all []discoveryv1.EndpointSlice) (pods map[types.UID]bool, hasSlices bool) {
	pods = map[types.UID]bool{}
	for _, slice := range all {
		if generatedFor(slice) != service {
			continue
		}
		hasSlices = true
		for _, endpoint := range slice.Endpoints {
			if ready := endpoint.Conditions.Ready; endpoint.TargetRef != nil && (ready == nil || *ready) {
				pods[endpoint.TargetRef.UID] = true
			}
		}
	}
	return pods, hasSlices
}
