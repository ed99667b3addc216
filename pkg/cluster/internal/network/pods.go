package network

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"

	"github.com/kjoin/kjoin/pkg/internal/nodefs"
)

// The pod network needs no daemon: each node has a route to every slot from its
// first boot, whether or not a node is in that slot.

func (l Layout) nodeBits(subnet netip.Prefix) int {
	if subnet.Addr().Is4() {
		return l.NodeMaskIPv4
	}
	return l.NodeMaskIPv6
}

// PodSlots is how many nodes have both an address and a pod range.
func (l Layout) PodSlots() int {
	slots := l.Slots()
	for _, subnet := range l.PodSubnets {
		spare := l.nodeBits(subnet) - subnet.Bits()
		if spare < 0 {
			return 0
		}
		slots = min(slots, 1<<min(spare, 16))
	}
	return slots
}

// PodRanges returns a slot's pod ranges, the primary family first.
func (l Layout) PodRanges(slot int) []netip.Prefix {
	var ranges []netip.Prefix
	for _, subnet := range l.PodSubnets {
		bits := l.nodeBits(subnet)
		ranges = append(ranges, netip.PrefixFrom(add(subnet.Addr(), slot, subnet.Addr().BitLen()-bits), bits))
	}
	return ranges
}

// NodeIPs returns the addresses under which a slot's node is known to
// Kubernetes, the primary family first.
func (l Layout) NodeIPs(slot int) []netip.Addr {
	var addresses []netip.Addr
	for _, subnet := range l.ServiceSubnets {
		addresses = append(addresses, OfFamily(l.Node(slot), subnet.Addr()))
	}
	return addresses
}

// Routes returns a slot's routes, for `ip -batch`. With -1, it returns those to all slots.
func (l Layout) Routes(own int) []byte {
	var routes strings.Builder
	// Traffic for a pod that is not there must not take the default route out.
	for _, subnet := range l.PodSubnets {
		fmt.Fprintf(&routes, "route replace unreachable %s metric 4096\n", subnet)
	}
	for slot := range l.PodSlots() {
		for _, pods := range l.PodRanges(slot) {
			if slot != own {
				fmt.Fprintf(&routes, "route replace %s via %s\n", pods, OfFamily(l.Node(slot), pods.Addr()))
			}
		}
	}
	if own >= 0 {
		for _, each := range l.PeerRanges() {
			fmt.Fprintf(&routes, "route replace %s via %s\n", each, l.Router()[0])
		}
	}
	return []byte(routes.String())
}

// Rules returns a node's rules for one IP family, for iptables-restore. With a
// valid api, it also stands in for kube-proxy until that has started: a pod that
// calls a Service before then would hang for 30 s. So the API's Service address
// leads to api, and the others are refused.
func (l Layout) Rules(ipv4 bool, api netip.Addr) []byte {
	var nat, filter strings.Builder
	if ipv4 {
		nat.WriteString(l.peerRules())
	}
	for _, subnet := range l.PodSubnets {
		if subnet.Addr().Is4() == ipv4 {
			fmt.Fprintf(&nat, "-A POSTROUTING -s %s ! -d %s -j MASQUERADE\n", subnet, subnet)
		}
	}
	for i, subnet := range l.ServiceSubnets {
		if subnet.Addr().Is4() != ipv4 {
			continue
		}
		for _, chain := range []string{"FORWARD", "OUTPUT"} {
			// IPVS binds Service addresses locally, so those are exempt. ICMP is rate-limited, and a reset is not.
			match := fmt.Sprintf("-A %s -d %s ! -o lo", chain, subnet)
			fmt.Fprintf(&filter, "%s -p tcp -j REJECT --reject-with tcp-reset\n%s -j REJECT\n", match, match)
		}
		if i == 0 && api.IsValid() {
			service := subnet.Addr().Next()
			fmt.Fprintf(&nat, ":KJOIN-API -\n-A KJOIN-API -p tcp --dport 443 -j DNAT --to-destination %s\n", netip.AddrPortFrom(api, APIPort))
			fmt.Fprintf(&nat, "-A PREROUTING -d %s -j KJOIN-API\n-A OUTPUT -d %s -j KJOIN-API\n", service, service)
		}
	}
	if nat.Len()+filter.Len() == 0 {
		return nil
	}
	return fmt.Appendf(nil, "*nat\n%sCOMMIT\n*filter\n%sCOMMIT\n", nat.String(), filter.String())
}

// CNI returns a slot's CNI configuration. It has the name of kind's, which scripts and Multus refer to.
func (l Layout) CNI(slot int) ([]byte, error) {
	type subnet struct {
		Subnet netip.Prefix `json:"subnet"`
	}
	type route struct {
		Destination string `json:"dst"`
	}
	type ipam struct {
		Type    string     `json:"type"`
		DataDir string     `json:"dataDir"`
		Ranges  [][]subnet `json:"ranges"`
		Routes  []route    `json:"routes"`
	}
	type plugin struct {
		Type         string          `json:"type"`
		MTU          int             `json:"mtu,omitempty"`
		IPAM         ipam            `json:"ipam,omitzero"`
		Capabilities map[string]bool `json:"capabilities,omitempty"`
	}
	addresses := ipam{Type: "host-local", DataDir: nodefs.PodLeases}
	for _, pods := range l.PodRanges(slot) {
		everywhere := "::/0"
		if pods.Addr().Is4() {
			everywhere = "0.0.0.0/0"
		}
		addresses.Ranges = append(addresses.Ranges, []subnet{{pods}})
		addresses.Routes = append(addresses.Routes, route{everywhere})
	}
	return json.MarshalIndent(struct {
		Version string   `json:"cniVersion"`
		Name    string   `json:"name"`
		Plugins []plugin `json:"plugins"`
	}{"0.4.0", "kindnet", []plugin{
		{Type: "ptp", MTU: l.MTU, IPAM: addresses},
		{Type: "portmap", Capabilities: map[string]bool{"portMappings": true}},
	}}, "", "  ")
}
