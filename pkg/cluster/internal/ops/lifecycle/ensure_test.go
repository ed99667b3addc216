package lifecycle_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/create"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/lifecycle"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

func ensure(t *testing.T, w *fake.World, cfg *config.Cluster) error {
	resolved, _, err := cfg.Resolve()
	if err == nil {
		asked := lifecycle.Asked{Cluster: resolved}
		_, err = lifecycle.Ensure(t.Context(), w.Backend, asked, lifecycle.StartOptions{}, func() error {
			return w.Make(t.Context(), cfg, create.Options{NoKubeconfig: true})
		})
	}
	return err
}

// overlap runs two commands, the second some time after the first.
func overlap(lag time.Duration, first, second func() error) (errs [2]error) {
	var running sync.WaitGroup
	running.Go(func() { errs[0] = first() })
	time.Sleep(lag)
	errs[1] = second()
	running.Wait()
	return errs
}

func TestTwoEnsuresBothSucceed(t *testing.T) {
	for _, lag := range []time.Duration{0, 1, 2, 3, 5, 8, 12, 20, 500, 2000} {
		fake.Run(t, func(t *testing.T, w *fake.World) {
			same := func() error { return ensure(t, w, fake.Config("demo", 1, 1)) }
			for range 2 {
				if errs := overlap(lag*time.Millisecond, same, same); errs != [2]error{} {
					t.Fatalf("%d ms apart: %v", lag, errs)
				}
				w.Want("container", "demo-control-plane", "demo-state", "demo-worker")
			}
			if warnings := w.Messages(event.Warning); warnings != "" {
				t.Errorf("the warnings are %q", warnings)
			}
		})
	}
}

func TestEnsureCreatesWhenTheOtherCreateFails(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		injected, failed := errors.New("injected"), atomic.Bool{}
		w.Intercept(func(_ context.Context, call fake.Call) error {
			if call.Has("AwaitNode") && !failed.Swap(true) {
				return injected
			}
			return nil
		})
		same := func() error { return ensure(t, w, fake.Config("demo", 1, 0)) }
		errs := overlap(100*time.Millisecond, same, same)
		w.WantError(errs[0], injected)
		w.Must(errs[1])
		w.Want("node", "demo-control-plane")
	})
}

func TestEnsureBesideStop(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 1, 0))
		w.Intercept(func(_ context.Context, call fake.Call) error {
			if call.Op == "Stop" || call.Op == "API.AwaitReady" {
				time.Sleep(3 * time.Second)
			}
			return nil
		})
		stop := func() error { return lifecycle.Stop(t.Context(), w.Backend, "demo", nil) }
		ifAbsent := func() error { return ensure(t, w, fake.Config("demo", 1, 0)) }
		for _, tc := range []struct {
			first, second func() error
			want          string
		}{{stop, ifAbsent, "running"}, {ifAbsent, stop, "exited"}} {
			errs := overlap(time.Second, tc.first, tc.second)
			w.Must(errors.Join(errs[:]...))
			if got := strings.Join(w.Snapshot(), "\n"); !strings.Contains(got, "demo-control-plane "+tc.want) {
				t.Errorf("want the node %s:\n%s", tc.want, got)
			}
		}
		w.WantError(ifAbsent(), failure.ErrRefused, failure.StartCluster)
	})
}

// wantDifference checks that an error refuses a cluster for exactly some reason, or is nil if there is none.
func wantDifference(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil && want == "" {
		return
	}
	if !errors.Is(err, failure.ErrRefused) || !strings.HasSuffix(err.Error(), "is not as asked: "+want) {
		t.Errorf("got %v, want the difference %q", err, want)
	}
}

func TestEnsureRefusesWhatDiffers(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		base := func() *config.Cluster {
			cfg := fake.Config("demo", 1, 1)
			cfg.LocalRegistry, cfg.Networking.LoadBalancerServices = &config.LocalRegistry{}, new(false)
			cfg.Ports = []config.PortMapping{{ContainerPort: 30080}, {HostPort: 18443, ContainerPort: 30443}}
			cfg.Nodes[1].ExtraPortMappings = []config.PortMapping{{ContainerPort: 80}}
			return cfg
		}
		w.MustMake(base())
		w.AddImage("other", engine.Image{Architecture: "amd64"})
		const version = config.DefaultKubernetesVersion
		for _, tc := range []struct {
			want   string
			change func(*config.Cluster)
		}{
			{"", func(*config.Cluster) {}},
			{"", func(c *config.Cluster) { c.KubernetesVersion = "1.34" }},
			{"", func(c *config.Cluster) { c.Nodes[0].Image = nodeimage.DefaultName(version) }},
			{"", func(c *config.Cluster) { c.Networking.EnforceNetworkPolicy = new(true) }},
			{"", func(c *config.Cluster) { slices.Reverse(c.Nodes) }},
			{"it runs Kubernetes " + version + ", not v1.31.0", func(c *config.Cluster) {
				c.KubernetesVersion = "v1.31.0"
			}},
			{"it runs Kubernetes " + version + " from another image than other", func(c *config.Cluster) {
				c.Nodes[1].Image = "other"
			}},
			{"the number of its worker nodes is 1, not 2", func(c *config.Cluster) {
				c.Nodes = append(c.Nodes, c.Nodes[1])
			}},
			{"the number of its worker nodes is 1, not 0", func(c *config.Cluster) { c.Nodes = c.Nodes[:1] }},
			{"its config differs in ports", func(c *config.Cluster) { c.Ports[1].HostPort++ }},
			{"its config differs in networking.loadBalancerServices", func(c *config.Cluster) {
				c.Networking.LoadBalancerServices = nil
			}},
			{"its config differs in networking.podSubnet, nodes.labels", func(c *config.Cluster) {
				c.Networking.PodSubnet, c.Nodes[1].Labels = "10.1.0.0/16", map[string]string{"a": "b"}
			}},
		} {
			cfg := base()
			tc.change(cfg)
			wantDifference(t, ensure(t, w, cfg), tc.want)
		}
		w.Backend.Conventions = backend.KindConventions()
		wantDifference(t, ensure(t, w, base()), "it was not made as kind, so its nodes lack kind's labels")
	})
}

func TestEnsureComparesWithWhatTheClusterIsNow(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		on := func(image string, workers int) *config.Cluster {
			cfg := fake.Config("demo", 1, workers)
			for i := range cfg.Nodes {
				cfg.Nodes[i].Image = image
			}
			return cfg
		}
		w.AddImage("mine:dev", engine.Image{Architecture: "amd64"})
		w.MustMake(on("mine:dev", 1))
		_, err := w.Add(t.Context(), "demo", config.Worker, 1)
		w.Must(err)
		wantDifference(t, ensure(t, w, on("mine:dev", 2)), "")
		wantDifference(t, ensure(t, w, on("mine:dev", 1)), "the number of its worker nodes is 2, not 1")
		wantDifference(t, ensure(t, w, on("", 2)), "it runs the image mine:dev, not the default one")
		w.AddImage("mine:dev", engine.Image{Architecture: "amd64"})
		wantDifference(t, ensure(t, w, on("mine:dev", 2)), "it runs an earlier image of the name mine:dev")
	})
}
