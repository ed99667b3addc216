package lifecycle_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/lifecycle"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/remove"
)

func TestStartCompletesNodesThatWereDeleted(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		const controlPlane, worker = "demo-control-plane", "demo-worker"
		cfg := fake.Config("demo", 1, 1)
		cfg.Nodes[1].Labels = map[string]string{"node-role.kubernetes.io/edge": ""}
		w.MustMake(cfg)
		restart := func(deleted ...string) {
			w.Must(lifecycle.Stop(t.Context(), w.Backend, "demo", nil))
			for _, name := range deleted {
				w.RegisterAgain(name)
			}
			w.Forget()
			w.Must(lifecycle.Start(t.Context(), w.Backend, "demo", nil, lifecycle.StartOptions{}))
		}
		before := w.Node(worker)

		if restart(); len(w.Calls("API.EditNode")) > 0 {
			t.Error("a start has edited Nodes that were never deleted")
		}
		restart(controlPlane, worker)
		after := w.Node(worker)
		if diff := cmp.Diff(before.PodRanges, after.PodRanges) + cmp.Diff(before.Labels, after.Labels); diff != "" {
			t.Errorf("the worker (-before +after):\n%s", diff)
		}
		got := w.Node(controlPlane)
		if _, role := got.Labels["node-role.kubernetes.io/control-plane"]; !role || len(got.Taints) != 1 ||
			got.PodRanges == nil {
			t.Errorf("the control plane is %+v", got)
		}

		w.Must(remove.Nodes(t.Context(), w.Backend, "demo", []string{worker}, remove.NodeOptions{}))
		if restart(controlPlane); len(w.Node(controlPlane).Taints) > 0 {
			t.Error("the only node has come back with a taint")
		}
	})
}
