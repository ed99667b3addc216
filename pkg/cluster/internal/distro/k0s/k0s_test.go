package k0s_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/create"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/lifecycle"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/remove"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/upgrade"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/patch"
)

func read(t *testing.T, w *fake.World, name, path string) string {
	t.Helper()
	data, err := w.ReadFile(t.Context(), name, path)
	w.Must(err)
	return string(data)
}

func TestPlan(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.WithK0s(t, fake.Config("demo", 3, 2)))
		w.Want("node", "demo-control-plane", "demo-control-plane2", "demo-control-plane3", "demo-worker", "demo-worker2")
		w.Want("token")
		w.WantOrder("demo-control-plane k0s install", "GrantToken", "demo-control-plane2 k0s install", "demo-control-plane2 k0s await-join",
			"demo-control-plane3 k0s install", "RevokeToken")
		first, second := w.Calls("demo-worker k0s install")[0], w.Calls("demo-worker2 k0s install")[0]
		if !first.Start.Before(second.End) || !second.Start.Before(first.End) {
			t.Error("the workers joined one after another")
		}
		if waits := w.Calls("AwaitKubelet"); len(waits) != 5 {
			t.Errorf("the create waited for the serving certificates of %v", waits)
		}
		if calls := w.Calls("Exec", "kubeadm "); len(calls) > 0 {
			t.Errorf("kubeadm ran: %v", calls)
		}
	})
}

func TestAClusterOutlivesItsBinary(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		cfg := fake.WithK0s(t, fake.Config("demo", 1, 0))
		w.MustMake(cfg)
		w.Must(os.Remove(cfg.K0sBinary))
		_, err := w.Add(t.Context(), "demo", config.ControlPlane, 2)
		w.Must(err)
		if got := read(t, w, "demo-control-plane3", fake.K0sProgram); got != "the program" {
			t.Errorf("the new node runs %q", got)
		}
		w.Must(remove.Nodes(t.Context(), w.Backend, "demo", []string{"control-plane"}, remove.NodeOptions{}))
		w.Want("node", "demo-control-plane2", "demo-control-plane3")
		w.WantOrder("Drain", "https://127.0.0.1:2379/v3/cluster/member/remove")
		w.Must(lifecycle.Start(t.Context(), w.Backend, "demo", nil, lifecycle.StartOptions{}))
	})
}

func TestTheOfficialImageIsTheDefault(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		const image = "docker.io/k0sproject/k0s:v1.34.3-k0s.0"
		cfg := fake.Config("demo", 1, 1)
		cfg.Distribution = config.K0s
		w.WantError(w.Make(t.Context(), cfg, create.Options{}), failure.ErrNotFound, image)
		w.Want("container")
		w.Registry[image] = engine.Image{ID: "sha256:k0s", Architecture: w.Backend.Host.Architecture}
		w.MustMake(cfg)
		if got := read(t, w, "demo-worker", fake.K0sProgram); got != "the program of "+image {
			t.Errorf("the worker runs %q", got)
		}
		w.Want("container", "demo-control-plane", "demo-state", "demo-worker")
	})
}

func TestDocuments(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		cfg := fake.WithK0s(t, fake.Config("demo", 1, 1))
		cfg.FeatureGates, cfg.RuntimeConfig = map[string]bool{"A": true, "B": true}, map[string]string{"api/alpha": "true"}
		cfg.Networking.IPFamily = config.DualStack
		cfg.Nodes[1].Taints, cfg.Nodes[1].Resources.CPUs = []config.Taint{{Key: "team", Value: "ml", Effect: "NoSchedule"}}, "500m"
		cfg.K0sConfigPatches = []string{
			`spec: {api: {sans: [api.corp.test]}, network: {clusterDomain: corp.test}, featureGates: [{name: B, enabled: false}]}`,
			`{kind: ClusterConfig, spec: {workerProfiles: [{name: default, values: {maxPods: 20, imageGCHighThresholdPercent: 90}}]}}`,
		}
		w.MustMake(cfg)
		var cluster patch.Object
		w.Must(yaml.Unmarshal([]byte(read(t, w, "demo-control-plane", fake.K0sConfig)), &cluster))
		for field, want := range map[string]string{
			"api.sans": "[api.corp.test 127.0.0.1 ::1]", "api.externalAddress": "demo-api", "api.extraArgs.runtime-config": "api/alpha=true",
			"featureGates": "[map[enabled:false name:B] map[enabled:true name:A]]", "telemetry.enabled": "false", "network.provider": "custom",
			"network.dualStack.IPv6podCIDR": "fd00:10:244::/56", "images.kubeproxy.version": config.DefaultKubernetesVersion,
		} {
			if diff := cmp.Diff(want, fmt.Sprint(patch.Get[patch.Value](cluster, strings.Split("spec."+field, ".")...))); diff != "" {
				t.Errorf("%s: %s", field, diff)
			}
		}
		for text, parts := range map[string][]string{
			fmt.Sprint(patch.Get[patch.List](cluster, "spec", "workerProfiles")):              {"maxPods:20", "imageGCHighThresholdPercent:90", "cgroupDriver:systemd"},
			w.Calls("demo-worker k0s install")[0].Detail:                                      {"install worker", "--taints=team=ml:NoSchedule", "--system-reserved=cpu=", "kind://docker/demo/demo-worker"},
			fmt.Sprint(w.Object("demo-control-plane", "ConfigMap", "kube-system", "coredns")): {"kubernetes corp.test "},
		} {
			for _, part := range parts {
				if !strings.Contains(text, part) {
					t.Errorf("%q is missing from %s", part, text)
				}
			}
		}
	})
}

func TestRefusalsChangeNothing(t *testing.T) {
	patched := func(text string) func(*config.Cluster, *create.Options) {
		return func(cfg *config.Cluster, _ *create.Options) { cfg.K0sConfigPatches = []string{text} }
	}
	for words, change := range map[string]func(*config.Cluster, *create.Options){
		`must be kubeadm or k0s, not "k3s"`:       func(cfg *config.Cluster, _ *create.Options) { cfg.Distribution = "k3s" },
		"k0sBinary: is for k0s":                   func(cfg *config.Cluster, _ *create.Options) { cfg.Distribution = config.Kubeadm },
		"kubeadmConfigPatches[0]: is for kubeadm": func(cfg *config.Cluster, _ *create.Options) { cfg.Nodes[0].KubeadmConfigPatches = []string{"a: b"} },
		"a given token":                           func(_ *config.Cluster, options *create.Options) { options.Token = "abcdef.0123456789abcdef" },
		"ipFamily ipv6":                           func(cfg *config.Cluster, _ *create.Options) { cfg.Networking.IPFamily = config.IPv6 },
		"has Kubernetes v1.33.4":                  func(cfg *config.Cluster, _ *create.Options) { cfg.Nodes[0].Image = "kindest/node:v1.33.4" },
		"broken patch":                            patched("spec: ["),
		"only a ClusterConfig":                    patched("{kind: ClusterConfiguration, spec: {}}"),
		`no field "api"`:                          patched("api: {}"),
		"set networking.podSubnet":                patched("spec: {network: {podCIDR: 10.1.0.0/16}}"),
		"disableDefaultCNI":                       patched("spec: {network: {provider: calico}}"),
		"spec.storage.type":                       patched("spec: {storage: {type: kine}}"),
		"spec.api.address":                        patched("spec: null"),
		"must be a list":                          patched("spec: {api: {sans: one}}"),
		"not a domain name":                       patched(`spec: {network: {clusterDomain: "a }"}}`),
	} {
		fake.Run(t, func(t *testing.T, w *fake.World) {
			cfg, options := fake.WithK0s(t, fake.Config("demo", 1, 0)), create.Options{}
			change(cfg, &options)
			w.WantError(w.Make(t.Context(), cfg, options), nil, words)
			if calls := w.History(); len(calls) > 0 {
				t.Errorf("%s: the engine was called: %v", words, calls)
			}
		})
	}
}

func TestOtherVersionsAreRefused(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.WithK0s(t, fake.Config("demo", 1, 0)))
		before, other := w.Snapshot(), nodeimage.Wanted{Version: "1.35"}
		_, err := upgrade.Cluster(t.Context(), w.Backend, "demo", upgrade.Options{To: other})
		w.WantError(err, failure.ErrRefused, "k0s", "upgrade")
		_, err = create.Nodes(t.Context(), w.Backend, "demo", create.Request{Role: config.Worker, Count: 1, Kubelet: other}, create.Options{})
		w.WantError(err, failure.ErrRefused, "k0s", "another version")
		w.WantSnapshot(before)
	})
}
