package network

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
)

func prefixes(text string) []netip.Prefix {
	var parsed []netip.Prefix
	for field := range strings.FieldsSeq(text) {
		parsed = append(parsed, netip.MustParsePrefix(field))
	}
	return parsed
}

func divided(text string) engine.Network {
	var network engine.Network
	for _, prefix := range prefixes(text) {
		network.Subnets = append(network.Subnets, Divide(prefix))
	}
	return network
}

func prints[T any](t *testing.T, got T, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("got\n%s\nwant\n%s", text, want)
	}
}

// checkPlace checks that each of a cluster's addresses is free for it on the network, and used once.
func checkPlace(t *testing.T, network engine.Network, on state.Network, used map[netip.Addr]bool) {
	t.Helper()
	placed := Layout{Network: on}
	if placed.Slots() < 1 {
		t.Fatalf("%v has no room", network.Subnets)
	}
	all := [][]netip.Addr{placed.Balancer(), placed.Registry()}
	for slot := range placed.Slots() {
		all = append(all, placed.Node(slot))
	}
	for _, addresses := range all {
		for i, address := range addresses {
			subnet := network.Subnets[i]
			if !subnet.Prefix.Contains(address.Next()) || subnet.Dynamic.Contains(address) || address == subnet.Gateway || used[address] {
				t.Fatalf("%s is not free in %v", address, subnet)
			}
			used[address] = true
		}
	}
}

func TestEverySubnetThatAConfigAcceptsHasRoom(t *testing.T) {
	for bits := 8; bits <= 27; bits++ {
		for _, ipv6 := range []string{"", "fd00::/48", "fd00::/64", "fd00::/112"} {
			network := divided(fmt.Sprintf("10.0.0.0/%d %s", bits, ipv6))
			checkPlace(t, network, Own(network), map[netip.Addr]bool{})
			used, places := map[netip.Addr]bool{}, 0
			for placed := range Shared(network, nil) {
				checkPlace(t, network, placed, used)
				if places++; places == 3 {
					break
				}
			}
			if places == 0 {
				t.Errorf("%v cannot be shared", network.Subnets)
			}
		}
	}
}

func TestSharedAvoidsWhatIsTaken(t *testing.T) {
	var firsts []netip.Addr
	for placed := range Shared(divided("192.0.2.0/24"), []netip.Addr{netip.MustParseAddr("192.0.2.224"), netip.MustParseAddr("192.0.2.95")}) {
		firsts = append(firsts, placed.Blocks[0].First)
	}
	prints(t, firsts, "[192.0.2.160 192.0.2.128 192.0.2.96 192.0.2.32 192.0.2.192]")
	prints(t, slices.Collect(Shared(divided("172.18.0.0/16"), nil))[0].Blocks[0].First, "172.18.191.0")
}

func TestFreeSubnets(t *testing.T) {
	prints(t, slices.Collect(FreeIPv4(OwnBits, prefixes("172.30.1.128/25")))[0], "172.30.2.0/23")
	prints(t, slices.Collect(FreeIPv4(SharedBits, prefixes("172.16.0.0/12")))[0], "10.208.0.0/16")
	prints(t, slices.Collect(FreeIPv4(SharedBits, prefixes("172.16.0.0/12 10.0.0.0/8"))), "[]")
	prints(t, slices.Collect(FreeIPv6(prefixes("fd6b:6a6f:696e::/64")))[0], "fd6b:6a6f:696e:1::/64")
}

func pods(podSubnets, serviceSubnets string) Layout {
	return Layout{Network: Own(divided("172.30.0.0/23 fd01::/64")), Ranges: state.Ranges{
		PodSubnets: prefixes(podSubnets), ServiceSubnets: prefixes(serviceSubnets), NodeMaskIPv4: 24, NodeMaskIPv6: 64,
	}}
}

func TestSlots(t *testing.T) {
	for subnets, want := range map[string]string{"10.0.0.0/8": "200", "10.0.0.0/22": "4", "10.0.0.0/16 fd00::/63": "2", "10.0.0.0/25": "0"} {
		layout, room := pods(subnets, ""), 0
		for layout.CheckRoom(room, true) == nil {
			room++
		}
		prints(t, room, want)
	}
	ipv6First := pods("fd00::/56 10.0.0.0/16", "fd02::/112 10.96.0.0/16")
	prints(t, ipv6First.PodRanges(199), "[fd00:0:0:c7::/64 10.0.199.0/24]")
	prints(t, ipv6First.NodeIPs(199), "[fd01::80d1 172.30.1.209]")
}

func TestRoutesLeadToEveryOtherSlot(t *testing.T) {
	prints(t, string(pods("10.0.0.0/23 fd00::/56", "").Routes(0)), `route replace unreachable 10.0.0.0/23 metric 4096
route replace unreachable fd00::/56 metric 4096
route replace 10.0.1.0/24 via 172.30.1.11
route replace fd00:0:0:1::/64 via fd01::800b
`)
}

func TestRulesKeepToTheirFamily(t *testing.T) {
	dual, api := pods("fd00::/56 10.0.0.0/16", "fd02::/112 10.96.0.0/16"), netip.MustParseAddr("fd01::800a")
	for _, test := range []struct {
		ipv4       bool
		has, lacks []string
	}{
		{true, []string{"-s 10.0.0.0/16 ! -d 10.0.0.0/16 -j MASQUERADE", "FORWARD -d 10.96.0.0/16"}, []string{"fd0", "DNAT"}},
		{false, []string{"-s fd00::/56 ! -d fd00::/56", "--to-destination [fd01::800a]:6443", "PREROUTING -d fd02::1 "}, []string{"10.0", "10.96"}},
	} {
		rules := string(dual.Rules(test.ipv4, api))
		for _, text := range slices.Concat(test.has, test.lacks) {
			if want := slices.Contains(test.has, text); strings.Contains(rules, text) != want {
				t.Errorf("want %q to be there: %t, in\n%s", text, want, rules)
			}
		}
	}
	prints(t, pods("10.0.0.0/16", "10.96.0.0/16").Rules(false, netip.Addr{}), "[]")
}

func TestCNIHasTheSlotsRanges(t *testing.T) {
	dual := pods("10.0.0.0/16 fd00::/56", "")
	dual.MTU = 1400
	data, err := dual.CNI(3)
	var read struct {
		Plugins []struct {
			MTU  int
			IPAM struct {
				Ranges [][]struct{ Subnet string }
				Routes []struct{ Dst string }
			}
		}
	}
	if err != nil || json.Unmarshal(data, &read) != nil {
		t.Fatalf("got %s, %v", data, err)
	}
	prints(t, read.Plugins[0], "{1400 {[[{10.0.3.0/24}] [{fd00:0:0:3::/64}]] [{0.0.0.0/0} {::/0}]}}")
}
