package cluster

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// wantStates checks the state of the only cluster, and then those of its nodes.
func wantStates(t *testing.T, p *Provider, want ...State) {
	t.Helper()
	infos, err := p.List(t.Context())
	if err != nil || len(infos) != 1 {
		t.Fatalf("got %v, %v", infos, err)
	}
	got := []State{infos[0].State}
	for _, node := range infos[0].Nodes {
		got = append(got, node.State)
	}
	if !cmp.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestStates(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		p := &Provider{backend: w.Backend}
		cluster, err := p.Create(t.Context(), fake.Config("demo", 1, 1), CreateOptions{LogDir: w.LogDir})
		w.Must(err)
		wantStates(t, p, Running, Running, Running)
		w.Prune()
		w.DropRestartPolicy("demo-worker")
		wantStates(t, p, Running, Running, Running)
		w.Must(cluster.Disconnect(t.Context(), "worker"))
		wantStates(t, p, Degraded, Running, Disconnected)
		w.Must(cluster.Stop(t.Context(), StopOptions{Nodes: []string{"worker"}}))
		wantStates(t, p, Degraded, Running, Stopped)
		w.Must(cluster.Stop(t.Context(), StopOptions{}))
		wantStates(t, p, Stopped, Stopped, Stopped)
		_, err = p.Create(t.Context(), fake.Config("demo", 1, 1), CreateOptions{IfAbsent: true})
		w.WantError(err, ErrRefused, "start-cluster demo")
		w.Must(cluster.Start(t.Context(), StartOptions{}))
		wantStates(t, p, Running, Running, Running)
		_, err = p.Create(t.Context(), fake.Config("demo", 1, 1), CreateOptions{IfAbsent: true})
		w.Must(err)

		injected := errors.New("injected")
		w.Fail(injected, fake.Joining)
		_, err = cluster.AddNodes(t.Context(), AddOptions{Retain: true, LogDir: w.LogDir})
		w.WantError(err, injected)
		wantStates(t, p, Incomplete, Running, Running, Incomplete)
		w.Must(cluster.DeleteNodes(t.Context(), []string{"worker2"}, DeleteNodeOptions{}))
		wantStates(t, p, Running, Running, Running)

		w.Must(cluster.Stop(t.Context(), StopOptions{}))
		w.Prune()
		wantStates(t, p, Incomplete)
		_, err = p.Delete(t.Context(), "demo", DeleteOptions{})
		w.Must(err)
		w.WantSnapshot(nil)
	})
}

func TestStatesAfterDockerCommands(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		p := &Provider{backend: w.Backend}
		cluster, err := p.Create(t.Context(), fake.Config("demo", 1, 1), CreateOptions{LogDir: w.LogDir})
		w.Must(err)
		wantProblem := func(words string, remedy Remedy) {
			t.Helper()
			info, err := cluster.Info(t.Context())
			if err != nil || len(info.Problems) != 1 || !strings.Contains(info.Problems[0].Message, words) || info.Problems[0].Remedy != remedy {
				t.Errorf("got %+v, %v; want %q", info.Problems, err, words)
			}
		}
		w.Must(w.Pause(t.Context(), "demo-worker"))
		wantStates(t, p, Degraded, Running, Paused)
		w.Must(w.Pause(t.Context(), "demo-control-plane"))
		wantStates(t, p, Paused, Paused, Paused)
		w.Must(cluster.Start(t.Context(), StartOptions{}))
		w.Vanish("demo-worker")
		wantStates(t, p, Degraded, Running)
		wantProblem("demo-worker was removed", Remedy{Action: failure.DeleteNode, Cluster: "demo", Nodes: "demo-worker"})
		w.Must(cluster.DeleteNodes(t.Context(), []string{"worker"}, DeleteNodeOptions{}))
		wantStates(t, p, Running, Running)
		w.Vanish("demo-control-plane")
		wantProblem("its nodes' containers are gone", Remedy{Action: failure.DeleteCluster, Cluster: "demo"})
	})
}

func TestUnfinishedCreateIsIncomplete(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		p, injected := &Provider{backend: w.Backend}, errors.New("injected")
		w.Fail(injected, "API.AwaitNode")
		_, err := p.Create(t.Context(), fake.Config("kjoin", 1, 0), CreateOptions{Retain: true, LogDir: w.LogDir})
		w.WantError(err, injected)
		wantStates(t, p, Incomplete, Incomplete)
		_, err = p.Create(t.Context(), fake.Config("kjoin", 1, 0), CreateOptions{IfAbsent: true})
		w.WantError(err, ErrRefused, "incomplete")
	})
}

func TestInfoDescribesTheCluster(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		cfg := fake.Config("demo", 2, 0)
		cfg.Networking.Subnet, cfg.LocalRegistry = "192.0.2.0/24", &config.LocalRegistry{}
		cluster, err := (&Provider{backend: w.Backend}).Create(t.Context(), cfg, CreateOptions{LogDir: w.LogDir})
		w.Must(err)
		w.Crash("demo-external-load-balancer", false)
		got, err := cluster.Info(t.Context())
		w.Must(err)
		const version = config.DefaultKubernetesVersion
		want := Info{
			Name: "demo", State: Degraded, Context: "kjoin-demo", Version: version, Distribution: config.Kubeadm, Network: "kjoin-demo",
			API:      &Port{"127.0.0.1", w.Spec("demo-external-load-balancer").Ports[0].HostPort, 6443, config.TCP},
			Registry: &Port{"127.0.0.1", w.Spec("demo-registry").Ports[0].HostPort, 5000, config.TCP},
			Nodes: []NodeInfo{
				{"demo-control-plane", config.ControlPlane, Running, []string{"192.0.2.42"}, version, []Port{}, ""},
				{"demo-control-plane2", config.ControlPlane, Running, []string{"192.0.2.43"}, version, []Port{}, ""},
			},
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	})
}
