package enginetest

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
)

// subnet is within 198.51.100.0/24, which RFC 5737 reserves for documentation.
func subnet(prefix string) []engine.Subnet {
	parsed := netip.MustParsePrefix(prefix)
	return []engine.Subnet{{Prefix: parsed, Dynamic: netip.PrefixFrom(parsed.Addr(), 28), Gateway: parsed.Addr().Next()}}
}

func (s suite) createNetwork(short, prefix string) (engine.Network, error) {
	network := engine.Network{Name: s.name(short), Labels: s.labels(), Subnets: subnet(prefix), MTU: 1400}
	var err error
	if network.ID, err = s.CreateNetwork(s.ctx, network); err == nil {
		s.removeLater(s.RemoveNetwork, network.ID)
	}
	return network, err
}

func (s suite) networkConflicts() {
	first, err := s.createNetwork("a", "198.51.100.0/25")
	s.must(err)
	s.wantError("create with a name in use", errorOf(s.createNetwork("a", "198.51.100.128/25")), engine.ErrConflict)
	for _, prefix := range []string{"198.51.100.0/25", "198.51.100.64/26", "198.51.100.0/24"} {
		s.wantError("create with the overlapping subnet "+prefix, errorOf(s.createNetwork("b", prefix)), engine.ErrConflict)
	}
	networks, err := s.Networks(s.ctx)
	s.must(err)
	networks = slices.DeleteFunc(networks, func(n engine.Network) bool { return n.Labels[label] != s.id })
	want(s, "the listed networks", fmt.Sprint(networks), fmt.Sprint([]engine.Network{first}))

	s.must(s.RemoveNetwork(s.ctx, first.ID))
	s.must(errorOf(s.createNetwork("b", "198.51.100.0/24")))
}

func (s suite) fixedAddresses() {
	network, err := s.createNetwork("n", "198.51.100.0/24")
	s.must(err)
	endpoint := engine.Endpoint{Network: network.Name, Addresses: []netip.Addr{netip.MustParseAddr("198.51.100.77")}}
	wantHolder := func(when string, holders ...engine.Container) {
		s.t.Helper()
		attached, err := s.Attached(s.ctx, network.Name)
		s.must(err)
		expected := map[string][]netip.Addr{}
		for _, holder := range holders {
			expected[holder.Name()] = endpoint.Addresses
		}
		want(s, "the addresses "+when, fmt.Sprint(attached), fmt.Sprint(expected))
	}

	// An engine reserves no address for a stopped container, so kjoin has to.
	a, b := s.mustCreate("a", engine.Spec{Endpoint: endpoint}), s.mustCreate("b", engine.Spec{Endpoint: endpoint})
	wantHolder("before Start")
	s.must(a.Start(s.ctx))
	wantHolder("after Start", a)
	want(s, "a second container starts at the address", b.Start(s.ctx) == nil, false)
	want(s, "a network in use can be removed", s.RemoveNetwork(s.ctx, network.ID) == nil, false)
	s.wantError("connect a second time", s.Connect(s.ctx, a.ID, endpoint), engine.ErrConflict)

	s.must(s.Disconnect(s.ctx, a.ID, network.Name))
	wantHolder("after Disconnect")
	want(s, "the number of networks after Disconnect", len(s.inspect(a).Networks), 0)
	s.must(s.Connect(s.ctx, a.ID, endpoint))
	s.must(s.Stop(s.ctx, a.ID, 0))
	wantHolder("after Stop")
	want(s, "the networks after Stop", s.inspect(a).Networks, []string{network.Name})
	s.must(a.Start(s.ctx))
	wantHolder("after a restart", a)
}
