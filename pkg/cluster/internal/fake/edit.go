package fake

import (
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

func (a api) EditConfigMap(ctx context.Context, namespace, name string, change func(map[string]string) error) error {
	return a.call(ctx, "EditConfigMap", name, func(k *cluster) error {
		for key, object := range k.objects {
			if old, ok := object.(*corev1.ConfigMap); ok && old.Namespace == namespace && old.Name == name {
				changed := old.DeepCopy()
				k.objects[key] = changed
				return change(changed.Data)
			}
		}
		return nil
	})
}

func (a api) EditAddons(ctx context.Context, change func(runtime.Object)) error {
	return a.call(ctx, "EditAddons", "", func(k *cluster) error {
		for key, object := range k.objects {
			if kind := object.GetObjectKind().GroupVersionKind().Kind; (kind == "DaemonSet" || kind == "Deployment") && strings.Contains(key, "kube-system") {
				k.objects[key] = object.DeepCopyObject()
				change(k.objects[key])
			}
		}
		return nil
	})
}

func (a api) AwaitAddons(ctx context.Context) error { return a.call(ctx, "AwaitAddons", "", nil) }

func (a api) ReplaceProxyPods(ctx context.Context) (nodes []string, err error) {
	err = a.call(ctx, "ReplaceProxyPods", "", func(k *cluster) error { nodes = slices.Sorted(maps.Keys(k.nodes)); return nil })
	return nodes, err
}

func (a api) DeleteConfigMap(ctx context.Context, namespace, name string) error {
	return a.call(ctx, "DeleteConfigMap", name, func(k *cluster) error {
		delete(k.objects, objectKey("ConfigMap", namespace, name))
		return nil
	})
}
