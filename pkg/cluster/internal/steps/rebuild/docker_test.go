//go:build e2e

package rebuild_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster"
	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/node"
)

// TestARealNodeGetsANewMount is here because no command replaces a single node.
func TestARealNodeGetsANewMount(t *testing.T) {
	const name = "kjoin-test-replace"
	ctx := t.Context()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	provider, err := cluster.Connect(ctx, cluster.Options{})
	must(err)
	defer provider.Close()
	cfg := &config.Cluster{
		Name: name, SharedStorage: true, Nodes: []config.Node{{Role: config.ControlPlane}, {Role: config.Worker}},
	}
	c, err := provider.Create(ctx, cfg, cluster.CreateOptions{NoKubeconfig: true, LogDir: t.TempDir()})
	must(err)
	defer func() {
		_, err := provider.Delete(context.WithoutCancel(ctx), name, cluster.DeleteOptions{NoKubeconfig: true})
		must(err)
	}()
	on := func(name, script string) string {
		t.Helper()
		n, err := c.Node(ctx, name)
		must(err)
		output, err := node.Output(ctx, n, "bash", "-ec", script)
		must(err)
		return strings.TrimSpace(string(output))
	}
	const (
		object = "kubectl get node " + name + "-worker -o jsonpath='{.metadata.uid} {.status.addresses} {.spec}'"
		state  = "cat /{etc,var/lib,tmp}/mark /etc/machine-id; ls /etc/motd 2>&1 || true; crictl images -q | sort"
		server = "pgrep -x kube-apiserver"
	)
	on("worker", "echo kept | tee /{etc,var/lib,tmp}/mark; rm -f /etc/motd")
	observe := func() string { return on("control-plane", object+"; "+server) + on("worker", state) }
	before := observe()

	docker, err := engine.Open(ctx, "")
	must(err)
	defer docker.Close()
	b := backend.Backend{Engine: backend.Connection{Client: docker}, Dial: kube.Dial}
	b.Host, err = docker.Info(ctx)
	must(err)
	b.Images = nodeimage.Builder{Engine: b.Engine, Architecture: b.Host.Architecture, Source: nodeimage.Packages}
	folder := t.TempDir()
	must(os.WriteFile(filepath.Join(folder, "file"), []byte("mounted"), 0o644))
	mounts := []config.Mount{{HostPath: folder, ContainerPath: "/data"}}
	must(replaceWorker(ctx, b, name, config.Node{Role: config.Worker, ExtraMounts: mounts}))

	if after := observe(); after != before {
		t.Errorf("the cluster had\n%s\nand has\n%s", before, after)
	}
	if got := on("worker", "cat /data/file"); got != "mounted" {
		t.Errorf("the new mount has %q", got)
	}
}
