package lifecycle_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/lifecycle"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/node"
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
		w.WantError(ensure(t, w, cfg), failure.ErrRefused, failure.StartCluster)

		w.Forget()
		w.Must(lifecycle.Start(t.Context(), w.Backend, "demo", []string{"control-plane2"}, lifecycle.StartOptions{}))
		if notices := w.Messages(event.Notice); !strings.Contains(notices, "too few control planes") {
			t.Errorf("the notices are %q", notices)
		}
		w.Must(lifecycle.Start(t.Context(), w.Backend, "demo", nil, lifecycle.StartOptions{}))
		w.WantOrder("Start demo-worker", "AwaitNode demo-worker")
		w.WantOrder("ReleaseLeaders", "AwaitLeaders")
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
			w.WantOrder("Connect demo-control-plane", "kjoin/network")
			if got := w.Endpoint("demo-control-plane", "kjoin-demo"); !reflect.DeepEqual(got, place) {
				t.Errorf("it is at %v, and was at %v", got, place)
			}
		}
	})
}

func TestStartWaitsForAHeartbeatNewerThanTheBoot(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 1, 1))
		for _, nodes := range [][]string{nil, {"worker"}} {
			w.Must(lifecycle.Stop(t.Context(), w.Backend, "demo", nodes))
			stopped := time.Now()
			w.Must(lifecycle.Start(t.Context(), w.Backend, "demo", nodes, lifecycle.StartOptions{}))
			if heartbeat := w.Node("demo-worker").Heartbeat; heartbeat.Before(stopped) {
				t.Errorf("the start of %q returned on a heartbeat from %s before the stop", nodes, stopped.Sub(heartbeat))
			}
		}
		// A node that runs already sends no new heartbeat, so none may be awaited.
		time.Sleep(time.Minute)
		w.Must(lifecycle.Start(t.Context(), w.Backend, "demo", nil, lifecycle.StartOptions{}))
	})
}

func TestStartWaitsForAReconnectedMemberOfEtcd(t *testing.T) {
	for _, name := range []string{"control-plane", "control-plane3"} {
		fake.Run(t, func(t *testing.T, w *fake.World) {
			w.MustMake(fake.Config("demo", 3, 0))
			w.Must(lifecycle.Disconnect(t.Context(), w.Backend, "demo", []string{name}))
			w.Fail(errors.New("no leader"), "demo-"+name+" ", ":2379/health")
			err := lifecycle.Start(t.Context(), w.Backend, "demo", []string{name}, lifecycle.StartOptions{})
			w.WantError(err, failure.ErrTimeout, "demo-"+name, "no leader")
		})
	}
}

func TestStartWaitsForReadyOnlyOnceThereIsANetworkPlugin(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		cfg := fake.Config("demo", 1, 1)
		cfg.Networking.DisableDefaultCNI = true
		w.MustMake(cfg)
		start := func() error {
			return lifecycle.Start(t.Context(), w.Backend, "demo", nil, lifecycle.StartOptions{Wait: time.Minute})
		}
		w.Must(start())

		plugin := []node.File{{Path: "/etc/cni/net.d/10-own.conflist", Data: []byte("{}")}}
		w.Must(w.WriteFiles(t.Context(), "demo-control-plane", plugin))
		w.WantError(start(), failure.ErrTimeout, "demo-worker", "not Ready")
		w.Must(w.WriteFiles(t.Context(), "demo-worker", plugin))
		w.Must(start())
	})
}
