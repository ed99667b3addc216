package kube

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
)

func (c *client) Services(ctx context.Context, namespace string) ([]corev1.Service, error) {
	list, err := retryList(ctx, c.CoreV1().Services(namespace).List, "")
	return list.Items, err
}

func (c *client) EndpointPorts(ctx context.Context, namespace, service string) (ports []discoveryv1.EndpointPort, err error) {
	list, err := retryList(ctx, c.DiscoveryV1().EndpointSlices(namespace).List, discoveryv1.LabelServiceName+"="+service)
	for _, slice := range list.Items {
		ports = append(ports, slice.Ports...)
	}
	return ports, err
}
