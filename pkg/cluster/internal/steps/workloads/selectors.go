package workloads

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
)

// Selectors returns the selector of each Service that has one, by NAMESPACE/NAME.
func Selectors(services []corev1.Service) map[string]map[string]string {
	selectors := map[string]map[string]string{}
	for _, service := range services {
		if len(service.Spec.Selector) > 0 && service.Spec.Type != corev1.ServiceTypeExternalName {
			selectors[service.Namespace+"/"+service.Name] = service.Spec.Selector
		}
	}
	return selectors
}

// CheckServices fails unless some Services lead to their Ready pods, and to no pod that is gone.
func CheckServices(selectors map[string]map[string]string, pods []corev1.Pod, all []discoveryv1.EndpointSlice) error {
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
		if GeneratedFor(slice) != service {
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

// GeneratedFor returns the Service whose selector a slice follows, or "".
func GeneratedFor(slice discoveryv1.EndpointSlice) string {
	if slice.Labels[discoveryv1.LabelManagedBy] != sliceController {
		return ""
	}
	return slice.Namespace + "/" + slice.Labels[discoveryv1.LabelServiceName]
}
