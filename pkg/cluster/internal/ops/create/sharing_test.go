package create_test

import (
	"errors"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/create"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

func TestRaceForAName(t *testing.T) {
	for lead := range 8 {
		fake.Run(t, func(t *testing.T, w *fake.World) {
			err := plan.Each([]int{0, lead}, func(delay int) error {
				time.Sleep(time.Duration(delay) * time.Millisecond)
				return w.Make(t.Context(), fake.Config("demo", 1, 0), create.Options{Retain: lead%2 == 0})
			})
			w.WantError(err, failure.ErrExists)
			_, err = w.Backend.Open(t.Context(), "demo")
			w.Must(err)
			w.Want("container", "demo-control-plane", "demo-state")
			w.Want("network", "kjoin-demo")
			if said := w.Messages(event.Notice, event.Warning); strings.Contains(said, failure.DeleteCluster) {
				t.Errorf("the loser advises deleting the winner's cluster: %s", said)
			}
		})
	}
}

func TestExistingNameChangesNothing(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 1, 0))
		for _, prepare := range []func(){func() {}, w.Prune} {
			prepare()
			before := w.Snapshot()
			w.WantError(w.Make(t.Context(), fake.Config("demo", 1, 1), create.Options{}), failure.ErrExists, "delete-cluster demo")
			w.WantSnapshot(before)
		}
		deleteCluster(t, w, "demo")
		w.WantSnapshot(nil)
	})
}

// The fake refuses overlapping subnets, and an address that is used twice.
func TestCreatesAtOnce(t *testing.T) {
	for _, test := range []struct {
		networking config.Networking
		want       []string
	}{
		{config.Networking{}, []string{"kjoin-a", "kjoin-b", "kjoin-c"}},
		{config.Networking{Network: "lab"}, []string{"lab"}},
		{config.Networking{Network: "lab", Subnet: "192.0.2.0/24", IPFamily: config.DualStack}, []string{"lab"}},
	} {
		fake.Run(t, func(t *testing.T, w *fake.World) {
			w.Must(plan.Each([]string{"a", "b", "c"}, func(name string) error {
				cfg := fake.Config(name, 1, 1)
				cfg.Networking = test.networking
				return w.Make(t.Context(), cfg, create.Options{NoKubeconfig: true})
			}))
			w.Want("network", test.want...)
			for _, name := range []string{"a", "b", "c"} {
				deleteCluster(t, w, name)
			}
			if test.networking.Network == "" {
				w.WantSnapshot(nil)
			} else {
				w.WantSnapshot([]string{"network lab"})
			}
		})
	}
}

func TestStoppedNodesKeepTheirAddressesOnASharedNetwork(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		cfg := fake.Config("a", 1, 0)
		cfg.Networking.Network = "lab"
		w.MustMake(cfg)
		w.Prune()
		w.Crash("a-control-plane", false)
		cfg.Name = "b"
		w.MustMake(cfg)
		w.Must(w.Start(t.Context(), "a-control-plane"))
	})
}

func TestStoppedNodesKeepTheirHostPorts(t *testing.T) {
	const firstFree = 29900
	fake.Run(t, func(t *testing.T, w *fake.World) {
		stopped := engine.Spec{Name: "old-control-plane"}
		for port := 20000; port < firstFree; port++ {
			stopped.Ports = append(stopped.Ports, engine.Port{HostPort: port, ContainerPort: port, Protocol: "tcp"})
		}
		state.Identity{Name: "old"}.Label(&stopped, state.ControlPlane)
		w.Guest(stopped)
		w.Crash(stopped.Name, false)

		w.MustMake(fake.Config("demo", 1, 0))
		_, err := w.Add(t.Context(), "demo", config.ControlPlane, 1)
		w.Must(err)
		for _, name := range []string{"demo-control-plane", "demo-external-load-balancer"} {
			if port := w.Spec(name).Ports[0].HostPort; port < firstFree {
				t.Errorf("%s took the stopped node's port %d", name, port)
			}
		}
	})
}

func TestNetworkWithoutASubnetOfItsOwnIsNotUsed(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		_, err := w.CreateNetwork(t.Context(), engine.Network{Name: "kind"})
		w.Must(err)
		w.Backend.Conventions = backend.KindConventions()
		w.MustMake(fake.Config("demo", 1, 0))
		spec := w.Spec("demo-control-plane")
		if spec.Endpoint.Network != "kjoin-demo" || spec.Labels[state.KindLabelCluster] != "demo" {
			t.Errorf("the node is on %s with the labels %v", spec.Endpoint.Network, spec.Labels)
		}
		if notices := w.Messages(event.Notice); !strings.Contains(notices, "as their second network") {
			t.Errorf("the notices are %q", notices)
		}
		w.Want("container", "demo-control-plane", "demo-state")
	})
}

func TestGivenSubnets(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		cfg := fake.Config("a", 1, 0)
		cfg.Networking.Subnet = "172.16.0.0/12"
		w.MustMake(cfg)
		if address := w.Spec("a-control-plane").Endpoint.Addresses[0]; !netip.MustParsePrefix("172.16.0.0/12").Contains(address) {
			t.Errorf("the node is at %s", address)
		}
		before := w.Snapshot()
		cfg.Name = "b"
		w.WantError(w.Make(t.Context(), cfg, create.Options{}), engine.ErrConflict, "overlaps", failure.ChooseSubnet)

		cfg = fake.Config("c", 1, 17)
		cfg.Networking.Subnet = "192.0.2.0/27"
		w.WantError(w.Make(t.Context(), cfg, create.Options{}), failure.ErrInvalid, "room for 17 nodes")
		w.WantSnapshot(before)
	})
}

func TestForeignObjectsWithKjoinsNamesAreUntouched(t *testing.T) {
	for _, name := range []string{"demo-state", "demo-control-plane", "demo-worker", "kjoin-demo"} {
		fake.Run(t, func(t *testing.T, w *fake.World) {
			if name == "kjoin-demo" {
				_, err := w.CreateNetwork(t.Context(), engine.Network{Name: name})
				w.Must(err)
			} else {
				w.Guest(engine.Spec{Name: name, Volumes: []engine.Mount{{Volume: "kjoin-demo-shared", Target: "/data"}}})
			}
			before := w.Snapshot()
			w.WantError(w.Make(t.Context(), fake.Config("demo", 1, 1), create.Options{}), nil, name)
			deleteCluster(t, w, "demo")
			w.WantSnapshot(before)
		})
	}
}

func TestDeleteSparesGuestsAndHeirsOfLabels(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 1, 0))
		w.AddImage("copy", engine.Image{Labels: w.Spec("demo-control-plane").Labels})
		w.Guest(engine.Spec{Name: "heir", Image: "copy"})
		w.Guest(engine.Spec{Name: "guest", Endpoint: engine.Endpoint{Network: "kjoin-demo"}})
		deleteCluster(t, w, "demo")
		w.WantSnapshot([]string{"container guest running kept=false []", "container heir running kept=false []"})
		w.MustMake(fake.Config("demo", 1, 0))
	})
}

func TestTwoAddsAtOnce(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 1, 0))
		err := plan.Each([]int{1, 2}, func(int) error { _, err := w.Add(t.Context(), "demo", config.Worker, 1); return err })
		if !errors.Is(err, failure.ErrBusy) || slices.Contains(w.Names("container"), "demo-lock") {
			t.Errorf("got %v and the containers %q", err, w.Names("container"))
		}
		w.Want("node", "demo-control-plane", "demo-worker")
	})
}
