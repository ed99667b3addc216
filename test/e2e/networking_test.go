//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kjoin/kjoin/test/internal/harness"
)

// networked is a dual-stack cluster with pods that listen. server and near are on the worker,
// and far is on the control plane.
type networked struct {
	*harness.Cluster
	server, near, far *corev1.Pod
	// plain is a container on the cluster's network.
	plain harness.Asker
	ipvs  bool
}

var protocols = []string{"tcp", "udp"}

func at(host string, port int) string { return net.JoinHostPort(host, fmt.Sprint(port)) }

func reaches(from harness.Asker, network, address string, pod *corev1.Pod) func() error {
	return func() error { return from.Reaches(network, address, pod) }
}

func dropped(from harness.Asker, network, address string) func() error {
	return func() error { return from.IsDropped(network, address) }
}

// TestNetworking has ports, LoadBalancer Services and NetworkPolicy share one cluster.
// test/slow has restarts, new nodes and lost ones. KJOIN_TEST_PROXY_MODE sets kube-proxy's mode.
func TestNetworking(t *testing.T) {
	inLane(t)
	cli := harness.NewCLI(t)
	mode := cmp.Or(os.Getenv("KJOIN_TEST_PROXY_MODE"), "iptables")
	file := clusterFile(t, cli, "networking: {ipFamily: dual, kubeProxyMode: "+mode+"}")
	c := &networked{Cluster: cli.Create(t, "net", "--workers", "1", "-p", "30080", "--config", file), ipvs: mode == "ipvs"}
	c.server, c.near, c.far = c.Listen(t, "worker"), c.Listen(t, "worker"), c.Listen(t, "control-plane")
	c.plain = harness.AskFromContainer(harness.Container(t, c.Describe(t).Network, "sleep"))
	c.Expose(t, "web", c.server, corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer})
	c.Expose(t, "far", c.far, corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer})

	t.Run("nothing runs until it is used", func(t *testing.T) {
		harness.Equal(t, "rules and evaluators", c.OnNode(t, "worker", "{ iptables-save; ps -eo comm; } | grep -E 'NFQUEUE|kube-network-po|kindnetd' || true"), "")
	})
	t.Run("ports", c.checkPorts)
	t.Run("no app sees a port's checks", c.checkUnseenProbes)
	t.Run("load balancers", c.checkLoadBalancers)
	t.Run("an address serves only its Service", c.checkAddressIsShut)
	t.Run("policies", c.checkPolicies)
	t.Run("overload", c.checkOverload)
	t.Run("a new node", c.checkNewNode)

	cli.Run(t, "delete", "cluster", "--name", c.Name())
	harness.AssertGone(t, c.Name(), cli.Kubeconfig)
}
