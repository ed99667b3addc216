package create_test

import (
	"strings"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/create"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/lifecycle"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

func TestWhichNetworkServicesAClusterGets(t *testing.T) {
	for name, tc := range map[string]struct {
		networking          config.Networking
		kind                bool
		policies, balancers bool
	}{
		"by default":      {policies: true, balancers: true},
		"turned off":      {networking: config.Networking{EnforceNetworkPolicy: new(false), LoadBalancerServices: new(false)}},
		"the user's CNI":  {networking: config.Networking{DisableDefaultCNI: true}, balancers: true},
		"no kube-proxy":   {networking: config.Networking{KubeProxyMode: config.NoProxy}, policies: true},
		"as kind":         {kind: true, policies: true},
		"asked for, kind": {networking: config.Networking{LoadBalancerServices: new(true)}, kind: true, policies: true, balancers: true},
	} {
		t.Run(name, func(t *testing.T) {
			fake.Run(t, func(t *testing.T, w *fake.World) {
				if tc.kind {
					w.Backend.Conventions = backend.KindConventions()
				}
				w.MustMake(&config.Cluster{Name: "demo", Networking: tc.networking})
				cluster, err := w.Backend.Open(t.Context(), "demo")
				w.Must(err)
				account := w.Object("demo-control-plane", "Secret", "kube-system", "kjoin-network-policy") != nil
				if policies, balancers := cluster.Record.EnforcesNetworkPolicy(), cluster.Record.ServesLoadBalancers(); policies != tc.policies || account != tc.policies || balancers != tc.balancers {
					t.Errorf("policies: %t, their account: %t, load balancers: %t", policies, account, balancers)
				}
			})
		})
	}
}

func TestAKernelThatCannotEnforcePolicies(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.Lacks = []string{"nfqueue"}
		before := w.Snapshot()
		asked := &config.Cluster{Name: "demo", Networking: config.Networking{EnforceNetworkPolicy: new(true)}}
		w.WantError(w.Make(t.Context(), asked, create.Options{}), failure.ErrRefused, "NFQUEUE", "modprobe")
		w.WantSnapshot(before)

		w.MustMake(fake.Config("demo", 1, 2))
		if warnings := w.Messages(event.Warning); strings.Count(warnings, "so the cluster refuses policies") != 1 {
			t.Errorf("the warnings are %q", warnings)
		}
		wantRefusal(t, w, "demo-worker2", "Deny")

		w.Lacks = nil
		w.Must(startDemo(t, w))
		wantRefusal(t, w, "demo-worker2", "")

		w.AddPolicy("demo-control-plane", "shop", "deny")
		w.Lacks = []string{"nfqueue"}
		w.WantError(startDemo(t, w), failure.ErrRefused, "shop/deny", "NFQUEUE")
	})
}

func startDemo(t *testing.T, w *fake.World) error {
	return lifecycle.Start(t.Context(), w.Backend, "demo", nil, lifecycle.StartOptions{})
}

func wantRefusal(t *testing.T, w *fake.World, node, want string) {
	t.Helper()
	if got := w.Refusal("demo-control-plane", node); got != want {
		t.Errorf("because of %s, new policies get %q, want %q", node, got, want)
	}
}

func TestAsKindAKernelThatCannotEnforcePoliciesOnlyWarns(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.Lacks, w.Backend.Conventions = []string{"nfqueue"}, backend.KindConventions()
		w.MustMake(fake.Config("demo", 1, 0))
		wantRefusal(t, w, "demo-control-plane", "Warn")
		w.AddPolicy("demo-control-plane", "shop", "deny")
		w.Must(startDemo(t, w))
		if warnings := w.Messages(event.Warning); !strings.Contains(warnings, "NFQUEUE") {
			t.Errorf("the warnings are %q", warnings)
		}
	})
}

func TestPoliciesThatAreTurnedOffAreNotRefused(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.Lacks = []string{"nfqueue"}
		w.MustMake(&config.Cluster{Name: "demo", Networking: config.Networking{EnforceNetworkPolicy: new(false)}})
		w.Must(startDemo(t, w))
		wantRefusal(t, w, "demo-control-plane", "")
	})
}

func TestANewNodeThatCannotEnforcePolicies(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 1, 0))
		w.Lacks = []string{"evaluator on demo-worker", "evaluator on demo-worker2"}
		_, err := w.Add(t.Context(), "demo", config.Worker, 1)
		w.Must(err)
		wantRefusal(t, w, "demo-worker", "Deny")

		w.AddPolicy("demo-control-plane", "shop", "deny")
		_, err = w.Add(t.Context(), "demo", config.Worker, 1)
		w.WantError(err, failure.ErrRefused, "shop/deny", "demo-worker2", "no policy evaluator")
		w.Want("container", "demo-control-plane", "demo-state", "demo-worker")
	})
}

func TestAPolicyThatLetsOnlyPodsReachDNS(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 1, 0))
		w.AddPolicy("demo-control-plane", "kube-system", "dns")
		_, err := w.Add(t.Context(), "demo", config.Worker, 1)
		w.Must(err)
		w.Must(startDemo(t, w))
		w.WantOrder("await-dns 0.05 2 isolated 10.244.0.2")
	})
}
