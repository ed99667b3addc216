//go:build e2e

package e2e

import (
	"testing"

	"github.com/kjoin/kjoin/test/internal/harness"
)

// usersNetworks are two networks that the user has attached to a cluster's containers.
type usersNetworks struct {
	cluster      *harness.Cluster
	gone, remade string
}

func attachNetworks(t *testing.T, c *harness.Cluster) usersNetworks {
	n := usersNetworks{cluster: c, gone: scratchNetwork(t), remade: scratchNetwork(t)}
	for _, network := range []string{n.gone, n.remade} {
		harness.Docker(t, "network", "create", "--internal", network)
		harness.Docker(t, "network", "connect", "--alias", network, network, c.Node("worker"))
	}
	harness.Docker(t, "network", "connect", n.gone, c.Node("registry"))
	return n
}

// lose removes both, and makes one again. Podman removes no network that a stopped container is on.
func (n usersNetworks) lose(t *testing.T) {
	if harness.OnPodman() {
		return
	}
	harness.Docker(t, "network", "rm", n.gone, n.remade)
	harness.Docker(t, "network", "create", "--internal", n.remade)
}

// check takes what the next start has printed.
func (n usersNetworks) check(t *testing.T, printed string) {
	c := n.cluster
	harness.Contains(t, c.OnNode(t, "worker", "getent hosts "+n.remade), n.remade)
	if !harness.OnPodman() {
		harness.Contains(t, printed, n.gone+" is gone, so "+c.Node("worker"), n.gone+" is gone, so "+c.Node("registry"))
	}
}
