package lifecycle_test

import (
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/lifecycle"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/remove"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

func TestStopAndStart(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		cfg := fake.Config("demo", 3, 1)
		cfg.LocalRegistry = &config.LocalRegistry{}
		w.MustMake(cfg)
		before := w.Snapshot()
		w.Must(lifecycle.Stop(t.Context(), w.Backend, "demo", nil))
		if left := strings.Join(w.Snapshot(), "\n"); strings.Contains(left, "running") {
			t.Errorf("something still runs:\n%s", left)
		}
		w.WantError(lifecycle.AwaitUsable(t.Context(), w.Backend, "demo", lifecycle.StartOptions{}), failure.ErrRefused, "kjoin start cluster")

		w.Forget()
		w.Must(lifecycle.Start(t.Context(), w.Backend, "demo", []string{"control-plane2"}, lifecycle.StartOptions{}))
		if notices := w.Messages(event.Notice); !strings.Contains(notices, "too few control planes") {
			t.Errorf("the notices are %q", notices)
		}
		w.Must(lifecycle.Start(t.Context(), w.Backend, "demo", nil, lifecycle.StartOptions{}))
		inOrder(t, w, "Start demo-worker", "AwaitNode demo-worker")
		inOrder(t, w, "ReleaseLeaders", "AwaitLeaders")
		w.WantSnapshot(before)
	})
}

func TestANodeReturnsToItsPlace(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 1, 0))
		nodes, place := []string{"control-plane"}, w.Endpoint("demo-control-plane", "kjoin-demo")
		for _, bringBack := range []func() error{
			func() error { return lifecycle.Reconnect(t.Context(), w.Backend, "demo", nodes) },
			func() error { return lifecycle.Start(t.Context(), w.Backend, "demo", nil, lifecycle.StartOptions{}) },
		} {
			for range 2 {
				w.Must(lifecycle.Disconnect(t.Context(), w.Backend, "demo", nodes))
			}
			w.Forget()
			for range 2 {
				w.Must(bringBack())
			}
			inOrder(t, w, "Connect demo-control-plane", "kjoin/network")
			if got := w.Endpoint("demo-control-plane", "kjoin-demo"); !reflect.DeepEqual(got, place) {
				t.Errorf("it is at %v, and was at %v", got, place)
			}
		}
	})
}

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
		_, err := remove.Cluster(t.Context(), w.Backend, "kind", remove.ClusterOptions{Kind: true})
		w.WantError(err, failure.ErrRefused, "not made by kjoin")
		w.Want("container", "kind-control-plane")
	})
}
