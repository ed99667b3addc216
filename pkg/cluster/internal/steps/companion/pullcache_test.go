package companion_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/lifecycle"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/remove"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/boot"
	"github.com/kjoin/kjoin/pkg/config"
)

func cached(name, password string) *config.Cluster {
	cfg := fake.Config(name, 1, 0)
	cfg.PullCache, cfg.Registries = &config.PullCache{}, []config.Registry{{Host: "a.test:5000"}}
	if password != "" {
		cfg.Registries[0].Username, cfg.Registries[0].Password = "me", password
	}
	return cfg
}

func volumesOf(w *fake.World, cluster string) (names []string) {
	for _, mount := range w.Spec(cluster + "-pull-cache").Volumes {
		names = append(names, mount.Volume)
	}
	return names
}

func open(t *testing.T, w *fake.World) *backend.Cluster {
	t.Helper()
	cluster, err := w.Backend.Open(t.Context(), "demo")
	w.Must(err)
	return cluster
}

func TestClustersShareVolumesThatOutliveThem(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(cached("one", "open-sesame"))
		w.MustMake(cached("two", "open-sesame"))
		w.MustMake(cached("three", ""))
		one, two, three := volumesOf(w, "one"), volumesOf(w, "two"), volumesOf(w, "three")
		if len(one) != 6 || !slices.Equal(one, two) || one[0] == three[0] || !slices.Equal(one[1:], three[1:]) {
			t.Errorf("only the login's volume should differ:\n%v\n%v\n%v", one, two, three)
		}
		if spec := fmt.Sprint(w.Spec("one-pull-cache")); strings.Contains(spec, "open-sesame") {
			t.Errorf("inspecting the container shows the password: %s", spec)
		}
		for _, name := range []string{"one", "two", "three"} {
			_, err := remove.Cluster(t.Context(), w.Backend, name, remove.ClusterOptions{})
			w.Must(err)
		}
		w.Want("container")
		w.Want("network")
		w.Want("volume", slices.Sorted(slices.Values(append(one, three[0])))...)
		if labelled, err := w.Volumes(t.Context(), state.LabelPullCache+"=https://a.test:5000"); len(labelled) != 2 {
			t.Errorf("the label finds %v, %v", labelled, err)
		}
	})
}

func TestNodesAndCacheAgree(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		t.Setenv("HTTPS_PROXY", "http://proxy.test:3128")
		w.MustMake(cached("demo", "open-sesame"))
		_, err := w.Add(t.Context(), "demo", config.Worker, 1)
		w.Must(err)
		spec, settings := w.Spec("demo-pull-cache"), w.File("demo-pull-cache", "/etc/kjoin/5000/config.yaml")
		_, prefix, _ := strings.Cut(settings, "prefix: ")
		url := fmt.Sprintf("http://%s:5000%sv2", spec.Endpoint.Addresses[0], strings.Fields(prefix)[0])
		for _, node := range []string{"demo-control-plane", "demo-worker"} {
			if hosts := w.File(node, "/etc/kjoin/certs.d/a.test:5000/hosts.toml"); !strings.Contains(hosts, url) {
				t.Errorf("%s lacks %s:\n%s", node, url, hosts)
			}
		}
		queue := w.Spec("demo-pull-queue").Endpoint.Addresses[0].String()
		if hosts := w.File("demo-worker", "/etc/kjoin/certs.d/a.test:5000/hosts.toml"); !strings.Contains(hosts, "http://"+queue+":5000/") {
			t.Errorf("the nodes do not download through %s:\n%s", queue, hosts)
		}
		if lanes := w.File("demo-pull-queue", "/etc/kjoin/haproxy.cfg"); !strings.Contains(lanes, spec.Endpoint.Addresses[0].String()+":5000 maxconn 1") {
			t.Errorf("the queue does not lead to the cache:\n%s", lanes)
		}
		if !slices.Contains(spec.Env, "HTTPS_PROXY=http://proxy.test:3128") || !strings.Contains(settings, "password: open-sesame") {
			t.Errorf("the cache lacks the proxy or the login:\n%v\n%s", spec.Env, settings)
		}
	})
}

func TestEnsureMendsOnlyWhatIsBroken(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		const name = "demo-pull-cache"
		w.MustMake(cached("demo", ""))
		record, before := open(t, w).Record, w.Snapshot()
		for _, test := range []struct {
			what    string
			harm    func()
			creates int
		}{
			{"nothing", func() {}, 0},
			{"a crash", func() { w.Crash(name, false) }, 0},
			{"its removal", func() { w.Vanish(name) }, 1},
			{"a killed command", func() { w.DropRestartPolicy(name) }, 1},
			{"a disconnect", func() { w.Must(w.Disconnect(t.Context(), name, record.Network.Name)) }, 1},
			{"another Record", func() {
				record.Config.Registries = append(record.Config.Registries, config.Registry{Host: "docker.io", Username: "me", Password: "word"})
			}, 1},
		} {
			w.WantSnapshot(before)
			test.harm()
			cluster := open(t, w)
			cluster.Record = record
			w.Forget()
			w.Must(boot.EnsureReplaceable(t.Context(), cluster))
			if got := len(w.Calls("Create " + name)); got != test.creates {
				t.Errorf("after %s, the container was created %d times", test.what, got)
			}
		}
	})
}

func TestTheCacheStopsAndStartsWithItsCluster(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(cached("demo", ""))
		before := w.Snapshot()
		w.Must(lifecycle.Stop(t.Context(), w.Backend, "demo", nil))
		if left := strings.Join(w.Snapshot(), "\n"); strings.Contains(left, "running") {
			t.Errorf("something still runs:\n%s", left)
		}
		w.Must(lifecycle.Start(t.Context(), w.Backend, "demo", nil, lifecycle.StartOptions{}))
		w.WantSnapshot(before)

		w.Must(lifecycle.Stop(t.Context(), w.Backend, "demo", nil))
		w.Fail(errors.New("no room"), "Start demo-pull-cache")
		w.Must(lifecycle.Start(t.Context(), w.Backend, "demo", nil, lifecycle.StartOptions{}))
		if warnings := w.Messages(event.Warning); !strings.Contains(warnings, "no room") {
			t.Errorf("the warnings are %q", warnings)
		}
	})
}

func TestAClusterWithoutACachePaysNothing(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 1, 0))
		cluster := open(t, w)
		w.Forget()
		w.Must(boot.EnsureReplaceable(t.Context(), cluster))
		if calls := w.History(); len(calls) > 0 {
			t.Errorf("the calls are %v", calls)
		}
	})
}
