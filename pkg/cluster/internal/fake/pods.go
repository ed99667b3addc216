package fake

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// SetPod creates or replaces a pod in the cluster of a container. No kubelet changes its status.
func (w *World) SetPod(on string, pod *corev1.Pod) {
	w.t.Helper()
	w.withContainer(on, func(c *container) { w.clusterOf(c).objects[objectKey("Pod", pod.Namespace, pod.Name)] = pod })
}

func (a api) AllPods(ctx context.Context) (pods []corev1.Pod, err error) {
	err = a.call(ctx, "AllPods", "", func(k *cluster) error { pods = objectsOf[corev1.Pod](k); return nil })
	return pods, err
}

func (a api) AllEndpointSlices(ctx context.Context) (found []discoveryv1.EndpointSlice, err error) {
	err = a.call(ctx, "AllEndpointSlices", "", func(k *cluster) error {
		found = objectsOf[discoveryv1.EndpointSlice](k)
		return nil
	})
	return found, err
}

// objectsOf returns a cluster's objects of one type.
func objectsOf[T any, P interface {
	*T
	runtime.Object
}](k *cluster) (found []T) {
	for _, object := range k.objects {
		if typed, ok := object.(P); ok {
			found = append(found, *typed)
		}
	}
	return found
}
