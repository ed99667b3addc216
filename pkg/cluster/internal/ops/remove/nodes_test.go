package remove_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/remove"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

func deleteNodes(t *testing.T, w *fake.World, force bool, nodes ...string) error {
	return remove.Nodes(t.Context(), w.Backend, "demo", nodes, remove.NodeOptions{Force: force})
}

func TestWorkersLeaveTogether(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 1, 2))
		w.Forget()
		w.Must(deleteNodes(t, w, false, "worker", "demo-worker2", "worker2"))
		w.WantOrder("TryDrain demo-worker ", "EditNode demo-worker ", "EditNode demo-control-plane",
			"API.Drain demo-worker ", "DeleteNode demo-worker ", "Remove demo-worker ")
		if removals := w.Calls("Remove demo-worker"); len(removals) != 2 || !removals[1].Start.Before(removals[0].End) {
			t.Errorf("the removals did not overlap: %v", removals)
		}
		w.Want("container", "demo-control-plane", "demo-state")
		w.Want("node", "demo-control-plane")
		if volumes := w.Names("volume"); len(volumes) != 1 || !w.Node("demo-control-plane").TakesWorkload {
			t.Errorf("the volumes are %q, and the control plane is %+v", volumes, w.Node("demo-control-plane"))
		}
	})
}

func TestGrowAndShrinkPastTheFirstControlPlane(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 1, 0))
		_, err := w.Add(t.Context(), "demo", config.ControlPlane, 2)
		w.Must(err)
		w.Forget()
		w.Must(deleteNodes(t, w, false, "control-plane"))
		w.WantOrder("API.Drain demo-control-plane ", "/member/remove", "DeleteNode", "Remove demo-control-plane ", "ReleaseLeaders")
		_, err = w.Add(t.Context(), "demo", config.Worker, 1)
		w.Must(err)
		// The name and the address are used again.
		_, err = w.Add(t.Context(), "demo", config.ControlPlane, 1)
		w.Must(err)
		w.Must(deleteNodes(t, w, false, "control-plane2", "control-plane3"))
		w.Want("member", "demo-control-plane")
		w.Want("node", "demo-control-plane", "demo-worker")
	})
}

func TestQuorum(t *testing.T) {
	for _, test := range []struct {
		name          string
		members       int
		down, leaving []string
		refusal       string
	}{
		{"the only one", 1, nil, []string{""}, "last control plane"},
		{"all", 3, nil, []string{"", "2", "3"}, "last control plane"},
		{"one of two", 2, nil, []string{""}, ""},
		{"the one that is down", 3, []string{"3"}, []string{"3"}, ""},
		{"a healthy one while another is down", 3, []string{"3"}, []string{"2"}, "lose its quorum"},
		{"a healthy one and the one that is down", 3, []string{"3"}, []string{"2", "3"}, ""},
		{"without a quorum", 3, []string{"2", "3"}, []string{"3"}, "no control plane"},
		{"one of five with one down", 5, []string{"5"}, []string{""}, ""},
		{"one of five with two down", 5, []string{"4", "5"}, []string{""}, "demo-control-plane4, demo-control-plane5"},
	} {
		t.Run(test.name, func(t *testing.T) {
			fake.Run(t, func(t *testing.T, w *fake.World) {
				w.MustMake(fake.Config("demo", test.members, 0))
				for _, suffix := range test.down {
					w.Crash("demo-control-plane"+suffix, false)
				}
				before := w.Snapshot()
				var leaving []string
				for _, suffix := range test.leaving {
					leaving = append(leaving, "demo-control-plane"+suffix)
				}
				staying := slices.DeleteFunc(w.Names("member"), func(name string) bool { return slices.Contains(leaving, name) })
				// Force does not reach as far as the quorum.
				err := deleteNodes(t, w, true, leaving...)
				if test.refusal != "" {
					w.WantError(err, failure.ErrRefused, test.refusal)
					w.WantSnapshot(before)
					return
				}
				w.Must(err)
				w.Want("member", staying...)
				w.Want("node", staying...)
			})
		})
	}
}

func TestNoNewMemberWhileOneIsDown(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 3, 0))
		w.Crash("demo-control-plane", false)
		before := w.Snapshot()
		_, err := w.Add(t.Context(), "demo", config.ControlPlane, 1)
		w.WantError(err, failure.ErrRefused, "one is down: demo-control-plane")
		w.WantSnapshot(before)
		_, err = w.Add(t.Context(), "demo", config.Worker, 1)
		w.Must(err)
	})
}

func TestRefusalsChangeNothingAndForceOverridesThem(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 1, 3))
		w.Claims["demo-worker"], w.Budgets["demo-worker2"] = []string{"shop/db"}, true
		before := w.Snapshot()
		w.WantError(deleteNodes(t, w, false, "worker3", "worker"), failure.ErrRefused, "demo-worker:", "shop/db", failure.Force)
		w.WantError(deleteNodes(t, w, false, "worker3", "worker2"), failure.ErrRefused, "demo-worker2:", "budget", failure.Force)
		w.WantError(deleteNodes(t, w, true, "worker3", "worker9"), failure.ErrNotFound, "its nodes are: demo-control-plane, demo-worker")
		w.WantSnapshot(before)

		w.Must(deleteNodes(t, w, true, "worker", "worker2"))
		w.Want("node", "demo-control-plane", "demo-worker3")
		if warnings := w.Messages(event.Warning); !strings.Contains(warnings, "shop/db is lost") {
			t.Errorf("the warnings are %q", warnings)
		}
	})
}

func TestFailedDrainUncordons(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 1, 2))
		// What the user has cordoned stays so.
		cluster, err := w.Backend.Open(t.Context(), "demo")
		w.Must(err)
		api, _, err := cluster.API(t.Context())
		w.Must(err)
		w.Must(api.EditNode(t.Context(), "demo-worker2", kube.NodeEdit{Unschedulable: new(true)}))
		api.Close()
		before := w.Snapshot()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		w.Intercept(func(_ context.Context, call fake.Call) error {
			if call.Op == "API.Drain" {
				cancel()
			}
			return nil
		})
		err = remove.Nodes(ctx, w.Backend, "demo", []string{"worker", "worker2"}, remove.NodeOptions{})
		w.WantError(err, context.Canceled)
		if fix := failure.Describe(err).Fix; fix != "" {
			t.Errorf("an interruption comes with the advice %q", fix)
		}
		if w.Node("demo-control-plane").TakesWorkload {
			t.Error("the control plane takes ordinary pods, though its workers stay")
		}
		w.WantSnapshot(before)
	})
}

func TestStoppedAndVanishedNodesLeave(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 3, 2))
		w.Crash("demo-worker", false)
		w.Vanish("demo-worker2")
		w.Vanish("demo-control-plane")
		w.Must(deleteNodes(t, w, false, "worker", "worker2", "control-plane"))
		w.Want("node", "demo-control-plane2", "demo-control-plane3")
		w.Want("member", "demo-control-plane2", "demo-control-plane3")
		if volumes, drains := w.Names("volume"), w.Calls("Drain"); len(volumes) != 2 || len(drains) > 0 {
			t.Errorf("the volumes are %q, and the drains %q", volumes, drains)
		}
	})
}

func TestDeletingANodeCanBeRepeatedAfterAFailure(t *testing.T) {
	for _, call := range []string{"API.DeleteNode", "Remove demo-control-plane2"} {
		fake.Run(t, func(t *testing.T, w *fake.World) {
			w.MustMake(fake.Config("demo", 2, 0))
			injected := errors.New("injected")
			w.Fail(injected, call)
			w.WantError(deleteNodes(t, w, false, "control-plane2"), injected)
			w.Intercept(nil)
			w.Must(deleteNodes(t, w, false, "control-plane2"))
			w.Want("node", "demo-control-plane")
			w.Want("container", "demo-control-plane", "demo-external-load-balancer", "demo-state")
		})
	}
}

func TestPodsThatWouldBeLostBlock(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		cfg := fake.Config("demo", 1, 4)
		cfg.Nodes[4].ExtraMounts = []config.Mount{{HostPath: t.TempDir(), ContainerPath: "/mnt/host"}}
		w.MustMake(cfg)
		w.Losses = map[string]kube.Losses{
			"demo-worker":  {Unowned: []string{"shop/bare"}},
			"demo-worker2": {EmptyDirs: []string{"shop/cache"}},
			"demo-worker3": {HostPaths: map[string]string{"shop/db": "/mnt/host/db"}},
			"demo-worker4": {HostPaths: map[string]string{"shop/db": "/mnt/host/db", "shop/files": "/var/local-path-shared/files"}},
		}
		w.Budgets["demo-worker2"] = true
		w.Crash("demo-worker", false)
		before := w.Snapshot()
		w.WantError(deleteNodes(t, w, false, "worker"), failure.ErrRefused, "no controller", "shop/bare", failure.Force)
		w.WantError(deleteNodes(t, w, false, "worker2"), failure.ErrRefused, "emptyDir", "shop/cache", "budget", failure.Force)
		w.WantError(deleteNodes(t, w, false, "worker3"), failure.ErrRefused, "the claim shop/db", failure.Force)
		w.WantSnapshot(before)

		// Its volumes outlive it, and nothing is left to keep of the other.
		w.Vanish("demo-worker3")
		w.Must(deleteNodes(t, w, false, "worker4", "worker3"))
		w.Forget()
		w.Must(deleteNodes(t, w, true, "worker", "worker2"))
		w.WantOrder("Remove demo-worker ", "SpreadDNS")
		if warnings := w.Messages(event.Warning); !strings.Contains(warnings, "shop/bare is lost") {
			t.Errorf("the warnings are %q", warnings)
		}
	})
}

func TestAPodThatArrivesBeforeTheCordonBlocks(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 1, 2))
		before := w.Snapshot()
		w.Intercept(func(_ context.Context, call fake.Call) error {
			if call.Op == "API.EditNode" {
				w.Losses = map[string]kube.Losses{"demo-worker": {Unowned: []string{"shop/late"}}}
			}
			return nil
		})
		w.WantError(deleteNodes(t, w, false, "worker"), failure.ErrRefused, "shop/late")
		w.WantSnapshot(before)
	})
}
