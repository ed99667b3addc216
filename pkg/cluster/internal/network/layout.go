// Package network gives a cluster its subnets, addresses, routes, packet rules and host ports.
package network

import (
	"math/big"
	"net/netip"

	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Where things lie in a block.
const (
	routerOffset   = 1
	balancerOffset = 2
	registryOffset = 3
	cacheOffset    = 4
	queueOffset    = 5
	firstNode      = 10
	// blockSize is the most addresses that a cluster takes from a network.
	blockSize = 256
)

// The ports inside a cluster's containers.
const (
	APIPort      = 6443
	RegistryPort = 5000
)

// Layout derives a cluster's addresses. Each node has a slot, from which its
// address and its pod range follow and stay for life.
type Layout struct {
	state.Network
	state.Ranges
	Peers []state.Peer
}

// Of returns the Layout of a cluster.
func Of(record *state.Record) Layout { return Layout{record.Network, record.Ranges, record.Peers} }

// Slots is how many nodes have an address. The last address may be the broadcast one.
func (l Layout) Slots() int { return max(0, min(config.MaxNodes, l.Size-firstNode-1)) }

// Node returns the addresses of a slot, IPv4 first.
func (l Layout) Node(slot int) []netip.Addr { return l.at(firstNode + slot) }

// Router returns the addresses of the router.
func (l Layout) Router() []netip.Addr { return l.at(routerOffset) }

// Balancer returns the addresses of the load balancer.
func (l Layout) Balancer() []netip.Addr { return l.at(balancerOffset) }

// Registry returns the addresses of the local registry.
func (l Layout) Registry() []netip.Addr { return l.at(registryOffset) }

// PullCache returns the addresses of the pull cache.
func (l Layout) PullCache() []netip.Addr { return l.at(cacheOffset) }

// PullQueue returns the addresses through which nodes download from the pull cache.
func (l Layout) PullQueue() []netip.Addr { return l.at(queueOffset) }

func (l Layout) at(offset int) []netip.Addr {
	var addresses []netip.Addr
	for _, block := range l.Blocks {
		addresses = append(addresses, add(block.First, offset, 0))
	}
	return addresses
}

// add returns address + n×2^shift, which the caller knows to fit.
func add(address netip.Addr, n, shift int) netip.Addr {
	sum := new(big.Int).Lsh(big.NewInt(int64(n)), uint(shift))
	sum.Add(sum, new(big.Int).SetBytes(address.AsSlice()))
	result, _ := netip.AddrFromSlice(sum.FillBytes(make([]byte, address.BitLen()/8)))
	return result
}

// size is the number of addresses in a prefix, or 65,536 if there are more.
func size(prefix netip.Prefix) int { return 1 << min(16, prefix.Addr().BitLen()-prefix.Bits()) }

// OfFamily returns the first of addresses that has the IP family of like.
func OfFamily(addresses []netip.Addr, like netip.Addr) netip.Addr {
	for _, address := range addresses {
		if address.Is4() == like.Is4() {
			return address
		}
	}
	return netip.Addr{}
}

// Strings formats a list of addresses or prefixes.
func Strings[T interface{ String() string }](values []T) []string {
	var texts []string
	for _, value := range values {
		texts = append(texts, value.String())
	}
	return texts
}

// CheckRoom refuses a slot that has no address or, with podRange, no pod range.
func (l Layout) CheckRoom(slot int, podRange bool) error {
	if room := l.Slots(); slot >= room {
		return failure.WithFix(failure.Errorf(failure.ErrInvalid, "the network %s has room for %d nodes of this cluster", l.Name, room), "use a larger subnet")
	}
	if room := l.PodSlots(); slot >= room && podRange {
		return failure.WithFix(failure.Errorf(failure.ErrInvalid, "the pod range %s has room for %d nodes", l.PodSubnets, room), "use a larger podSubnet")
	}
	return nil
}

// firstSpare is the first address of a block that no companion has.
const firstSpare = queueOffset + 1

// LoadBalancerPool returns the addresses for Services of type LoadBalancer: those
// of the cluster's blocks that no node and no companion can ever have.
func (l Layout) LoadBalancerPool() (pool []netip.Addr) {
	for _, subnet := range l.ServiceSubnets {
		// The last address may be the broadcast one.
		for _, run := range [][2]int{{firstNode + l.Slots(), l.Size - 1}, {firstSpare, firstNode}} {
			for offset := run[0]; offset < run[1]; offset++ {
				pool = append(pool, OfFamily(l.at(offset), subnet.Addr()))
			}
		}
	}
	return pool
}
