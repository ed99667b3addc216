package remove_test

import (
	"errors"
	"os"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/remove"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

func TestDeleteFreesTheNameLastAndCanBeRepeated(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 1, 1))
		injected := errors.New("injected")
		w.Fail(injected, "RemoveNetwork")
		_, err := remove.Cluster(t.Context(), w.Backend, "demo", remove.ClusterOptions{})
		w.WantError(err, injected)
		w.Want("container", "demo-state")
		w.Intercept(nil)
		for _, want := range []bool{true, false} {
			if existed, err := remove.Cluster(t.Context(), w.Backend, "demo", remove.ClusterOptions{}); err != nil || existed != want {
				t.Errorf("got %t, %v, want %t", existed, err, want)
			}
			w.WantSnapshot(nil)
		}
	})
}

func TestDeleteInSpiteOfABrokenKubeconfig(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 1, 0))
		w.Must(os.WriteFile(w.Kubeconfig, []byte("{kjoin-demo"), 0o600))
		_, err := remove.Cluster(t.Context(), w.Backend, "demo", remove.ClusterOptions{})
		w.WantError(err, nil, w.Kubeconfig)
		w.WantSnapshot(nil)
	})
}

func TestDeleteLeavesKindsOwnCluster(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.Guest(engine.Spec{Name: "kind-control-plane", Labels: map[string]string{state.KindLabelCluster: "kind"}})
		w.Backend.Conventions = backend.KindConventions()
		_, err := remove.Cluster(t.Context(), w.Backend, "kind", remove.ClusterOptions{})
		w.WantError(err, failure.ErrRefused, "not made by kjoin")
		w.Want("container", "kind-control-plane")
	})
}
