package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kjoin/kjoin/pkg/cluster/internal/retry"
	"github.com/kjoin/kjoin/pkg/config"
)

// SimulatedAPI holds the calls for simulated Nodes, which all other calls leave out.
type SimulatedAPI interface {
	SimulatedNodes(ctx context.Context) ([]corev1.Node, error)
	// CreateSimulated creates Nodes with their status and their Leases. They take pods at once.
	CreateSimulated(ctx context.Context, nodes []corev1.Node) error
	// DeleteSimulated deletes Nodes with their Leases and their pods.
	DeleteSimulated(ctx context.Context, names []string) error
}

// inParallel makes a call for each item, with enough at once that etcd commits them in batches.
func inParallel[T any](ctx context.Context, items []T, call func(context.Context, T) error) error {
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(32)
	for _, item := range items {
		calls.Go(func() error {
			return retryCall(ctx, func() error {
				err := call(ctx, item)
				if apierrors.IsForbidden(err) {
					return retry.Stop(err)
				}
				return err
			})
		})
	}
	return calls.Wait()
}

func (c *client) SimulatedNodes(ctx context.Context) ([]corev1.Node, error) {
	list, err := retryList(ctx, c.CoreV1().Nodes().List, config.SimulatedKey)
	return list.Items, err
}

func (c *client) CreateSimulated(ctx context.Context, nodes []corev1.Node) error {
	return inParallel(ctx, nodes, func(ctx context.Context, node corev1.Node) error {
		lease := &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: map[string]string{config.SimulatedKey: node.Labels[config.SimulatedKey]}},
			Spec:       coordinationv1.LeaseSpec{HolderIdentity: &node.Name, LeaseDurationSeconds: new(int32(40)), RenewTime: new(metav1.NowMicro())},
		}
		_, err := c.CoordinationV1().Leases(corev1.NamespaceNodeLease).Create(ctx, lease, metav1.CreateOptions{})
		if err := ignoring(apierrors.IsAlreadyExists, err); err != nil {
			return err
		}
		_, err = c.CoreV1().Nodes().Create(ctx, &node, metav1.CreateOptions{})
		if err := ignoring(apierrors.IsAlreadyExists, err); err != nil {
			return err
		}
		// The server taints each new Node as not ready, which the controller manager lifts from only a few each second.
		taints, err := json.Marshal(node.Spec.Taints)
		if err == nil {
			patch := fmt.Appendf(nil, `{"spec": {"taints": %s}}`, taints)
			_, err = c.CoreV1().Nodes().Patch(ctx, node.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		}
		return err
	})
}

func (c *client) DeleteSimulated(ctx context.Context, names []string) error {
	now, gone := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}, sets.New(names...)
	err := inParallel(ctx, names, func(ctx context.Context, name string) error {
		return errors.Join(
			ignoring(apierrors.IsNotFound, c.CoreV1().Nodes().Delete(ctx, name, now)),
			ignoring(apierrors.IsNotFound, c.CoordinationV1().Leases(corev1.NamespaceNodeLease).Delete(ctx, name, now)))
	})
	if err != nil || len(names) == 0 {
		return err
	}
	pods, err := c.AllPods(ctx)
	pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return !gone.Has(pod.Spec.NodeName) })
	return cmp.Or(err, inParallel(ctx, pods, func(ctx context.Context, pod corev1.Pod) error {
		return ignoring(apierrors.IsNotFound, c.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, now))
	}))
}
