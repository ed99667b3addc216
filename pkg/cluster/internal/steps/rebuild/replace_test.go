package rebuild_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/lifecycle"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/rebuild"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/node"
)

// replaceWorker stops the worker of a cluster, gives it a container with other settings, and starts it.
func replaceWorker(ctx context.Context, b backend.Backend, name string, settings config.Node) error {
	if err := lifecycle.Stop(ctx, b, name, []string{"worker"}); err != nil {
		return err
	}
	err := b.Change(ctx, name, "replace", time.Hour, func(cluster *backend.Cluster) error {
		return rebuild.ReplaceNode(ctx, cluster, cluster.With(state.Worker)[0], settings, nil)
	})
	if err != nil {
		return err
	}
	return lifecycle.Start(ctx, b, name, nil, lifecycle.StartOptions{NoKubeconfig: true})
}

var (
	limited = config.Node{Role: config.Worker, Resources: config.Resources{Memory: "1Gi"}}
	marks   = []node.File{{Path: "/etc/mark", Data: []byte("kept")}, {Path: "/var/lib/mark", Data: []byte("kept")}}
)

func markedCluster(t *testing.T, w *fake.World) {
	cfg := fake.Config("demo", 1, 1)
	cfg.SharedStorage, cfg.LocalRegistry = true, &config.LocalRegistry{}
	w.MustMake(cfg)
	w.Must(w.WriteFiles(t.Context(), "demo-worker", marks))
	w.Forget()
}

func wantOneWholeWorker(t *testing.T, w *fake.World, volumes int) {
	t.Helper()
	w.Want("container", "demo-control-plane", "demo-registry", "demo-state", "demo-worker")
	for _, mark := range marks {
		if got := w.File("demo-worker", mark.Path); got != "kept" {
			t.Errorf("%s has %q", mark.Path, got)
		}
	}
	if got := w.Names("volume"); len(got) != volumes {
		t.Errorf("the volumes are %v, and were %d", got, volumes)
	}
}

func TestReplaceNodeLeavesTheOtherContainers(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		markedCluster(t, w)
		before, volumes := w.Spec("demo-worker"), len(w.Names("volume"))
		w.Must(replaceWorker(t.Context(), w.Backend, "demo", limited))
		wantOneWholeWorker(t, w, volumes)
		after := w.Spec("demo-worker")
		if after.Memory != 1<<30 || !slices.Equal(after.Endpoint.Addresses, before.Endpoint.Addresses) {
			t.Errorf("the worker has %d bytes, at %v", after.Memory, after.Endpoint.Addresses)
		}
		for _, other := range []string{"demo-control-plane", "demo-registry"} {
			for _, op := range []string{"Create ", "Stop ", "Pause "} {
				if calls := w.Calls(op + other); len(calls) > 0 {
					t.Errorf("there were the calls %v", calls)
				}
			}
		}
	})
}

func TestAKilledReplaceLeavesTheOldContainerOrTheNew(t *testing.T) {
	// From one of these calls on, nothing reaches the engine, as after a kill.
	for _, test := range []struct {
		call   string
		memory int64
	}{{"Rename demo-worker.staged", 0}, {"Remove demo-worker", 1 << 30}, {"Rename demo-worker.committed", 1 << 30}} {
		fake.Run(t, func(t *testing.T, w *fake.World) {
			markedCluster(t, w)
			volumes := len(w.Names("volume"))
			var killed atomic.Bool
			w.Intercept(func(_ context.Context, call fake.Call) error {
				if call.Has(test.call) {
					killed.Store(true)
				}
				if killed.Load() && !call.Has("Remove demo-lock") {
					return errors.New("killed")
				}
				return nil
			})
			if replaceWorker(t.Context(), w.Backend, "demo", limited) == nil {
				t.Fatalf("there was no call %s", test.call)
			}
			w.Intercept(nil)
			w.Must(lifecycle.Start(t.Context(), w.Backend, "demo", nil, lifecycle.StartOptions{NoWait: true}))
			wantOneWholeWorker(t, w, volumes)
			if got := w.Spec("demo-worker").Memory; got != test.memory {
				t.Errorf("after a kill at %s, the worker's limit is %d", test.call, got)
			}
		})
	}
}
