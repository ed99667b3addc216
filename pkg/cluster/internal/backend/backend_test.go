package backend_test

import (
	"fmt"
	"net"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

func open(t *testing.T, w *fake.World) *backend.Cluster {
	t.Helper()
	cluster, err := w.Backend.Open(t.Context(), "demo")
	w.Must(err)
	return cluster
}

func TestKubeconfigMovesToTheLoadBalancer(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		check := func(front string) {
			t.Helper()
			entry, err := open(t, w).HostEntry(t.Context())
			if want := fmt.Sprint("https://127.0.0.1:", w.Spec(front).Ports[0].HostPort); err != nil || entry.Server != want || entry.Name != "kjoin-demo" {
				t.Errorf("got %s at %s, %v, want %s", entry.Name, entry.Server, err, want)
			}
		}
		w.MustMake(fake.Config("demo", 1, 0))
		check("demo-control-plane")
		_, err := w.Add(t.Context(), "demo", config.ControlPlane, 2)
		w.Must(err)
		check("demo-external-load-balancer")
		if warnings := w.Messages(event.Warning); !strings.Contains(warnings, "your kubeconfig is updated") {
			t.Errorf("the warnings are %q", warnings)
		}
		w.DropRestartPolicy("demo-external-load-balancer")
		check("demo-external-load-balancer")
		if entry, err := open(t, w).InternalEntry(t.Context()); err != nil || entry.Server != "https://demo-api:6443" {
			t.Errorf("got %s, %v", entry.Server, err)
		}
	})
}

func TestKubeconfigOfARemoteEngine(t *testing.T) {
	// What answers on this machine at the API's port is not the cluster.
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			_ = connection.Close()
		}
	}()
	port := listener.Addr().(*net.TCPAddr).Port
	for address, want := range map[string]string{
		"0.0.0.0":   fmt.Sprintf("https://engine.invalid:%d kubernetes ", port),
		"127.0.0.1": fmt.Sprintf("ssh -N -L %d:127.0.0.1:%[1]d engine.invalid", port),
	} {
		synctest.Test(t, func(t *testing.T) {
			w, cfg := fake.New(t), fake.Config("demo", 1, 0)
			w.Backend.Host.Host = "ssh://me@engine.invalid"
			cfg.Networking.APIServerAddress, cfg.Networking.APIServerPort = address, int32(port)
			w.MustMake(cfg)
			entry, err := open(t, w).HostEntry(t.Context())
			if got := entry.Server + " " + entry.TLSServerName + " " + w.Messages(event.Warning); err != nil || !strings.Contains(got, want) {
				t.Errorf("got %q, %v, want %q", got, err, want)
			}
		})
	}
}

func TestAPIIsThatOfAControlPlaneThatIsUp(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 3, 0))
		w.Crash("demo-control-plane", false)
		if _, via, err := open(t, w).API(t.Context(), "demo-control-plane2"); err != nil || via.Name() != "demo-control-plane3" {
			t.Errorf("got %s, %v", via.Name(), err)
		}
		w.Crash("demo-control-plane2", false)
		_, _, err := open(t, w).API(t.Context())
		w.WantError(err, failure.ErrRefused, "demo-control-plane3: timed out", "start-cluster demo")
	})
}
