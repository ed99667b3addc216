//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster"
	"github.com/kjoin/kjoin/test/internal/harness"
)

// TestRelease972897c checks that a cluster and a node image made by that release keep working.
func TestRelease972897c(t *testing.T) {
	inLongLane(t)
	cli := harness.NewCLI(t)
	release := cli.AsRelease(t, "972897c")
	// Given a base, the release only adds its layer. Left to itself, it would build
	// a base of its own and move the default node image's name to the result.
	base := strings.TrimSpace(cli.Run(t, "build", "node-image").Stdout)
	baseID := harness.Docker(t, "image", "inspect", "--format", "{{.Id}}", base)
	removeReleaseImages(t)

	name, app := cli.Reserve(t, "release"), harness.Name("app")+":v1"
	release.Run(t, "create", "cluster", "--name", name, "--image", base, "--workers", "2")
	c := cli.Open(t, name)
	buildApp(t, app, "loaded by the release")
	release.Run(t, "load", "docker-image", app, "--name", name)
	nodeImage := harness.Docker(t, "inspect", "--format", "{{.Config.Image}}", c.Node("control-plane"))
	harness.Equal(t, "the image named "+base, harness.Docker(t, "image", "inspect", "--format", "{{.Id}}", base), baseID)
	harness.Equal(t, "the cluster's format", harness.Docker(t, "inspect", "--format", `{{index .Config.Labels "io.kjoin.format"}}`, c.Node("control-plane")), "1")

	t.Run("its cluster", func(t *testing.T) { checkReleaseCluster(t, c, app) })
	t.Run("its node image", func(t *testing.T) { checkReleaseImage(t, nodeImage) })
}

// removeReleaseImages removes, after the test, the new images that have the
// release's layer, and any shared store that was made for them.
func removeReleaseImages(t *testing.T) {
	t.Helper()
	const layered = "label=io.kjoin.image.layer"
	before := imageNames(t, layered)
	t.Cleanup(func() {
		for _, image := range imageNames(t, layered) {
			if slices.Contains(before, image) {
				continue
			}
			id := harness.Docker(t, "image", "inspect", "--format", "{{.Id}}", image)
			stores := harness.Docker(t, "volume", "ls", "--quiet", "--filter", "label=io.kjoin.store="+id)
			for store := range strings.FieldsSeq(stores) {
				harness.Docker(t, "volume", "rm", store)
			}
			harness.Docker(t, "image", "rm", image)
		}
	})
}

// checkReleaseCluster needs a control plane and two workers that hold the image app. It deletes the cluster.
func checkReleaseCluster(t *testing.T, c *harness.Cluster, app string) {
	witness := newWitness(t, c, "worker")
	checkData := func(t *testing.T, node string) {
		t.Helper()
		witness.check(t)
		harness.Equal(t, "the loaded image on "+node, readEdition(t, c, node, app), "loaded by the release")
	}
	harness.Stage(t, "stop and start", func(t *testing.T) {
		saver := newSaver(t, c, "worker", "/var")
		c.Kjoin(t, "stop", "cluster")
		assertState(t, c, cluster.Stopped)
		c.Kjoin(t, "start", "cluster")
		c.AssertNodes(t, "control-plane", "worker", "worker2")
		checkData(t, "worker")
		saver.check(t, gracefulEnd)
	})
	harness.Stage(t, "grow", func(t *testing.T) {
		c.Kjoin(t, "add", "node")
		c.Kjoin(t, "add", "node", "--role", "control-plane")
		c.AssertNodes(t, "control-plane", "control-plane2", "worker", "worker2", "worker3")
		harness.Equal(t, "etcd's members", etcdVoters(t, c, "control-plane2"), []string{"control-plane", "control-plane2"})
		checkData(t, "worker3")
	})
	harness.Stage(t, "shrink", func(t *testing.T) {
		c.Kjoin(t, "delete", "node", "worker2")
		c.Kjoin(t, "delete", "node", "control-plane2")
		c.AssertNodes(t, "control-plane", "worker", "worker3")
		harness.Equal(t, "etcd's members", etcdVoters(t, c, "control-plane"), []string{"control-plane"})
		checkData(t, "control-plane")
	})
	harness.Stage(t, "export kubeconfig", func(t *testing.T) {
		harness.Check(t, os.Remove(c.CLI.Kubeconfig))
		c.Kjoin(t, "export", "kubeconfig")
		c.AssertNodes(t, "control-plane", "worker", "worker3")
	})
	harness.Stage(t, "export logs", func(t *testing.T) {
		dir := t.TempDir()
		c.Kjoin(t, "export", "logs", dir)
		assertLogged(t, dir, map[string]string{
			"cluster.json":                    c.Name(),
			"*-control-plane/kubeadm.log":     "[certs]",
			"*-control-plane/api/objects.txt": "deployment.apps/coredns",
			"*-worker3/kubelet.log":           "Successfully registered node",
		})
		missed, _ := filepath.Glob(filepath.Join(dir, "*", "errors.txt"))
		harness.Equal(t, "lists of what could not be read", missed, nil)
		assertLogsClean(t, dir)
	})
	c.Kjoin(t, "delete", "cluster")
	harness.AssertGone(t, c.Name(), c.CLI.Kubeconfig)
}

// checkReleaseImage runs a control plane on the release's node image, and a worker on an image built from it.
func checkReleaseImage(t *testing.T, image string) {
	cli, derived := harness.NewCLI(t), "kjoin.invalid/"+harness.Name("derived")+":v1"
	cli.WriteFile(t, "marker", derived)
	cli.WriteFile(t, "Dockerfile", "FROM "+image+"\nCOPY marker /etc/marker\n")
	// It inherits the release's labels, so removeReleaseImages finds it.
	harness.Docker(t, "build", "--network", "none", "--tag", derived, cli.Dir)

	const nodes = `kind: Cluster
apiVersion: kjoin/v1alpha1
nodes:
- {role: control-plane, image: %q}
- {role: worker, image: %q}
`
	c := cli.Create(t, "image", "--config", cli.WriteFile(t, "cluster.yaml", fmt.Sprintf(nodes, image, derived)))
	c.AssertNodes(t, "control-plane", "worker")
	harness.Equal(t, "the derived image's file", c.OnNode(t, "worker", "cat /etc/marker"), derived)
	c.AssertDNS(t, "control-plane")
	c.AssertDNS(t, "worker")
}
