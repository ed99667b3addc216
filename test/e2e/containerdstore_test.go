//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kjoin/kjoin/pkg/cluster"
	"github.com/kjoin/kjoin/test/internal/harness"
)

// TestContainerdImageStore takes a cluster from create to delete on a new engine
// with the containerd image store, which is the default from Docker 29.
func TestContainerdImageStore(t *testing.T) {
	// This variable names the base in the run that happens on the new engine.
	const baseVariable = "KJOIN_TEST_BASE"
	if base := os.Getenv(baseVariable); base != "" {
		checkContainerdStore(t, base)
		return
	}
	inLane(t)
	engine, cli := harness.NewExtraEngine(t, "containerd"), harness.NewCLI(t)
	base := strings.TrimSpace(cli.Run(t, "build", "node-image").Stdout)
	engine.CopyImages(t, append(localRegistryImages(t, cli), base)...)
	// The namespace has no uplink, so Go must have the probe's modules beforehand.
	harness.ProbeImage(t)
	engine.Rerun(t, baseVariable+"="+base)
}

// localRegistryImages returns the images that --registry may run.
func localRegistryImages(t *testing.T, cli harness.CLI) []string {
	t.Helper()
	list := func() []string {
		return imageNames(t, "reference=kjoin.invalid/registry", "reference=registry:3")
	}
	if len(list()) == 0 {
		// Only a create makes that image.
		cli.Create(t, "registry", "--registry", "--wait", "0").Kjoin(t, "delete", "cluster")
	}
	return list()
}

// imageNames returns the names of the engine's images that pass some of Docker's filters.
func imageNames(t *testing.T, filters ...string) []string {
	t.Helper()
	args := []string{"image", "ls", "--format", "{{.Repository}}:{{.Tag}}"}
	for _, filter := range filters {
		args = append(args, "--filter", filter)
	}
	return slices.DeleteFunc(strings.Fields(harness.Docker(t, args...)), func(name string) bool { return strings.Contains(name, "<none>") })
}

// imageIDs returns the ID of each image in the engine, named or not.
func imageIDs(t *testing.T) []string {
	t.Helper()
	ids := strings.Fields(harness.Docker(t, "image", "ls", "--all", "--quiet", "--no-trunc"))
	slices.Sort(ids)
	return slices.Compact(ids)
}

// readEdition runs a pod of an image from buildApp, which the node must hold, and returns its edition.
func readEdition(t *testing.T, c *harness.Cluster, node, image string) string {
	t.Helper()
	return c.Run(t, harness.Pod{Node: node, Script: "read /edition", Edit: func(pod *corev1.Pod) { pod.Spec.Containers[0].Image = image }})
}

func checkContainerdStore(t *testing.T, base string) {
	if status := harness.Docker(t, "info", "--format", "{{.DriverStatus}}"); !strings.Contains(status, "io.containerd.snapshotter.v1") {
		t.Fatalf("the engine does not use the containerd image store: %s", status)
	}
	cli, before := harness.NewCLI(t), imageIDs(t)
	c := cli.Create(t, "store", "--image", base, "--registry")
	harness.Equal(t, "the engine's images after a create", imageIDs(t), before)
	c.AssertNodes(t, "control-plane")

	app := harness.Name("app") + ":v1"
	pushed := fmt.Sprintf("localhost:%d/app:v1", c.Describe(t).Registry.HostPort)
	buildApp(t, app, "loaded")
	harness.Stage(t, "load", func(t *testing.T) {
		c.Kjoin(t, "load", "docker-image", app)
		harness.Equal(t, "the loaded image", readEdition(t, c, "control-plane", app), "loaded")
	})
	harness.Stage(t, "push and run", func(t *testing.T) {
		harness.Docker(t, "push", tagged(t, harness.ProbeImage(t), pushed))
		harness.Equal(t, "output", c.Run(t, harness.Pod{Script: "echo pushed", Edit: pulled(pushed)}), "pushed")
	})
	witness := newWitness(t, c, "control-plane")
	harness.Stage(t, "add node", func(t *testing.T) {
		c.Kjoin(t, "add", "node")
		c.AssertNodes(t, "control-plane", "worker")
		harness.Equal(t, "the loaded image on the new node", readEdition(t, c, "worker", app), "loaded")
	})
	harness.Stage(t, "stop and start", func(t *testing.T) {
		c.Kjoin(t, "stop", "cluster")
		assertState(t, c, cluster.Stopped)
		c.Kjoin(t, "start", "cluster")
		c.AssertNodes(t, "control-plane", "worker")
		witness.check(t)
		harness.Contains(t, c.OnNode(t, "worker", "crictl pull "+pushed), "sha256:")
	})
	c.Kjoin(t, "delete", "cluster")
	harness.AssertGone(t, c.Name(), cli.Kubeconfig)
}
