package create_test

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/create"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/node"
)

const wellKnown = "abcdef.0123456789abcdef"

func TestGPUs(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		cfg := fake.Config("demo", 1, 1)
		cfg.Nodes[1].GPUs = "device=0,1"
		w.Lacks = []string{"gpus"}
		w.WantError(w.Make(t.Context(), cfg, create.Options{}), nil, "no GPU support")
		if made := slices.Concat(w.Calls("CreateNetwork"), w.Calls("Create demo-control-plane")); len(made) > 0 {
			t.Errorf("before the refusal came %q", made)
		}
		w.WantSnapshot(nil)

		w.Lacks = nil
		w.MustMake(cfg)
		for node, want := range map[string]string{"demo-control-plane": "", "demo-worker": "device=0,1"} {
			const label = "nvidia.com/gpu.present"
			labelled := strings.Contains(w.File(node, fake.KubeadmConfig), label+"=true") || w.Node(node).Labels[label] == "true"
			if got := w.Spec(node).GPUs; got != want || labelled != (want != "") {
				t.Errorf("%s has the GPUs %q, and labelled is %t", node, got, labelled)
			}
		}
	})
}

func TestProxyVariablesReachLaterNodesToo(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		t.Setenv("https_proxy", "http://proxy.invalid:3128")
		t.Setenv("NO_PROXY", ".corp.invalid")
		cfg := fake.Config("demo", 1, 0)
		cfg.Networking.Subnet = "192.0.2.0/24"
		w.MustMake(cfg)
		t.Setenv("https_proxy", "")
		_, err := w.Add(t.Context(), "demo", config.Worker, 1)
		w.Must(err)
		for _, node := range []string{"demo-control-plane", "demo-worker"} {
			env := map[string]string{}
			for _, variable := range w.Spec(node).Env {
				name, value, _ := strings.Cut(variable, "=")
				env[name] = value
			}
			if env["HTTPS_PROXY"] != "http://proxy.invalid:3128" || env["https_proxy"] != env["HTTPS_PROXY"] || env["HTTP_PROXY"] != "" {
				t.Errorf("%s has the variables %q", node, env)
			}
			for _, direct := range []string{".corp.invalid", "localhost", node, "demo-api", "192.0.2.0/24", "10.244.0.0/16", "10.96.0.0/16", ".svc"} {
				if !slices.Contains(strings.Split(env["no_proxy"], ","), direct) {
					t.Errorf("%s: no_proxy=%s lacks %s", node, env["no_proxy"], direct)
				}
			}
		}
	})
}

func TestTokenOnLoopback(t *testing.T) {
	for given, want := range map[string]string{"": wellKnown, "aaaaaa.bbbbbbbbbbbbbbbb": "aaaaaa.bbbbbbbbbbbbbbbb"} {
		fake.Run(t, func(t *testing.T, w *fake.World) {
			cfg := fake.Config("demo", 1, 1)
			w.WantError(w.Make(t.Context(), cfg, create.Options{Token: "short"}), failure.ErrInvalid)
			w.Must(w.Make(t.Context(), cfg, create.Options{Token: given}))
			if got := fake.Token(w.File("demo-worker", fake.KubeadmConfig)); got != want {
				t.Errorf("the worker joined with %q, want %q", got, want)
			}
		})
	}
}

func TestExposedClusterHasARandomTokenAndShowsNoSecret(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		t.Setenv("HTTP_PROXY", "http://me:proxy-secret@proxy.invalid")
		cfg := fake.Config("demo", 1, 1)
		cfg.Networking.APIServerAddress = "192.0.2.1"
		cfg.Registries = []config.Registry{{Host: "registry.invalid", Username: "me", Password: "registry-secret"}}
		var token string
		w.Intercept(func(_ context.Context, call fake.Call) error {
			if call.Op != fake.Joining {
				return nil
			}
			token = fake.Token(w.File("demo-worker", fake.KubeadmConfig))
			return &node.ExitError{Code: 1, Output: "refused " + token + " and registry-secret"}
		})
		err := w.Make(t.Context(), cfg, create.Options{})
		w.WantError(err, nil, "refused")
		if token == "" || token == wellKnown {
			t.Fatalf("the token is %q", token)
		}
		shown := err.Error() + w.Messages(event.Debug, event.Notice, event.Warning)
		for _, call := range w.History() {
			shown += call.String()
		}
		w.Must(filepath.WalkDir(w.LogDir, func(path string, _ fs.DirEntry, err error) error {
			data, _ := os.ReadFile(path)
			shown += string(data)
			return err
		}))
		for _, secret := range []string{token[7:], "proxy-secret", "registry-secret"} {
			if strings.Contains(shown, secret) {
				t.Errorf("%q shows in the error, an event, a command line or the logs", secret)
			}
		}
	})
}

func TestBrokenKubeconfigIsReportedBeforeAnythingIsMade(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.Must(os.WriteFile(w.Kubeconfig, []byte("{broken"), 0o600))
		w.WantError(w.Make(t.Context(), fake.Config("demo", 1, 0), create.Options{}), nil, w.Kubeconfig)
		if made := w.Calls("Create"); len(made) > 0 || kubeconfigOf(w) != "{broken" {
			t.Errorf("it called %q and left %q", made, kubeconfigOf(w))
		}
	})
}

func TestAddedNodeIsModelledOnTheFirstOfItsRole(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		cfg := fake.Config("demo", 1, 1)
		cfg.Nodes[1].Labels, cfg.Nodes[1].Hooks.PreKubeadm = map[string]string{"tier": "old", "disk": "ssd"}, []string{"its-own"}
		cfg.Nodes[1].ExtraPortMappings = []config.PortMapping{
			{ContainerPort: 80, HostPort: 8080, Protocol: config.SCTP}, {ContainerPort: 81, Protocol: config.SCTP},
		}
		w.MustMake(cfg)
		w.Vanish("demo-worker")
		w.Untag(w.Spec("demo-control-plane").Image)
		request := create.Request{Role: config.Worker, Count: 1, Labels: map[string]string{"tier": "new"}}
		names, err := create.Nodes(t.Context(), w.Backend, "demo", request, create.Options{LogDir: w.LogDir})
		w.Must(err)
		// A node whose container has vanished keeps its name and its slot.
		if ranges := w.Node("demo-worker2").PodRanges; !slices.Equal(names, []string{"demo-worker2"}) || !slices.Equal(ranges, []string{"10.244.2.0/24"}) {
			t.Errorf("added %q with the pod ranges %q", names, ranges)
		}
		if ports := w.Spec("demo-worker2").Ports; len(ports) != 1 || ports[0].ContainerPort != 81 || ports[0].HostPort == 0 {
			t.Errorf("its ports are %v", ports)
		}
		if documents := w.File("demo-worker2", fake.KubeadmConfig); !strings.Contains(documents, "disk=ssd,tier=new") {
			t.Errorf("its labels are not in:\n%s", documents)
		}
		span(t, w, "demo-worker2", "; its-own")
	})
}
