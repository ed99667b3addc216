package network

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
)

func TestLoadBalancerPoolIsClearOfEverythingElse(t *testing.T) {
	for text, want := range map[string]int{"172.30.0.0/23": 49, "10.1.1.0/24": 17, "10.1.1.0/27": 4} {
		subnet := Divide(netip.MustParsePrefix(text))
		layout := Layout{Network: Own(engine.Network{Subnets: []engine.Subnet{subnet}}), Ranges: state.Ranges{ServiceSubnets: []netip.Prefix{netip.MustParsePrefix("10.96.0.0/16")}}}
		taken := slices.Concat(layout.Balancer(), layout.Registry(), layout.PullCache(), layout.PullQueue())
		for slot := range layout.Slots() {
			taken = append(taken, layout.Node(slot)...)
		}
		pool := layout.LoadBalancerPool()
		if len(pool) != want {
			t.Errorf("%s has %d addresses, want %d", text, len(pool), want)
		}
		for _, address := range pool {
			if slices.Contains(taken, address) || subnet.Dynamic.Contains(address) || !subnet.Prefix.Contains(address.Next()) {
				t.Errorf("%s is not free in %s", address, text)
			}
			taken = append(taken, address)
		}
	}
}
