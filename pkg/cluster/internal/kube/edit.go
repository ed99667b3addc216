package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kjoin/kjoin/pkg/cluster/internal/retry"
)

// The names of the add-ons in kube-system.
const proxyName, dnsName = "kube-proxy", "coredns"

// editable is the typed client of one kind of object.
type editable[T apiObject] interface {
	Get(context.Context, string, metav1.GetOptions) (T, error)
	patcher[T]
}

// edit changes an object, unless the user has deleted it.
func edit[T apiObject](ctx context.Context, objects editable[T], name string, change func(runtime.Object) error) error {
	return retry.Until(ctx, pause, func() error {
		object, err := objects.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return ignoring(apierrors.IsNotFound, err)
		}
		changed, _ := object.DeepCopyObject().(T)
		if err := change(changed); err != nil {
			return retry.Stop(err)
		}
		if err = update(ctx, objects, object, changed); apierrors.IsInvalid(err) || apierrors.IsForbidden(err) {
			return retry.Stop(err)
		}
		return err
	})
}

func (c *client) EditConfigMap(ctx context.Context, namespace, name string, change func(data map[string]string) error) error {
	return edit(ctx, c.CoreV1().ConfigMaps(namespace), name, func(object runtime.Object) error {
		configMap, _ := object.(*corev1.ConfigMap)
		if configMap.Data == nil {
			configMap.Data = map[string]string{}
		}
		return change(configMap.Data)
	})
}

func (c *client) EditAddons(ctx context.Context, change func(runtime.Object)) error {
	apply := func(object runtime.Object) error { change(object); return nil }
	return errors.Join(
		edit(ctx, c.AppsV1().DaemonSets(metav1.NamespaceSystem), proxyName, apply),
		edit(ctx, c.AppsV1().Deployments(metav1.NamespaceSystem), dnsName, apply))
}

func (c *client) AwaitAddons(ctx context.Context) error {
	return retry.Until(ctx, 10*pause, func() error {
		proxy, err := c.AppsV1().DaemonSets(metav1.NamespaceSystem).Get(ctx, proxyName, metav1.GetOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		if status := proxy.Status; err == nil && (status.ObservedGeneration < proxy.Generation || min(status.UpdatedNumberScheduled, status.NumberAvailable) < status.DesiredNumberScheduled) {
			return fmt.Errorf("%s is still rolling out", proxyName)
		}
		dns, err := c.AppsV1().Deployments(metav1.NamespaceSystem).Get(ctx, dnsName, metav1.GetOptions{})
		if status := dns.Status; err == nil && (status.ObservedGeneration < dns.Generation || min(status.UpdatedReplicas, status.AvailableReplicas) < status.Replicas) {
			return fmt.Errorf("%s is still rolling out", dnsName)
		}
		return ignoring(apierrors.IsNotFound, err)
	})
}

func (c *client) ReplaceProxyPods(ctx context.Context) (nodes []string, _ error) {
	pods := c.CoreV1().Pods(metav1.NamespaceSystem)
	list, err := retryList(ctx, pods.List, "k8s-app="+proxyName)
	if err != nil {
		return nil, err
	}
	for _, pod := range list.Items {
		nodes = append(nodes, pod.Spec.NodeName)
	}
	return nodes, retry.Until(ctx, 4*pause, func() (err error) {
		list.Items = slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool {
			return apierrors.IsNotFound(pods.Delete(ctx, pod.Name, metav1.DeleteOptions{}))
		})
		if len(list.Items) > 0 {
			return fmt.Errorf("the pod %s has not ended", list.Items[0].Name)
		}
		return nil
	})
}

func (c *client) DeleteConfigMap(ctx context.Context, namespace, name string) error {
	return retryCall(ctx, func() error {
		return ignoring(apierrors.IsNotFound, c.CoreV1().ConfigMaps(namespace).Delete(ctx, name, metav1.DeleteOptions{}))
	})
}
