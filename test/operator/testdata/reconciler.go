// Package operator is a small operator, as it is before its author adds kjoin.
package operator

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Reconciler answers each ConfigMap that has the key "ping".
type Reconciler struct{ client.Client }

func (r Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var configMap corev1.ConfigMap
	if err := r.Get(ctx, request.NamespacedName, &configMap); err != nil || configMap.Data["ping"] == "" {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	configMap.Data["pong"] = configMap.Data["ping"]
	return ctrl.Result{}, r.Update(ctx, &configMap)
}
