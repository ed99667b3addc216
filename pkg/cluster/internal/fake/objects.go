package fake

import (
	"context"
	"fmt"
	"path"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kjoin/kjoin/pkg/cluster/internal/retry"
)

// addons has, for each add-on, the parts of kubeadm's manifest that kjoin reads or changes.
var addons = map[string]string{
	"kube-proxy": `apiVersion: apps/v1
kind: DaemonSet
metadata: {name: kube-proxy, namespace: kube-system}
spec: {template: {spec: {containers: [{name: kube-proxy, env: [{name: NODE_NAME}]}]}}}
`,
	"coredns": `apiVersion: apps/v1
kind: Deployment
metadata: {name: coredns, namespace: kube-system}
spec: {replicas: 2, template: {spec: {containers: [{name: coredns, args: [-conf, /etc/coredns/Corefile], readinessProbe: {}}]}}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: coredns, namespace: kube-system}
data: {Corefile: ".:53 {\n}\n"}
`,
}

func objectKey(kind, namespace, name string) string { return path.Join(kind, namespace, name) }

// Object returns an object that was created in the cluster of a container, or nil.
func (w *World) Object(on, kind, namespace, name string) (object runtime.Object) {
	w.t.Helper()
	w.withContainer(on, func(c *container) { object = w.clusterOf(c).objects[objectKey(kind, namespace, name)] })
	return object
}

func (a api) Create(ctx context.Context, objects []runtime.Object) error {
	return a.call(ctx, "Create", "", func(k *cluster) error {
		for _, object := range objects {
			metadata, err := meta.Accessor(object)
			if err != nil {
				return retry.Stop(err)
			}
			// The real client makes the URL from the kind.
			kind := object.GetObjectKind().GroupVersionKind().Kind
			if kind == "" {
				return retry.Stop(fmt.Errorf("the object %s has no kind", metadata.GetName()))
			}
			if key := objectKey(kind, metadata.GetNamespace(), metadata.GetName()); k.objects[key] == nil {
				k.objects[key] = object.DeepCopyObject()
			}
		}
		return nil
	})
}

func (k *cluster) whyNoDNS() string {
	switch {
	case k.objects[objectKey("Deployment", "kube-system", "coredns")] == nil:
		return "there is no CoreDNS"
	case k.objects[objectKey("DaemonSet", "kube-system", "kube-proxy")] == nil:
		return "there is no kube-proxy"
	}
	return ""
}

func (a api) WhyNoDNS(ctx context.Context) (why string, err error) {
	err = a.call(ctx, "WhyNoDNS", "", func(k *cluster) error { why = k.whyNoDNS(); return nil })
	return why, err
}
