package network

import (
	"fmt"
	"hash/crc32"
	"net/netip"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// The ranges of connected clusters come from these, which hold neither the default ranges nor kjoin's networks.
const podPool, servicePool = "10.160.0.0/11", "10.128.0.0/11"

// peerMark is the comment on each of peerRules. scripts/set-peers and files/mend-network look for it.
const peerMark = "kjoin-peer"

// PeerRanges returns what the nodes reach through the router.
func (l Layout) PeerRanges() (ranges []netip.Prefix) {
	for _, peer := range l.Peers {
		ranges = append(ranges, peer.Ranges...)
	}
	return ranges
}

// peerRules keep the pods' addresses in what they send to the peers.
func (l Layout) peerRules() (rules string) {
	for _, each := range l.PeerRanges() {
		rules += fmt.Sprintf("-A POSTROUTING -s %s -d %s -m comment --comment %s -j RETURN\n", l.PodSubnets[0], each, peerMark)
	}
	return rules
}

// WithPeerRules returns a node's Rules for IPv4 with the present peers in place of any earlier ones.
func (l Layout) WithPeerRules(rules []byte) []byte {
	lines := slices.DeleteFunc(slices.Collect(strings.Lines(string(rules))), func(line string) bool { return strings.Contains(line, peerMark) })
	return []byte(strings.Replace(strings.Join(lines, ""), "*nat\n", "*nat\n"+l.peerRules(), 1))
}

// FreeRanges returns a pod range and a service range that overlap nothing taken. The name decides
// where the search begins, so that clusters which are created at once seldom get the same.
func FreeRanges(name string, taken []netip.Prefix) (pods, services netip.Prefix, _ error) {
	var found []netip.Prefix
	for _, pool := range []string{podPool, servicePool} {
		candidates := slices.Collect(free(16, taken, pool))
		if len(candidates) == 0 {
			return pods, services, failure.WithFix(failure.Errorf(failure.ErrRefused, "every range in %s is in use", pool), "set podSubnet and serviceSubnet")
		}
		found = append(found, candidates[crc32.ChecksumIEEE([]byte(name))%uint32(len(candidates))]) // there are at most 32
	}
	return found[0], found[1], nil
}

// IsFromPool reports whether a config's podSubnet or serviceSubnet starts with a range that FreeRanges returns.
func IsFromPool(subnets string) bool {
	first, _, _ := strings.Cut(subnets, ",")
	prefix, err := netip.ParsePrefix(first)
	return err == nil && (netip.MustParsePrefix(podPool).Overlaps(prefix) || netip.MustParsePrefix(servicePool).Overlaps(prefix))
}

// Halves splits a range in two.
func Halves(prefix netip.Prefix) []netip.Prefix {
	return slices.Collect(free(prefix.Bits()+1, nil, prefix.String()))
}
