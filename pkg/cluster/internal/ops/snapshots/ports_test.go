package snapshots_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/ports"
	"github.com/kjoin/kjoin/pkg/config"
)

func TestARestoreBringsBackAPortThatAnotherHasReplaced(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		cfg := fake.Config("demo", 1, 0)
		cfg.Ports = []config.PortMapping{{HostPort: 18080, ContainerPort: 30080}}
		w.MustMake(cfg)
		w.Must(save(t.Context(), w))
		_, err := ports.Add(t.Context(), w.Backend, "demo", []config.PortMapping{{HostPort: 18081, ContainerPort: 30080}}, "")
		w.Must(err)
		w.Must(ports.Delete(t.Context(), w.Backend, "demo", []ports.Selector{{Port: 18080}}))
		w.Must(restore(t.Context(), w, "demo"))
		w.Want("container", "demo-control-plane", "demo-port-18080", "demo-state")
	})
}

func TestARestoreMovesTheKubeconfigOffALoadBalancerThatWasRemoved(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 1, 0))
		w.Must(save(t.Context(), w))
		_, err := w.Add(t.Context(), "demo", config.ControlPlane, 1)
		w.Must(err)
		w.Vanish("demo-external-load-balancer")
		w.Must(restore(t.Context(), w, "demo"))
		text, err := os.ReadFile(w.Kubeconfig)
		w.Must(err)
		if want := fmt.Sprintf(":%d\n", w.Spec("demo-control-plane").Ports[0].HostPort); !strings.Contains(string(text), want) {
			t.Errorf("the kubeconfig's server is not at the port %s", want)
		}
	})
}
