// Package layout derives a cluster's addresses. Each node has a slot, from which
// its address and its pod range follow and stay for life. It does no I/O.
package network

import (
	"math/big"
	"net/netip"

	"github.com/kjoin/kjoin/pkg/config"
)

// Where things lie in a block.
const (
	balancerOffset = 2
	registryOffset = 3
	firstNode      = 10
	// blockSize is the most addresses that a cluster takes from a network.
	blockSize = 256
)

// Network is a cluster's place on a Docker network.
type Network struct {
	Name string `json:"name"`
	MTU  int    `json:"mtu"`
	// Blocks has the cluster's IPv4 addresses and, if it uses IPv6, then those.
	Blocks []Block `json:"blocks"`
	// Size is the number of addresses in each block.
	Size int `json:"size"`
}

// Block is a run of addresses in a subnet that Docker does not hand out.
type Block struct {
	Subnet  netip.Prefix `json:"subnet"`
	Gateway netip.Addr   `json:"gateway"`
	First   netip.Addr   `json:"first"`
}

// Slots is how many nodes fit. The last address may be the broadcast one.
func (n Network) Slots() int { return max(0, min(config.MaxNodes, n.Size-firstNode-1)) }

// Node returns the addresses of a slot, IPv4 first.
func (n Network) Node(slot int) []netip.Addr { return n.at(firstNode + slot) }

// Balancer returns the addresses of the load balancer.
func (n Network) Balancer() []netip.Addr { return n.at(balancerOffset) }

// Registry returns the addresses of the local registry.
func (n Network) Registry() []netip.Addr { return n.at(registryOffset) }

func (n Network) at(offset int) []netip.Addr {
	var addresses []netip.Addr
	for _, block := range n.Blocks {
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
