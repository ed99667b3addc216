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

// baseVariable names the base in the run that happens on a further engine.
const baseVariable = "KJOIN_TEST_BASE"

// TestFurtherEngines has three scenarios share two new engines, since it takes long to give an engine the base.
// The first engine has the containerd image store, which is the default from Docker 29.
func TestFurtherEngines(t *testing.T) {
	base := os.Getenv(baseVariable)
	if base == "" {
		rerunOn(t, func() harness.ExtraEngine { return harness.NewSwarm(t, "containerd", "overlay2") })
		return
	}
	t.Run("the containerd image store", func(t *testing.T) {
		harness.Contains(t, harness.Docker(t, "info", "--format", "{{.DriverStatus}}"), "io.containerd.snapshotter.v1")
		checkFromCreateToDelete(t, base, true)
	})
	t.Run("two engines", func(t *testing.T) { checkTwoEngines(t, base) })
	t.Run("prune", func(t *testing.T) {
		cli, mine := harness.NewCLI(t).WithOwnCache(t), harness.Name("mine")+":v1"
		harness.Docker(t, "tag", harness.RandomImage(t, 1<<20), mine)
		cli.AssertPruneTakesAll(t, base)
		harness.Docker(t, "image", "inspect", mine)
	})
}

func TestOnPodman(t *testing.T) {
	base := os.Getenv(baseVariable)
	if base == "" {
		rerunOn(t, func() harness.ExtraEngine { return harness.NewPodman(t) })
		return
	}
	harness.Contains(t, harness.NewCLI(t).Run(t, "doctor").Stdout, "Podman 5.")
	// A second node would cost half a minute here. `make test-podman` adds nodes.
	checkFromCreateToDelete(t, base, false)
}

// rerunOn runs the scenario again on a new engine that has the base and the companions' images.
func rerunOn(t *testing.T, start func() harness.ExtraEngine) {
	harness.NeedExtraEngines(t)
	var images harness.SavedImages
	inLaneOnOwnEngine(t, func() {
		images = harness.SaveImages(t)
		// The engine's namespace has no uplink, so Go must have the probe's modules beforehand.
		harness.ProbeImage(t)
	})
	engine := start()
	engine.Load(t, images.Archive)
	engine.Rerun(t, baseVariable+"="+images.Base)
}

// checkTwoEngines needs the contexts one and two.
func checkTwoEngines(t *testing.T, base string) {
	cli := harness.NewCLI(t).WithOwnCache(t)
	c := cli.Create(t, "spread", "--image", base, "--engines", "one,two", "--config", cli.InClear(t))
	// running lists the engine's containers by name.
	running := func(t *testing.T, engine string) []string {
		names := harness.Docker(t, "--context", engine, "ps", "--format", "{{.Names}}", "--filter", "name=^"+c.Node(""))
		return slices.Sorted(strings.FieldsSeq(names))
	}
	harness.Stage(t, "add a node on the other engine", func(t *testing.T) {
		c.Kjoin(t, "add", "node", "--engine", "two")
		c.AssertNodes(t, "control-plane", "worker")
		harness.Equal(t, "its zone", c.NodeObject(t, "worker").Labels[corev1.LabelTopologyZone], "two")
		harness.Equal(t, "what runs on two", running(t, "two"), []string{c.Node("restarter-two"), c.Node("worker")})
	})
	server := c.Listen(t, "worker")
	c.Expose(t, "web", server, corev1.ServiceSpec{Type: corev1.ServiceTypeNodePort})
	published := strings.TrimSpace(c.Kjoin(t, "add", "port", "80", "--service", "web").Stdout)
	fromHost := func() error { return harness.Asker(harness.AskFromHost).Reaches("tcp", published, server) }
	harness.Soon(t, "a port of one leads to a pod on two", fromHost)

	harness.Stage(t, "stop, prune and start", func(t *testing.T) {
		onOne, onTwo := running(t, "one"), running(t, "two")
		harness.Contains(t, strings.Join(onOne, " "), c.Node("control-plane"), c.Node("restarter-one"))
		c.Kjoin(t, "stop", "cluster")
		assertState(t, c, cluster.Stopped)
		harness.Equal(t, "what runs", slices.Concat(running(t, "one"), running(t, "two")), nil)
		harness.Equal(t, "what is pruned of the shared layers", cli.DiskSizes(t, "prune")["shared cache"], 0)
		harness.Docker(t, "image", "inspect", base)
		c.Kjoin(t, "start", "cluster")
		c.AssertNodes(t, "control-plane", "worker")
		harness.Equal(t, "what runs on one", running(t, "one"), onOne)
		harness.Equal(t, "what runs on two", running(t, "two"), onTwo)
		harness.Soon(t, "the port after a start", fromHost)
	})
	c.Kjoin(t, "delete", "cluster")
	harness.AssertGoneFromSwarm(t, c.Name(), "one", "two")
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

// checkFromCreateToDelete takes a cluster with a local registry through the commands that depend on the engine.
func checkFromCreateToDelete(t *testing.T, base string, addNode bool) {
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
		harness.Push(t, tagged(t, harness.ProbeImage(t), pushed))
		harness.Equal(t, "output", c.Run(t, harness.Pod{Script: "echo pushed", Edit: pulled(pushed)}), "pushed")
	})
	witness := newWitness(t, c, "control-plane")
	nodes := []string{"control-plane"}
	if addNode {
		nodes = append(nodes, "worker")
		harness.Stage(t, "add node", func(t *testing.T) {
			c.Kjoin(t, "add", "node")
			c.AssertNodes(t, nodes...)
			harness.Equal(t, "the loaded image on the new node", readEdition(t, c, "worker", app), "loaded")
		})
	}
	harness.Stage(t, "stop and start", func(t *testing.T) {
		c.Kjoin(t, "stop", "cluster")
		assertState(t, c, cluster.Stopped)
		c.Kjoin(t, "start", "cluster")
		c.AssertNodes(t, nodes...)
		witness.check(t)
		harness.Contains(t, c.OnNode(t, nodes[len(nodes)-1], "crictl pull "+pushed), "sha256:")
	})
	c.Kjoin(t, "delete", "cluster")
	harness.AssertGone(t, c.Name(), cli.Kubeconfig)
}
