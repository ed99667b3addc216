package stack

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/retry"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/workloads"
)

const pause = 100 * time.Millisecond

// awaitServices returns when the Services lead to their Ready pods from some nodes.
func (in *Installer) awaitServices(ctx context.Context, nodes []state.Container) error {
	api, all := in.client.Typed, metav1.ListOptions{}
	var services *corev1.ServiceList
	err := retry.Until(ctx, pause, func() (err error) {
		if services, err = api.CoreV1().Services("").List(ctx, all); err != nil {
			return err
		}
		pods, err := api.CoreV1().Pods("").List(ctx, all)
		if err != nil {
			return err
		}
		slices, err := api.DiscoveryV1().EndpointSlices("").List(ctx, all)
		if err != nil {
			return err
		}
		return workloads.CheckServices(workloads.Selectors(services.Items), pods.Items, slices.Items)
	})
	if err != nil || !in.Cluster.Distro.HasKubeProxy() {
		return err
	}
	return plan.Each(nodes, func(n state.Container) error {
		workloads.AwaitProxy(ctx, n)
		return context.Cause(ctx)
	})
}
