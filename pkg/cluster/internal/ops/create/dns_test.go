package create_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/config"
)

func TestTheSecondDNSReplicaWaitsForASecondNode(t *testing.T) {
	for name, test := range map[string]struct {
		controlPlanes, workers int
		tainted                bool
		second                 string
	}{
		"one node":             {1, 0, false, ""},
		"a tainted worker":     {1, 1, true, ""},
		"one of two tainted":   {1, 2, true, "demo-worker "},
		"control planes alone": {3, 0, false, "demo-control-plane2"},
		"a worker is sooner":   {3, 2, false, "demo-worker "},
	} {
		t.Run(name, func(t *testing.T) {
			fake.Run(t, func(t *testing.T, w *fake.World) {
				cfg := fake.Config("demo", test.controlPlanes, test.workers)
				if test.tainted {
					cfg.Nodes[len(cfg.Nodes)-1].Taints = []config.Taint{{Key: "mine", Effect: "NoSchedule"}}
				}
				w.MustMake(cfg)
				// The fake keeps the Deployment as it was created.
				dns, _ := w.Object("demo-control-plane", "Deployment", "kube-system", "coredns").(*appsv1.Deployment)
				if held := *dns.Spec.Replicas == 1; held != (test.second != "") {
					t.Fatalf("CoreDNS was created with %d replicas", *dns.Spec.Replicas)
				}
				if test.second != "" {
					w.WantOrder("AwaitNode "+test.second, "ReleaseDNS", "SpreadDNS")
				}
			})
		})
	}
}

func TestAddSpreadsDNSUnlessANodeIsDown(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 1, 0))
		w.Forget()
		_, err := w.Add(t.Context(), "demo", config.Worker, 1)
		w.Must(err)
		w.WantOrder("AwaitNode demo-worker", "SpreadDNS")
		w.Crash("demo-worker", false)
		w.Forget()
		_, err = w.Add(t.Context(), "demo", config.Worker, 1)
		w.Must(err)
		if calls := w.Calls("SpreadDNS"); len(calls) > 0 {
			t.Errorf("a replica could have moved to the node that is down: %v", calls)
		}
	})
}
