// Package fake is a Docker engine and its clusters in memory, for tests. It
// records every call, and lets a test fail any of them. Each call takes a little
// time, so tests run in a testing/synctest bubble.
package fake

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/create"
	"github.com/kjoin/kjoin/pkg/config"
)

// World is an engine.Engine, and the Kubernetes that runs in its containers.
type World struct {
	// Site is the way in for the code under test.
	Backend backend.Backend
	// Kubeconfig is the file that KUBECONFIG names, and LogDir where Make saves logs.
	Kubeconfig, LogDir string
	// Registry has the images that can be pulled, by name.
	Registry map[string]engine.Image
	// Lacks lists the kernel features, and "gpus", that the engine does not have.
	Lacks []string
	// Claims has the claims with data on each node, and Budgets the nodes whose drain is blocked.
	Claims  map[string][]string
	Budgets map[string]bool
	// Diagnoses has what each node's diagnose script prints.
	Diagnoses map[string]string

	t          *testing.T
	mu         sync.Mutex
	serial     int
	containers []*container
	networks   []*network
	volumes    map[string]engine.Volume
	images     map[string]engine.Image
	clusters   map[string]*cluster
	calls      []*Call
	events     []event.Event
	intercept  func(context.Context, Call) error
}

var _ engine.Engine = (*World)(nil)

// Run runs a test in a bubble, with a World that has the default node image and
// the companions' images.
func Run(t *testing.T, test func(t *testing.T, w *World)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := New(t)
		if _, err := w.Backend.Images.ForVersion(t.Context(), config.DefaultKubernetesVersion); err != nil {
			t.Fatal(err)
		}
		for _, program := range []nodeimage.Companion{nodeimage.HAProxy(), nodeimage.Distribution()} {
			if _, err := w.Backend.Images.Companion(t.Context(), program); err != nil {
				t.Fatal(err)
			}
		}
		w.Forget()
		test(t, w)
	})
}

func signingKey() (private, public []byte, err error) {
	return []byte("private"), []byte("public"), nil
}

// New returns an empty World, and keeps the test away from the user's files and programs.
func New(t *testing.T) *World {
	home := t.TempDir()
	w := &World{
		t: t, Kubeconfig: filepath.Join(home, "kubeconfig"), LogDir: filepath.Join(home, "logs"),
		Claims: map[string][]string{}, Budgets: map[string]bool{}, Diagnoses: map[string]string{},
		volumes: map[string]engine.Volume{}, images: map[string]engine.Image{}, clusters: map[string]*cluster{},
		networks: []*network{{Network: engine.Network{ID: "default-bridge", Name: "bridge"}}},
		Registry: map[string]engine.Image{},
	}
	for _, ref := range []string{"kindest/node:" + config.DefaultKubernetesVersion, "haproxy:3.0-alpine", "registry:3"} {
		w.Registry[ref] = engine.Image{ID: w.newID(), Architecture: "amd64"}
	}
	for _, name := range []string{"HOME", "XDG_CACHE_HOME", "LocalAppData", "PATH"} {
		t.Setenv(name, home)
	}
	t.Setenv("KUBECONFIG", w.Kubeconfig)
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"} {
		t.Setenv(name, "")
		t.Setenv(strings.ToLower(name), "")
	}
	w.Backend = backend.Backend{
		Engine: w, Events: w.sink, Dial: w.dial, SigningKey: signingKey, Conventions: backend.OwnConventions(),
		Images: nodeimage.Builder{Engine: w, Architecture: "amd64", Source: nodeimage.Registry, Events: w.sink},
		Host: engine.Info{
			Host: "unix:///fake.sock", Version: "28.0.0", APIVersion: "1.48", OSType: "linux", Architecture: "amd64",
			CPUs: 4, Memory: 16 << 30, Limits: true, Driver: "overlay2",
		},
	}
	return w
}

// Info implements engine.Engine.
func (w *World) Info(context.Context) (engine.Info, error) { return w.Backend.Host, nil }

// Close implements engine.Engine.
func (w *World) Close() error { return nil }

// Config returns that of a cluster with some nodes.
func Config(name string, controlPlanes, workers int) *config.Cluster {
	return &config.Cluster{Name: name, Nodes: slices.Concat(
		slices.Repeat([]config.Node{{Role: config.ControlPlane}}, controlPlanes),
		slices.Repeat([]config.Node{{Role: config.Worker}}, workers),
	)}
}

// Make creates a cluster.
func (w *World) Make(ctx context.Context, cfg *config.Cluster, options create.Options) error {
	resolved, _, err := cfg.Resolve()
	if err != nil {
		return err
	}
	options.LogDir = w.LogDir
	return create.Cluster(ctx, w.Backend, resolved, options)
}

// MustMake creates a cluster with default options, or ends the test.
func (w *World) MustMake(cfg *config.Cluster) {
	w.t.Helper()
	w.Must(w.Make(w.t.Context(), cfg, create.Options{}))
}

// Add adds nodes to a cluster.
func (w *World) Add(ctx context.Context, name string, role config.Role, count int) ([]string, error) {
	return create.Nodes(ctx, w.Backend, name, create.Request{Role: role, Count: count}, create.Options{LogDir: w.LogDir})
}
