package machine

import (
	"net/netip"
	"runtime"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
)

// HostName is the name by which pods and nodes reach the host.
const HostName = "host.docker.internal"

// hostAddresses returns what HostName must be made to resolve to. An engine in a
// desktop's virtual machine resolves it already, to the desktop. Several engines have no one host.
func hostAddresses(host engine.Info, placed state.Network) []netip.Addr {
	if placed.Overlay || host.IsDesktop() || runtime.GOOS != "linux" && host.RemoteHost() == "" {
		return nil
	}
	var gateways []netip.Addr
	for _, block := range placed.Blocks {
		gateways = append(gateways, block.Gateway)
	}
	return gateways
}

// HostEntries returns hostAddresses as the Hosts of an engine.Spec.
func HostEntries(host engine.Info, placed state.Network) (entries []string) {
	for _, address := range hostAddresses(host, placed) {
		entries = append(entries, HostName+":"+address.String())
	}
	return entries
}

// hasEarlyRules reports whether nodes have the rules that stand in for kube-proxy until it has synced.
func (f Factory) hasEarlyRules() bool {
	return f.KubeProxy && !f.Record.Config.Networking.DisableDefaultCNI
}

// variables are read by the node's scripts, and by commands run in it.
func (f Factory) variables(n Spec) []string {
	ranges := f.Record.Ranges
	variables := []string{
		// This tells systemd that it runs in a container.
		"container=docker",
		nodefs.EnvGateway + "=" + f.Record.Network.Blocks[0].Gateway.String(),
		nodefs.EnvDNSAddress + "=" + ranges.ClusterDNS.String(),
	}
	if f.hasEarlyRules() {
		tool := "ip6tables"
		if ranges.ServiceSubnets[0].Addr().Is4() {
			tool = "iptables"
		}
		variables = append(variables, nodefs.EnvAPIRule+"="+tool)
	}
	if search := f.Record.Config.Networking.DNSSearch; search != nil {
		variables = append(variables, nodefs.EnvDNSSearch+"="+strings.Join(*search, " "))
	}
	if n.IsControlPlane() {
		variables = append(variables, "KUBECONFIG="+f.Kubeconfig)
	}
	return slices.Concat(variables, f.serviceVariables(n), ProxyVariables(f.Record, n.Name))
}

// ProxyVariables give one of a cluster's containers the proxy that the cluster was created with.
func ProxyVariables(record *state.Record, container string) []string {
	proxy, ranges := record.Proxy, record.Ranges
	if proxy.HTTP == "" && proxy.HTTPS == "" {
		return nil
	}
	direct := slices.Concat(
		[]string{proxy.No, "localhost", "127.0.0.1", "::1", HostName, record.Endpoint(), record.NameOf(state.Registry), container},
		record.Config.NodeNames(), network.Strings(ranges.PodSubnets), network.Strings(ranges.ServiceSubnets),
		[]string{".svc", ".svc." + ranges.DNSDomain, "." + ranges.DNSDomain},
	)
	for _, block := range record.Network.Blocks {
		direct = append(direct, block.Subnet.String())
	}
	var variables []string
	for _, pair := range [][2]string{{"HTTP_PROXY", proxy.HTTP}, {"HTTPS_PROXY", proxy.HTTPS}, {"NO_PROXY", strings.TrimPrefix(strings.Join(direct, ","), ",")}} {
		if pair[1] != "" {
			variables = append(variables, pair[0]+"="+pair[1], strings.ToLower(pair[0])+"="+pair[1])
		}
	}
	return variables
}

// serviceVariables turn on a node's watches for NetworkPolicies and LoadBalancer Services.
func (f Factory) serviceVariables(n Spec) (variables []string) {
	layout := network.Of(f.Record)
	if f.Record.EnforcesNetworkPolicy() {
		var tools []string
		for _, subnet := range layout.PodSubnets {
			tool := "ip6tables"
			if subnet.Addr().Is4() {
				tool = "iptables"
			}
			tools = append(tools, tool)
		}
		variables = append(variables, nodefs.EnvNetworkPolicy+"="+strings.Join(tools, " "))
	}
	if f.Record.ServesLoadBalancers() {
		var nodes []string
		for slot := range n.Slot + 1 {
			nodes = append(nodes, layout.NodeIPs(slot)[0].String())
		}
		variables = append(variables,
			nodefs.EnvLoadBalancerPool+"="+strings.Join(network.Strings(layout.LoadBalancerPool()), " "),
			nodefs.EnvLoadBalancerNodes+"="+strings.Join(nodes, " "))
	}
	return variables
}
