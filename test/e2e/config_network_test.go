//go:build e2e

package e2e

import (
	"errors"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kjoin/kjoin/test/internal/harness"
)

// atOnce runs kjoin once for each list of arguments, all at the same time.
func atOnce(t *testing.T, cli harness.CLI, commands ...[]string) []harness.Result {
	results := make([]harness.Result, len(commands))
	var running sync.WaitGroup
	for i, args := range commands {
		running.Go(func() { results[i] = cli.Try(t, args...) })
	}
	running.Wait()
	return results
}

func mustSucceed(t *testing.T, results ...harness.Result) {
	t.Helper()
	for _, result := range results {
		if result.Code != 0 {
			t.Fatalf("exit %d:\n%s", result.Code, result.Stderr)
		}
	}
}

// scratchNetwork returns a name, and removes the network of that name after the test.
func scratchNetwork(t *testing.T) string {
	name := harness.Name("network")
	t.Cleanup(func() { harness.TryDocker("network", "rm", name) })
	return name
}

func TestConfigIPv6OnAGivenSubnet(t *testing.T) {
	inLane(t)
	const ipv4, ipv6 = "10.199.77.0/24", "fd6b:77:77::/64"
	cli := harness.NewCLI(t)
	c := cli.Create(t, "six", "--config", clusterFile(t, cli, "networking: {ipFamily: ipv6}"), "--subnet", ipv4+","+ipv6)
	harness.Equal(t, "subnets", subnetsOf(t, c.Describe(t).Network), []string{ipv4, ipv6})
	harness.Equal(t, "where the API is published", c.Describe(t).API.HostAddress, "::1")
	if address := c.NodeObject(t, "control-plane").Status.Addresses[0].Address; !netip.MustParsePrefix(ipv6).Contains(netip.MustParseAddr(address)) {
		t.Errorf("the node's address %s is not in %s", address, ipv6)
	}
	server := c.Launch(t, harness.Pod{Script: "serve 80"})
	harness.Contains(t, server.Status.PodIP, "fd00:10:244:")
	output := c.Run(t, harness.Pod{Script: "resolve kubernetes.default; retry fetch http://[" + server.Status.PodIP + "]"})
	harness.Equal(t, "what a pod reaches", output, "fd00:10:96::1\n"+server.Name)
}

func subnetsOf(t *testing.T, network string) []string {
	t.Helper()
	return slices.Sorted(strings.FieldsSeq(harness.Docker(t, "network", "inspect", "--format", "{{range .IPAM.Config}}{{.Subnet}} {{end}}", network)))
}

// TestConfigPartialClustersShareANetwork has two clusters race to make one network.
func TestConfigPartialClustersShareANetwork(t *testing.T) {
	inLane(t)
	cli, network := harness.NewCLI(t), scratchNetwork(t)
	noCNI, noProxy := cli.Reserve(t, "nocni"), cli.Reserve(t, "noproxy")
	results := atOnce(t, cli,
		[]string{"create", "cluster", "--name", noCNI, "--network", network, "--config", clusterFile(t, cli, "networking: {disableDefaultCNI: true}")},
		[]string{"create", "cluster", "--name", noProxy, "--network", network, "--config", clusterFile(t, cli, "networking: {kubeProxyMode: none}")})
	mustSucceed(t, results...)
	bare, proxyless := cli.Open(t, noCNI), cli.Open(t, noProxy)

	t.Run("shared network", func(t *testing.T) {
		harness.Equal(t, "networks", []string{bare.Describe(t).Network, proxyless.Describe(t).Network}, []string{network, network})
		harness.Equal(t, "the other cluster's API", bare.OnNode(t, "control-plane", "curl -sSk https://"+proxyless.Node("api")+":6443/livez"), "ok")
	})
	t.Run("no kube-proxy", func(t *testing.T) {
		harness.Contains(t, results[1].Stderr, "not waiting for DNS: there is no kube-proxy")
		proxyless.AssertNodes(t, "control-plane")
		sets, err := proxyless.Client(t).AppsV1().DaemonSets("").List(t.Context(), metav1.ListOptions{})
		harness.Check(t, err)
		harness.Equal(t, "DaemonSets", len(sets.Items), 0)
		harness.Equal(t, "rules that would override another proxy's", proxyless.OnNode(t, "control-plane", `iptables-save | grep -E '10\.96\..* -j DNAT' || true`), "")
	})
	t.Run("no CNI", func(t *testing.T) {
		harness.Contains(t, results[0].Stderr, "the default CNI is disabled")
		node := bare.NodeObject(t, "control-plane")
		harness.Equal(t, "Ready", harness.IsReady(*node), false)
		harness.Equal(t, "what would be in a CNI's way",
			bare.OnNode(t, "control-plane", `ls /etc/cni/net.d; { ip route; iptables-save; } | grep -v KUBE- | grep -E '10\.(244|96)\.' || true`), "")
		harness.Eventually(t, harness.Patience, func() error {
			if bare.NodeObject(t, "control-plane").Spec.PodCIDR != "10.244.0.0/24" {
				return errors.New("the controller manager has not given the node its range")
			}
			return nil
		})
	})

	cli.Run(t, "delete", "cluster", "--name", noCNI)
	harness.AssertGone(t, noCNI, cli.Kubeconfig)
	proxyless.AssertNodes(t, "control-plane")
}

const externalCloud = `kubeadmConfigPatches:
- |
  kind: InitConfiguration
  nodeRegistration: {kubeletExtraArgs: {cloud-provider: external}}`

func TestConfigExternalCloudOnANetworkWithoutSubnet(t *testing.T) {
	inLane(t)
	cli, network := harness.NewCLI(t), scratchNetwork(t)
	harness.Docker(t, "network", "create", network)
	name := cli.Reserve(t, "cloud")
	result := cli.Run(t, "create", "cluster", "--name", name, "--network", network, "--config", clusterFile(t, cli, externalCloud))
	c := cli.Open(t, name)
	const taint = "node.cloudprovider.kubernetes.io/uninitialized"
	harness.Contains(t, result.Stderr, "not waiting for DNS", taint)
	if taints := c.NodeObject(t, "control-plane").Spec.Taints; !slices.ContainsFunc(taints, func(each corev1.Taint) bool { return each.Key == taint }) {
		t.Errorf("the node does not wait for a cloud provider: %v", taints)
	}
	// An engine may allow fixed addresses on any network.
	if c.Describe(t).Network != network {
		harness.Contains(t, result.Stderr, "the network "+network, "as their second network")
		harness.Equal(t, "network", c.Describe(t).Network, "kjoin-"+name)
	}
}
