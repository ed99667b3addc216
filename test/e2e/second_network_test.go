//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/kjoin/kjoin/test/internal/harness"
)

// TestKindsNetworkWithoutASubnet uses a network like the one that kind makes. Docker
// before 29.1 allows no fixed address on it, so it is the nodes' second.
func TestKindsNetworkWithoutASubnet(t *testing.T) {
	inLane(t)
	network := scratchNetwork(t)
	harness.Docker(t, "network", "create", "--ipv6", "--subnet", "fc00:c111::/64", network)
	kind := harness.NewCLI(t).LinkedAsKind(t)
	kind.Env = []string{"KIND_EXPERIMENTAL_DOCKER_NETWORK=" + network}
	c := kind.Create(t, "second")
	networksOf := func(node string) []string {
		const format = "{{range $name, $_ := .NetworkSettings.Networks}}{{$name}} {{end}}"
		return strings.Fields(harness.Docker(t, "inspect", "--format", format, c.Node(node)))
	}
	// assertOnIt has a plain container and the nodes reach each other by name.
	assertOnIt := func(t *testing.T) {
		plain := harness.Container(t, network, "serve 80")
		harness.Contains(t, harness.Docker(t, "exec", plain, "/probe", "resolve", c.Node("api")), ".")
		for _, node := range []string{"control-plane", "worker"} {
			harness.Equal(t, "what "+node+" reaches",
				c.OnNode(t, node, "curl -sS --retry 5 --retry-connrefused http://"+plain), plain)
			harness.Contains(t, harness.Docker(t, "exec", plain, "/probe", "resolve", c.Node(node)), ".")
		}
		c.AssertNodes(t, "control-plane", "worker")
	}

	harness.Stage(t, "add a node", func(t *testing.T) {
		c.Kjoin(t, "add", "node")
		assertOnIt(t)
		plain := harness.Container(t, network, "serve 80")
		harness.Equal(t, "what a pod reaches",
			c.Run(t, harness.Pod{Node: "worker", Script: "retry fetch http://" + plain}), plain)
	})
	harness.Stage(t, "disconnect and reconnect", func(t *testing.T) {
		c.Kjoin(t, "disconnect", "node", "worker")
		harness.Equal(t, "the worker's networks", len(networksOf("worker")), 0)
		c.Kjoin(t, "reconnect", "node", "worker")
		assertOnIt(t)
	})
	harness.Stage(t, "stop, lose the network, and start", func(t *testing.T) {
		c.Kjoin(t, "stop", "cluster")
		harness.Docker(t, "network", "rm", network)
		c.Kjoin(t, "start", "cluster")
		assertOnIt(t)
	})
	harness.Stage(t, "restore", func(t *testing.T) {
		t.Cleanup(func() { kind.Run(t, "delete", "snapshot", c.Name()) })
		c.Kjoin(t, "create", "snapshot", c.Name())
		kind.Run(t, "restore", "snapshot", c.Name())
		assertOnIt(t)
	})
}
