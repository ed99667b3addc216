package create_test

import (
	"slices"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/create"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/lifecycle"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

func TestNodesStayOnTheirSecondNetwork(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		ctx := t.Context()
		wantNetworks := func(when, container string, want ...string) {
			t.Helper()
			if details, err := w.Inspect(ctx, container); err != nil || !slices.Equal(details.Networks, want) {
				t.Errorf("%s, %s is on %q (%v), want %q", when, container, details.Networks, err, want)
			}
		}
		wantAllOnBoth := func(when string) {
			t.Helper()
			names := []string{"control-plane", "control-plane2", "worker", "external-load-balancer", "registry"}
			for _, name := range names {
				wantNetworks(when, "demo-"+name, "kjoin-demo", "shared")
			}
		}
		_, err := w.CreateNetwork(ctx, engine.Network{Name: "shared"})
		w.Must(err)
		cfg := fake.Config("demo", 1, 1)
		cfg.Networking.Network, cfg.LocalRegistry = "shared", &config.LocalRegistry{}
		w.MustMake(cfg)
		_, err = w.Add(ctx, "demo", config.ControlPlane, 1)
		w.Must(err)
		wantAllOnBoth("after an add")

		w.Must(lifecycle.Disconnect(ctx, w.Backend, "demo", []string{"worker"}))
		wantNetworks("after a disconnect", "demo-worker")
		w.Must(lifecycle.Reconnect(ctx, w.Backend, "demo", []string{"worker"}))
		wantAllOnBoth("after a reconnect")

		w.Must(lifecycle.Stop(ctx, w.Backend, "demo", nil))
		w.Must(w.RemoveNetwork(ctx, "shared"))
		w.Must(lifecycle.Start(ctx, w.Backend, "demo", nil, lifecycle.StartOptions{}))
		wantAllOnBoth("after the network was pruned")
	})
}

func TestASharedNetworkThatOverlapsThePodsIsRefused(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		_, err := w.CreateNetwork(t.Context(), engine.Network{Name: "shared"})
		w.Must(err)
		cfg, before := fake.Config("demo", 1, 0), w.Snapshot()
		cfg.Networking.Network, cfg.Networking.PodSubnet = "shared", "172.18.0.0/16"
		w.WantError(w.Make(t.Context(), cfg, create.Options{}), failure.ErrRefused, "overlaps the pod or service range")
		w.WantSnapshot(before)
	})
}
