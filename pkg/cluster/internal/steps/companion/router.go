package companion

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// router is on the network of each peer too, since Docker routes nothing between networks. The nodes send it the
// traffic for the peers, which it hands to their routers. It passes theirs on to a pod's node, or for a Service to any node
// that answers. It is also a forwarder to the API, whose name it has on the peers' networks.
func router(record *state.Record) []Companion {
	if len(record.Peers) == 0 {
		return nil
	}
	var networks []engine.Endpoint
	for _, peer := range record.Peers {
		isOn := func(endpoint engine.Endpoint) bool { return endpoint.Network == peer.Network }
		if peer.Network != record.Network.Name && peer.Network != record.Network.Second && !slices.ContainsFunc(networks, isOn) {
			networks = append(networks, engine.Endpoint{Network: peer.Network, Aliases: []string{record.Endpoint()}})
		}
	}
	return []Companion{{
		Name: record.NameOf(state.Router), Title: "router", Networks: networks,
		Need: Replaceable, Loss: "it is cut off from the clusters that it is connected to",
		Describe: func(engine.Info) (engine.Spec, []node.File, error) { return describeRouter(record) },
		Check: func(ctx context.Context, self state.Container) error {
			return self.Run(ctx, node.Command{Args: []string{nodefs.ForwardPort, "sync"}})
		},
	}}
}

// routerPort is what the router forwards.
func routerPort(record *state.Record) state.Port {
	address := record.Ranges.ServiceSubnets[0].Addr().Next()
	return state.Port{
		HostAddress: netip.IPv4Unspecified(), Protocol: config.TCP, Port: network.APIPort,
		Service: &state.PortService{Namespace: "default", Name: "kubernetes", Address: address, TargetPort: 443},
	}
}

func describeRouter(record *state.Record) (engine.Spec, []node.File, error) {
	spec, files, err := describeForwarder(record, routerPort(record))
	if err != nil {
		return spec, nil, err
	}
	layout := network.Of(record)
	routes, rules := layout.Routes(-1), "-A PREROUTING -m addrtype ! --dst-type LOCAL -j RETURN\n"
	for _, peer := range record.Peers {
		for _, each := range peer.Ranges {
			// The two halves are more specific than the link's own route, so requests to the peer's network pass its router too.
			// That router would otherwise see only the replies, and masquerade them as new connections.
			for _, half := range network.Halves(each) {
				routes = fmt.Appendf(routes, "route replace %s via %s\n", half, peer.Router)
			}
			// Traffic from nodes is masqueraded, since Docker 28 drops replies to a container's address on another network.
			rules += fmt.Sprintf("-A POSTROUTING -s %s -d %s -j MASQUERADE\n", layout.Blocks[0].Subnet, each)
		}
	}
	spec.Ports, spec.Endpoint.Addresses = nil, layout.Router()
	spec.Env = append(spec.Env, "KJOIN_FIRST_RULES="+rules)
	spec.Labels = map[string]string{labelSettings: fmt.Sprintf("%.8x", sha256.Sum256(append(routes, rules...)))}
	// A request and its answer arrive on different links.
	for _, setting := range []string{"all.rp_filter", "default.rp_filter", "default.send_redirects"} {
		spec.Sysctls["net.ipv4.conf."+setting] = "0"
	}
	files[slices.IndexFunc(files, func(file node.File) bool { return file.Path == nodefs.Routes })].Data = routes
	return spec, files, nil
}
