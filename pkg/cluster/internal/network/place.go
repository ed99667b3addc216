package network

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"net/netip"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Engine is the calls that give a cluster its network, and that find what other clusters have taken.
type Engine interface {
	state.Engine
	CreateNetwork(ctx context.Context, network engine.Network) (id string, err error)
}

// Placement gives a new cluster its addresses on a Docker network.
type Placement struct {
	Engine     Engine
	Host       engine.Info
	Events     event.Sink
	Cluster    state.Identity
	Networking config.Networking
	Ranges     state.Ranges
	// Image is any local image, for the container that claims a block of a shared network.
	Image string
	// Avoid has further subnets that a new network must not overlap.
	Avoid []netip.Prefix
}

// Place puts the cluster on a shared network, if one is named, and otherwise makes one for the cluster alone.
// It also makes one if the shared network cannot hold fixed addresses, and that becomes the cluster's second.
func (p Placement) Place(ctx context.Context, shared string) (state.Network, error) {
	if shared != "" {
		placed, err := p.placeOnShared(ctx, shared)
		unfit, ok := errors.AsType[unfitError](err)
		if !ok {
			return placed, err
		}
		p.Events.Noticef("the network %s %s, so the nodes are on it as their second network", shared, unfit)
	}
	network, err := p.createNetwork(ctx, "kjoin-"+p.Cluster.Name, OwnBits, p.Cluster.Labels())
	placed := Own(network)
	placed.Second = shared
	return placed, err
}

// unfitError says what a shared network lacks.
type unfitError string

func (e unfitError) Error() string { return string(e) }

// errNameTaken is returned by createNetwork when the name is in use.
var errNameTaken = errors.New("a Docker network of that name exists")

func (p Placement) needsIPv6() bool { return p.Networking.IPFamily != config.IPv4 }

// createNetwork creates a network on the subnets that the config gives, or on
// free ones. Docker refuses a subnet that another command has just taken, so
// such a race costs one more try.
func (p Placement) createNetwork(ctx context.Context, name string, bits int, labels map[string]string) (engine.Network, error) {
	taken := slices.Concat(p.Ranges.PodSubnets, p.Ranges.ServiceSubnets, p.Avoid)
	if p.Host.SharesHost() {
		taken = append(taken, hostRoutes()...)
	}
	// A stopped cluster needs its subnet again, even if its network has been pruned.
	clusters, err := state.List(ctx, p.Engine)
	if err != nil {
		return engine.Network{}, err
	}
	for _, cluster := range clusters {
		for _, n := range cluster.Nodes() {
			for _, address := range n.Addresses {
				if n.Network != name {
					taken = append(taken, reservedBy(n, address))
				}
			}
		}
	}
	var last error
	for range 20 {
		existing, err := p.Engine.Networks(ctx)
		if err != nil {
			return engine.Network{}, err
		}
		network := engine.Network{
			Name: name, Labels: labels, MTU: p.Networking.MTU,
			Overlay: p.Cluster.Spread(), Encrypted: IsEncrypted(p.Networking),
		}
		for _, other := range existing {
			if other.Name == name {
				return other, failure.WithFix(fmt.Errorf("%s: %w", name, errNameTaken), "choose another cluster name")
			}
			if other.Name == "bridge" {
				network.MTU = cmp.Or(network.MTU, other.MTU)
			}
			for _, subnet := range other.Subnets {
				taken = append(taken, subnet.Prefix)
			}
		}
		var picked []netip.Prefix
		if network.Subnets, picked, err = p.subnets(bits, taken); err != nil {
			return network, err
		}
		network.ID, last = p.Engine.CreateNetwork(ctx, network)
		if !errors.Is(last, engine.ErrConflict) {
			return network, last
		}
		taken = append(taken, picked...)
	}
	return engine.Network{}, failure.WithRemedy(last, "choose another subnet", failure.Remedy{Action: failure.ChooseSubnet})
}

// reservedBy returns the subnet that kjoin would have picked for a node at an address.
func reservedBy(n state.Container, address netip.Addr) netip.Prefix {
	bits := SharedBits
	if address.Is6() {
		bits = 64
	} else if strings.HasPrefix(n.Network, "kjoin-") {
		bits = OwnBits
	}
	return netip.PrefixFrom(address, bits).Masked()
}

// subnets returns the subnets of a new network, and which of them kjoin picked.
func (p Placement) subnets(bits int, taken []netip.Prefix) (subnets []engine.Subnet, picked []netip.Prefix, err error) {
	choose := func(ipv4 bool, free iter.Seq[netip.Prefix]) error {
		for text := range strings.SplitSeq(p.Networking.Subnet, ",") {
			if given, err := netip.ParsePrefix(text); err == nil && given.Addr().Is4() == ipv4 {
				subnets = append(subnets, Divide(given))
				return nil
			}
		}
		for subnet := range free {
			subnets, picked = append(subnets, Divide(subnet)), append(picked, subnet)
			return nil
		}
		return failure.WithRemedy(errors.New("every private subnet that kjoin tries is in use or routed"), "choose a subnet", failure.Remedy{Action: failure.ChooseSubnet})
	}
	// Docker's networks always have IPv4, and its DNS server needs it.
	err = choose(true, FreeIPv4(bits, taken))
	if err == nil && p.needsIPv6() {
		err = choose(false, FreeIPv6(taken))
	}
	return subnets, picked, err
}

// placeOnShared claims a block of addresses on a network, which it creates if
// it is missing. The network outlives the cluster.
func (p Placement) placeOnShared(ctx context.Context, name string) (state.Network, error) {
	network, err := p.createNetwork(ctx, name, SharedBits, nil)
	if err != nil && !errors.Is(err, errNameTaken) {
		return state.Network{}, err
	}
	subnets := network.Subnets
	if err := p.checkOverlap(network); err != nil {
		return state.Network{}, err
	}
	network.Subnets, network.MTU = nil, cmp.Or(p.Networking.MTU, network.MTU)
	for _, ipv4 := range []bool{true, false} {
		at := slices.IndexFunc(subnets, func(subnet engine.Subnet) bool { return subnet.Prefix.Addr().Is4() == ipv4 })
		switch {
		case !ipv4 && !p.needsIPv6():
		case at < 0 && ipv4:
			return state.Network{}, unfitError("has no IPv4 subnet")
		case at < 0:
			return state.Network{}, unfitError("has no IPv6 subnet")
		default:
			network.Subnets = append(network.Subnets, subnets[at])
		}
	}
	taken, err := p.addressesOn(ctx, name)
	if err != nil {
		return state.Network{}, err
	}
	for placed := range Shared(network, taken) {
		if err := p.claimBlock(ctx, network, placed); !errors.Is(err, engine.ErrConflict) {
			return placed, err
		}
	}
	return state.Network{}, unfitError("has no run of free addresses outside Docker's own range")
}

// checkOverlap refuses a shared network whose addresses the nodes could not tell from those of pods or Services.
func (p Placement) checkOverlap(network engine.Network) error {
	ranges := slices.Concat(p.Ranges.PodSubnets, p.Ranges.ServiceSubnets)
	for _, subnet := range network.Subnets {
		if at := slices.IndexFunc(ranges, subnet.Prefix.Overlaps); at >= 0 {
			err := failure.Errorf(failure.ErrRefused,
				"the subnet %s of the network %s overlaps the pod or service range %s",
				subnet.Prefix, network.Name, ranges[at])
			return failure.WithFix(err, "choose another network, podSubnet or serviceSubnet")
		}
	}
	return nil
}

// addressesOn returns the addresses in use on a network, and those of stopped nodes.
func (p Placement) addressesOn(ctx context.Context, network string) ([]netip.Addr, error) {
	attached, err := p.Engine.Attached(ctx, network)
	if err != nil {
		return nil, err
	}
	var taken []netip.Addr
	for _, addresses := range attached {
		taken = append(taken, addresses...)
	}
	clusters, err := state.List(ctx, p.Engine)
	for _, cluster := range clusters {
		for _, container := range cluster.Containers {
			if container.Network == network {
				taken = append(taken, container.Addresses...)
			}
		}
	}
	return taken, err
}

func (p Placement) claimBlock(ctx context.Context, network engine.Network, placed state.Network) error {
	claim, err := p.Cluster.Claim(ctx, p.Engine, engine.Spec{
		Name:  fmt.Sprintf("kjoin-block-%.12s-%s", network.ID, placed.Blocks[0].First),
		Image: p.Image, Endpoint: engine.Endpoint{Network: "bridge"},
	})
	if err != nil {
		return err
	}
	// Docker does not show whether a subnet was given or picked. It only refuses
	// a fixed address on the latter, and no longer does so from Docker 29.1.
	err = p.Engine.Connect(ctx, claim.ID, engine.Endpoint{Network: network.Name, Addresses: Layout{Network: placed}.Node(0)})
	if err != nil && strings.Contains(err.Error(), "user configured subnets") {
		return cmp.Or(claim.Remove(ctx), error(unfitError("was created without --subnet and allows no fixed addresses")))
	}
	return err
}
