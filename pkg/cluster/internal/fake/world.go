// Package fake is a Docker engine and its clusters in memory, for tests. It
// records every call, and lets a test fail any of them. A command that it does not
// know fails the test. Each call takes a little time, so tests run in a
// testing/synctest bubble.
package fake

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/kwok"
)

// World is an backend.Engine, and the Kubernetes that runs in its containers.
type World struct {
	// Backend is what the code under test is given.
	Backend backend.Backend
	// Kubeconfig is the file that KUBECONFIG names, and LogDir where Make saves logs.
	Kubeconfig, LogDir string
	// Registry has the images that can be pulled, by name.
	Registry map[string]engine.Image
	// Lacks lists the kernel features, and "gpus", that the engine does not have.
	Lacks []string
	// InotifyInstances is the kernel's limit; 0 is a high one.
	InotifyInstances int
	// Claims has the claims with data on each node, and Budgets the nodes whose drain is blocked.
	Claims  map[string][]string
	Budgets map[string]bool
	// Losses has what the pods of each node would lose with it.
	Losses map[string]kube.Losses
	// FloodedConsoles rotates what nodes print as they boot out of their logs.
	FloodedConsoles bool
	// DNS has the pods of cluster DNS. It does not answer if the first is stuck.
	DNS []kube.DNSReplica
	// Contexts has the engines that Reach finds. They share the World's objects, and differ in their Info.
	Contexts map[string]engine.Info
	// Programs has the commands that a test declares, by name. kjoin's own are known already.
	Programs map[string]Program

	t          testing.TB
	mu         sync.Mutex
	serial     int
	containers []*container
	networks   []*network
	volumes    map[string]engine.Volume
	images     map[string]engine.Image
	clusters   map[string]*cluster
	// volumeFiles has the files of each snapshot's volume, and savedClusters the etcd that such files name.
	volumeFiles   map[string]map[string][]byte
	savedClusters map[string]*cluster
	metadata      []byte
	diagnoses     map[string]string
	calls         []*Call
	events        []event.Event
	intercept     func(context.Context, Call) error
}

var _ backend.Engine = (*World)(nil)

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

// New returns an empty World, and keeps the test away from the user's files and programs.
func New(t testing.TB) *World {
	home := t.TempDir()
	w := &World{
		t: t, Kubeconfig: filepath.Join(home, "kubeconfig"), LogDir: filepath.Join(home, "logs"),
		Claims: map[string][]string{}, Budgets: map[string]bool{}, diagnoses: map[string]string{}, Programs: map[string]Program{},
		volumes: map[string]engine.Volume{}, images: map[string]engine.Image{}, clusters: map[string]*cluster{},
		networks: []*network{{Network: engine.Network{ID: "default-bridge", Name: "bridge"}}},
		Registry: map[string]engine.Image{}, volumeFiles: map[string]map[string][]byte{}, savedClusters: map[string]*cluster{},
	}
	for _, ref := range []string{"kindest/node:" + config.DefaultKubernetesVersion, "haproxy:3.0-alpine", "registry:3", strings.Split(kwok.Image, "@")[0]} {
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
		Engine: w, Events: w.sink, Dial: w.dial, DialEtcd: w.dialEtcd, NewKey: newKey,
		Conventions: backend.OwnConventions(),
		Images:      nodeimage.Builder{Engine: w, Architecture: "amd64", Source: nodeimage.Registry, Events: w.sink},
		Host: engine.Info{
			Host: "unix:///fake.sock", Version: "28.0.0", APIVersion: "1.48", OSType: "linux", Architecture: "amd64",
			CPUs: 4, Memory: 16 << 30, Limits: true, Driver: "overlay2",
		},
	}
	return w
}

// Info implements backend.Engine.
func (w *World) Info(context.Context) (engine.Info, error) { return w.Backend.Host, nil }

// Close implements backend.Engine.
func (w *World) Close() error { return nil }

func (w *World) newID() string {
	w.serial++
	return fmt.Sprintf("%012x", w.serial)
}
