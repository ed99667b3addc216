package actions

import (
	"net/netip"
	"runtime"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	layout "github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
)

// hostName is how pods and nodes reach the host.
const hostName = "host.docker.internal"

// hostAddresses returns what hostName must be made to resolve to. An engine in a
// desktop's virtual machine resolves it already, to the desktop.
func (e *Env) hostAddresses() []netip.Addr {
	if e.Host.System == "Docker Desktop" || runtime.GOOS != "linux" && backend.RemoteHost(e.Host.Host) == "" {
		return nil
	}
	var gateways []netip.Addr
	for _, block := range e.Record.Network.Blocks {
		gateways = append(gateways, block.Gateway)
	}
	return gateways
}

// standsInForProxy reports whether nodes have rules for the service range from boot.
func (e *Env) standsInForProxy() bool {
	networking := e.Record.Config.Networking
	return !networking.DisableDefaultCNI && !e.skips("addon/kube-proxy")
}

// variables are read by the node's scripts, and by commands run in it.
func (e *Env) variables(node *Node) []string {
	facts := e.Record.Facts
	variables := []string{
		// This tells systemd that it runs in a container.
		"container=docker",
		"KJOIN_GATEWAY=" + e.Record.Network.Blocks[0].Gateway.String(),
		"KJOIN_DNS_ADDRESS=" + facts.ClusterDNS.String(),
		"KJOIN_DNS_DOMAIN=" + facts.DNSDomain,
	}
	if e.standsInForProxy() {
		tool := "ip6tables"
		if facts.ServiceSubnets[0].Addr().Is4() {
			tool = "iptables"
		}
		variables = append(variables, "KJOIN_API_RULE="+tool)
	}
	if search := e.Record.Config.Networking.DNSSearch; search != nil {
		variables = append(variables, "KJOIN_DNS_SEARCH="+strings.Join(*search, " "))
	}
	if node.IsControlPlane() {
		variables = append(variables, "KUBECONFIG="+backend.AdminConf)
	}
	return append(variables, e.proxyVariables(node)...)
}

func (e *Env) proxyVariables(node *Node) []string {
	proxy, facts := e.Record.Proxy, e.Record.Facts
	if proxy.HTTP == "" && proxy.HTTPS == "" {
		return nil
	}
	direct := slices.Concat(
		[]string{proxy.No, "localhost", "127.0.0.1", "::1", hostName, e.Record.Endpoint(), e.Record.NameOf(state.Registry), node.Name},
		e.Record.Config.NodeNames(), layout.Strings(facts.PodSubnets), layout.Strings(facts.ServiceSubnets),
		[]string{".svc", ".svc." + facts.DNSDomain, "." + facts.DNSDomain},
	)
	for _, block := range e.Record.Network.Blocks {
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
