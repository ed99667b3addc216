package fake

import (
	"context"

	corev1 "k8s.io/api/core/v1"
)

func (a api) SimulatedNodes(ctx context.Context) (nodes []corev1.Node, err error) {
	err = a.call(ctx, "SimulatedNodes", "", func(k *cluster) error {
		nodes = objectsOf[corev1.Node](k)
		return nil
	})
	return nodes, err
}

func (a api) CreateSimulated(ctx context.Context, nodes []corev1.Node) error {
	return a.call(ctx, "CreateSimulated", "", func(k *cluster) error {
		for _, n := range nodes {
			k.objects[objectKey("Node", "", n.Name)] = &n
		}
		return nil
	})
}

func (a api) DeleteSimulated(ctx context.Context, names []string) error {
	return a.call(ctx, "DeleteSimulated", "", func(k *cluster) error {
		for _, name := range names {
			delete(k.objects, objectKey("Node", "", name))
		}
		return nil
	})
}
