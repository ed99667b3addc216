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

func (c *client) AllPods(ctx context.Context) (pods []corev1.Pod, err error) {
	err = retryCall(ctx, func() error {
		list, err := c.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		pods = list.Items
		return nil
	})
	return pods, err
}

func (c *client) AllEndpointSlices(ctx context.Context) (found []discoveryv1.EndpointSlice, err error) {
	err = retryCall(ctx, func() error {
		list, err := c.DiscoveryV1().EndpointSlices(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		found = list.Items
		return nil
	})
	return found, err
}
