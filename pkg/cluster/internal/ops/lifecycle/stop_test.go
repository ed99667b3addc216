package lifecycle_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/lifecycle"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/node"
)

func wantStopped(t *testing.T, w *fake.World) {
	t.Helper()
	if left := strings.Join(w.Snapshot(), "\n"); strings.Contains(left, "running") || strings.Contains(left, "paused") {
		t.Errorf("something has not stopped:\n%s", left)
	}
}

func TestAllPodsEndBeforeAnythingHalts(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		cfg := fake.Config("demo", 1, 1)
		cfg.LocalRegistry = &config.LocalRegistry{}
		w.MustMake(cfg)
		w.Must(lifecycle.Pause(t.Context(), w.Backend, "demo"))
		w.Forget()
		w.Must(lifecycle.Stop(t.Context(), w.Backend, "demo", nil))
		for _, node := range []string{"demo-control-plane", "demo-worker"} {
			w.WantOrder("Unpause demo-control-plane", "Exec "+node+" stop-pods", "Stop demo-")
		}
		wantStopped(t, w)
		if calls := w.Calls("WithdrawDNS"); len(calls) > 0 {
			t.Errorf("no node is left to ask DNS, but: %v", calls)
		}
	})
}

func TestANodeLeavesDNSOnceItsKubeletIsHeld(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 1, 1))
		address := w.Spec("demo-worker").Endpoint.Addresses[0].String()
		w.Forget()
		w.Must(lifecycle.Stop(t.Context(), w.Backend, "demo", []string{"worker"}))
		w.WantOrder("Exec demo-worker stop-pods", "WithdrawDNS "+address, "Stop demo-worker within 45s")
		w.Must(lifecycle.Start(t.Context(), w.Backend, "demo", []string{"worker"}, lifecycle.StartOptions{}))
		w.WantOrder("AwaitNode demo-worker", "SpreadDNS")
	})
}

func TestAPowerCutRunsNothingInTheNodes(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 1, 1))
		w.Must(lifecycle.Pause(t.Context(), w.Backend, "demo"))
		w.Forget()
		w.Must(lifecycle.PowerOff(t.Context(), w.Backend, "demo", nil))
		wantStopped(t, w)
		if scripts, kills := w.Calls("stop-pods"), w.Calls("Stop demo-", "within 0s"); len(scripts) > 0 || len(kills) != 2 {
			t.Errorf("the scripts are %v, and the kills %v", scripts, kills)
		}
	})
}

func TestABrokenNodeStillStops(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 1, 1))
		w.Fail(errors.New("containerd is down"), "demo-worker stop-pods")
		w.Must(lifecycle.Stop(t.Context(), w.Backend, "demo", nil))
		wantStopped(t, w)
		if warnings := w.Messages(event.Warning); !strings.Contains(warnings, "demo-worker may not get their grace period") {
			t.Errorf("the warnings are %q", warnings)
		}
	})
}

func TestAStopThatWouldLoseTmpIsRefused(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 1, 1))
		before := w.Snapshot()
		w.Fail(&node.ExitError{Code: 75, Output: "No space left on device"}, "demo-worker stop-pods")
		w.WantError(lifecycle.Stop(t.Context(), w.Backend, "demo", nil), failure.ErrRefused, "/tmp", "No space left")
		w.WantSnapshot(before)
	})
}

func TestAnInterruptedStopLetsTheKubeletGoOn(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 1, 0))
		before := w.Snapshot()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		w.Intercept(func(_ context.Context, call fake.Call) error {
			if call.Has("stop-pods") {
				cancel()
			}
			return nil
		})
		w.WantError(lifecycle.Stop(ctx, w.Backend, "demo", nil), context.Canceled)
		w.WantOrder("stop-pods", "stop-pods undo")
		w.WantSnapshot(before)
	})
}

func TestResumeBringsBackADeletedPullCache(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		cfg := fake.Config("demo", 1, 0)
		cfg.PullCache = &config.PullCache{}
		w.MustMake(cfg)
		containers := w.Names("container")
		w.Must(lifecycle.Pause(t.Context(), w.Backend, "demo"))
		w.Must(w.Remove(t.Context(), "demo-pull-cache"))
		w.Must(lifecycle.Resume(t.Context(), w.Backend, "demo"))
		w.Want("container", containers...)
	})
}
