package create_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/create"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/lifecycle"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/ports"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/remove"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/snapshots"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/node"
)

// onThreeEngines puts the engines a, b and c in a Swarm whose overlay works, and returns a config for them.
func onThreeEngines(w *fake.World, controlPlanes, workers int) *config.Cluster {
	w.Swarm("a", "b", "c")
	w.Programs["check-overlay"] = func(node.Command) (string, error) { return "1450\n", nil }
	w.Programs["ip"] = func(node.Command) (string, error) { return "", nil }
	cfg := fake.Config("demo", controlPlanes, workers)
	cfg.Engines = []string{"a", "b", "c"}
	return cfg
}

func editEngine(w *fake.World, name string, edit func(*engine.Info)) {
	info := w.Contexts[name]
	edit(&info)
	w.Contexts[name] = info
}

// wantEngines compares the first letter of each node's engine, control planes first.
func wantEngines(t *testing.T, w *fake.World, want string) {
	t.Helper()
	cluster, err := w.Backend.Open(t.Context(), "demo")
	w.Must(err)
	got := ""
	for _, n := range cluster.Nodes() {
		got += n.EngineName
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the nodes' engines: %s", diff)
	}
}

func TestNodesAreSpreadByMemoryUnlessTheyChoose(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		cfg := onThreeEngines(w, 3, 5)
		cfg.Nodes[2].Engine, cfg.Nodes[7].Engine = "b", "a"
		editEngine(w, "c", func(info *engine.Info) { info.Memory *= 3 })
		w.MustMake(cfg)
		wantEngines(t, w, "acb"+"ccbca")
		if settings := w.File("demo-worker3", "/etc/kjoin/kubeadm.yaml"); !strings.Contains(settings, "topology.kubernetes.io/zone=b") {
			t.Errorf("the worker has no zone:\n%s", settings)
		}
		if cni := w.File("demo-worker", "/etc/kjoin/cni.json"); !strings.Contains(cni, `"mtu": 1450`) {
			t.Errorf("pods do not get the overlay's MTU:\n%s", cni)
		}
		_, err := w.Add(t.Context(), "demo", config.Worker, 2)
		w.Must(err)
		wantEngines(t, w, "acb"+"ccbca"+"cc")
	})
}

func TestEnginesThatCannotHoldAClusterAreRefused(t *testing.T) {
	for want, harm := range map[string]func(*fake.World){
		"the engine b: the Docker engine does not answer": func(w *fake.World) { delete(w.Contexts, "b") },
		"the engine c is in no Swarm":                     func(w *fake.World) { editEngine(w, "c", func(i *engine.Info) { i.Swarm = engine.Swarm{} }) },
		"a, is no manager":                                func(w *fake.World) { editEngine(w, "a", func(i *engine.Info) { i.Swarm.Manager = false }) },
		"a and b are in different Swarms":                 func(w *fake.World) { editEngine(w, "b", func(i *engine.Info) { i.Swarm.Managers = []string{"x"} }) },
		"b runs arm64, and a runs amd64":                  func(w *fake.World) { editEngine(w, "b", func(i *engine.Info) { i.Architecture = "arm64" }) },
		"the contexts b and c are one engine":             func(w *fake.World) { w.Contexts["c"] = w.Contexts["b"] },
		"cannot encrypt the overlay network with IPsec's ESP: Requested type not found": func(w *fake.World) {
			w.Programs["ip"] = withoutESP
		},
		"passes no traffic from a to c, from b to c": func(w *fake.World) {
			w.Programs["check-overlay"] = func(command node.Command) (string, error) {
				if last := command.Args[len(command.Args)-1]; strings.HasSuffix(last, "-2") {
					return "1450\n" + last, nil
				}
				return "1450\n", nil
			}
		},
	} {
		fake.Run(t, func(t *testing.T, w *fake.World) {
			cfg, before := onThreeEngines(w, 1, 2), w.Snapshot()
			harm(w)
			if err := w.Make(t.Context(), cfg, create.Options{}); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got the error %v, want %q", err, want)
			}
			w.WantSnapshot(before)
		})
	}
}

func withoutESP(command node.Command) (string, error) {
	return "", &node.ExitError{Args: command.Args, Code: 2, Output: "Requested type not found"}
}

func TestTheOverlayIsEncryptedUnlessThatIsTurnedOff(t *testing.T) {
	for asked, want := range map[*bool]bool{nil: true, new(true): true, new(false): false} {
		fake.Run(t, func(t *testing.T, w *fake.World) {
			cfg := onThreeEngines(w, 1, 1)
			cfg.Networking.OverlayEncrypted = asked
			if !want {
				w.Programs["ip"] = withoutESP
			}
			w.MustMake(cfg)
			wantEncrypted := func(want bool) {
				t.Helper()
				if networks, err := w.Networks(t.Context()); err != nil || networks[len(networks)-1].Encrypted != want {
					t.Errorf("want encryption %t, got %+v, %v", want, networks, err)
				}
			}
			pruneAndStart := func() {
				w.Must(lifecycle.Stop(t.Context(), w.Backend, "demo", nil))
				w.Must(w.RemoveNetwork(t.Context(), "kjoin-demo"))
				w.Must(lifecycle.Start(t.Context(), w.Backend, "demo", nil, lifecycle.StartOptions{}))
			}
			wantEncrypted(want)
			pruneAndStart()
			wantEncrypted(want)

			// An older release stored nothing for an overlay that is not encrypted.
			w.Must(state.UpdateRecord(t.Context(), w, "demo", func(r *state.Record) {
				r.Config.Networking.OverlayEncrypted = nil
			}))
			_, err := w.Add(t.Context(), "demo", config.Worker, 1)
			w.Must(err)
			pruneAndStart()
			wantEncrypted(false)
		})
	}
}

func TestAFailedSpreadCreateLeavesNothing(t *testing.T) {
	for _, call := range []string{"CreateVolume", "Create demo-state", "CreateNetwork", "Start demo-worker2"} {
		fake.Run(t, func(t *testing.T, w *fake.World) {
			cfg, before, injected := onThreeEngines(w, 1, 2), w.Snapshot(), errors.New("injected")
			w.Fail(injected, call)
			w.WantError(w.Make(t.Context(), cfg, create.Options{}), injected)
			w.WantSnapshot(before)
		})
	}
}

func TestAClusterOutlivesAnEngineThatIsDown(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		cfg, empty := onThreeEngines(w, 1, 3), w.Snapshot()
		w.MustMake(cfg)
		_, err := snapshots.Create(t.Context(), w.Backend, "demo", "saved")
		w.WantError(err, failure.ErrRefused, "several engines")

		down := w.Contexts["c"]
		delete(w.Contexts, "c")
		w.WantError(remove.Nodes(t.Context(), w.Backend, "demo", []string{"worker3"}, remove.NodeOptions{Force: true}), failure.ErrRefused, "the engine c, with demo-worker3,")
		_, err = w.Add(t.Context(), "demo", config.Worker, 1)
		w.Must(err)
		wantEngines(t, w, "a"+"aba")
		_, err = remove.Cluster(t.Context(), w.Backend, "demo", remove.ClusterOptions{})
		w.WantError(err, failure.ErrRefused, "are left", "the engine c")
		w.Want("container", "demo-restarter-c", "demo-state", "demo-worker3")

		w.Contexts["c"] = down
		_, err = remove.Cluster(t.Context(), w.Backend, "demo", remove.ClusterOptions{})
		w.Must(err)
		w.WantSnapshot(empty)
	})
}

func TestEachEngineHasARestarterWhileTheClusterRuns(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		wantRunning := func(want int) {
			t.Helper()
			cluster, err := w.Backend.Open(t.Context(), "demo")
			w.Must(err)
			complete, err := state.Complete(t.Context(), cluster.With(state.Restarter))
			w.Must(err)
			if got := len(slices.DeleteFunc(complete, func(c state.Container) bool { return !c.Running() })); got != want {
				t.Errorf("%d restarters run, want %d", got, want)
			}
		}
		w.MustMake(onThreeEngines(w, 1, 1))
		wantRunning(3)
		w.Must(lifecycle.Stop(t.Context(), w.Backend, "demo", nil))
		wantRunning(0)
		w.Must(lifecycle.Start(t.Context(), w.Backend, "demo", nil, lifecycle.StartOptions{}))
		wantRunning(3)

		w.Must(lifecycle.Stop(t.Context(), w.Backend, "demo", nil))
		w.Fail(errors.New("injected"), "Start demo-restarter-b")
		w.Must(lifecycle.Start(t.Context(), w.Backend, "demo", nil, lifecycle.StartOptions{}))
		if wantRunning(2); !strings.Contains(w.Messages(event.Warning), "demo-restarter-b does not start: injected") {
			t.Errorf("the warnings are %q", w.Messages(event.Warning))
		}
	})
}

func TestAnEngineWithoutASocketOnlyWarns(t *testing.T) {
	for _, call := range []string{"Create demo-restarter-b", "Exec demo-restarter-b"} {
		fake.Run(t, func(t *testing.T, w *fake.World) {
			w.Fail(errors.New("injected"), call)
			w.MustMake(onThreeEngines(w, 1, 0))
			w.Want("container", "demo-control-plane", "demo-restarter-a", "demo-restarter-c", "demo-state")
			if warnings := w.Messages(event.Warning); !strings.Contains(warnings, "after the engine b restarts, its nodes may stay stopped") {
				t.Errorf("the warnings are %q", warnings)
			}
		})
	}
}

func TestTheContextOfAMachineThatIsGoneGetsNoNodes(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		cfg := onThreeEngines(w, 1, 1)
		cfg.Nodes[1].Engine = "c"
		w.MustMake(cfg)
		w.Must(w.Remove(t.Context(), "demo-restarter-b"))
		w.Contexts["b"] = w.Contexts["c"]
		_, err := w.Add(t.Context(), "demo", config.Worker, 3)
		w.Must(err)
		wantEngines(t, w, "a"+"c"+"aac")
	})
}

func TestPortsAndPathsBelongToOneMachine(t *testing.T) {
	port := func(n *config.Node) { n.ExtraPortMappings = []config.PortMapping{{HostPort: 20080, ContainerPort: 80}} }
	path := func(n *config.Node) {
		n.ExtraMounts = []config.Mount{{HostPath: "/mnt/kubelet", ContainerPath: "/var/lib/kubelet"}}
	}
	for want, give := range map[string]func(*config.Node){"already taken": port, "would share the host's /mnt/kubelet": path} {
		for _, engines := range []string{"abc", "aab", "abb"} {
			fake.Run(t, func(t *testing.T, w *fake.World) {
				cfg := onThreeEngines(w, 1, 2)
				for i := range cfg.Nodes {
					give(&cfg.Nodes[i])
				}
				cfg.Nodes[1].Engine, cfg.Nodes[2].Engine = engines[1:2], engines[2:]
				if err := w.Make(t.Context(), cfg, create.Options{}); engines == "abc" {
					w.Must(err)
				} else if err == nil || !strings.Contains(err.Error(), want) {
					t.Errorf("on %s: got the error %v, want %q", engines, err, want)
				}
			})
		}
	}
}

func TestWhatAnOutageWouldLeaveHalfDoneIsRefused(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		cfg, ctx := onThreeEngines(w, 2, 1), t.Context()
		cfg.Ports = []config.PortMapping{{HostPort: 20080, ContainerPort: 80}}
		w.MustMake(cfg)
		before := w.Snapshot()
		delete(w.Contexts, "b")
		w.WantError(lifecycle.Pause(ctx, w.Backend, "demo"), failure.ErrRefused, "the engine b")
		_, addPort := ports.Add(ctx, w.Backend, "demo", []config.PortMapping{{ContainerPort: 81}}, "")
		_, addNode := w.Add(ctx, "demo", config.Worker, 1)
		for _, err := range []error{
			addPort, addNode, ports.Delete(ctx, w.Backend, "demo", []ports.Selector{{Port: 20080}}),
			remove.Nodes(ctx, w.Backend, "demo", []string{"worker"}, remove.NodeOptions{}),
		} {
			w.WantError(err, failure.ErrRefused, "too few control planes", "the engine b")
		}
		w.WantSnapshot(before)
	})
}

func TestTheKubeconfigNeedsTheFirstEngine(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(onThreeEngines(w, 3, 0))
		delete(w.Contexts, "a")
		cluster, err := w.Backend.Open(t.Context(), "demo")
		w.Must(err)
		_, err = cluster.HostEntry(t.Context())
		w.WantError(err, failure.ErrRefused, "the engine a is out of reach")
	})
}

func TestTheMarkOfAClusterThatWasDeletedElsewhereHoldsNoName(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		cfg := onThreeEngines(w, 1, 0)
		w.Must(state.Identity{Name: "demo", ID: "earlier", Engines: "b,c"}.Mark(t.Context(), w))
		w.MustMake(cfg)
		volumes, err := w.Volumes(t.Context(), "io.kjoin.id=earlier")
		if err != nil || len(volumes) > 0 {
			t.Errorf("got %v, %v", volumes, err)
		}
	})
}

func TestAPortClashThatPlacementCausesIsRefusedFirst(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		cfg := onThreeEngines(w, 1, 2)
		editEngine(w, "b", func(info *engine.Info) { info.Memory *= 3 })
		ports := []config.PortMapping{{HostPort: 20080, ContainerPort: 80}}
		cfg.Nodes[1].Engine, cfg.Nodes[1].ExtraPortMappings, cfg.Nodes[2].ExtraPortMappings = "b", ports, ports
		if err := w.Make(t.Context(), cfg, create.Options{}); err == nil || !strings.Contains(err.Error(), "host port 20080 is already taken by nodes[1]") {
			t.Errorf("got %v", err)
		}
		w.WantSnapshot(nil)
	})
}
