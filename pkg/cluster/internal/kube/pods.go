package kube

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Workloads is the part of the API that lists what runs in all namespaces.
type Workloads interface {
	AllPods(ctx context.Context) ([]corev1.Pod, error)
	AllEndpointSlices(ctx context.Context) ([]discoveryv1.EndpointSlice, error)
}

func (c *client) AllPods(ctx context.Context) ([]corev1.Pod, error) {
	list, err := retryList(ctx, c.CoreV1().Pods(metav1.NamespaceAll).List, "")
	return list.Items, err
}

func (c *client) AllEndpointSlices(ctx context.Context) ([]discoveryv1.EndpointSlice, error) {
	list, err := retryList(ctx, c.DiscoveryV1().EndpointSlices(metav1.NamespaceAll).List, "")
	return list.Items, err
}
