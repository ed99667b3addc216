package operator

import (
	"context"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/kjoin/kjoin/pkg/kjointest"
)

func TestReconciler(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	c := kjointest.New(t, kjointest.Options{Workers: 1})
	manager, err := ctrl.NewManager(c.REST, ctrl.Options{Metrics: server.Options{BindAddress: "0"}})
	must(err)
	must(ctrl.NewControllerManagedBy(manager).For(&corev1.ConfigMap{}).Complete(Reconciler{manager.GetClient()}))
	stopped := make(chan error, 1)
	go func() { stopped <- manager.Start(t.Context()) }()
	t.Cleanup(func() { must(<-stopped) })

	api, err := client.New(c.REST, client.Options{})
	must(err)
	configMap := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "game"},
		Data:       map[string]string{"ping": "1"},
	}
	must(api.Create(t.Context(), configMap))
	must(wait.PollUntilContextTimeout(t.Context(), time.Second/10, time.Minute, true, func(ctx context.Context) (bool, error) {
		err := api.Get(ctx, client.ObjectKeyFromObject(configMap), configMap)
		return configMap.Data["pong"] == "1", err
	}))
}
