package create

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
	"github.com/kjoin/kjoin/pkg/cluster/internal/hostcheck"
	layout "github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// place gives the cluster its addresses: on the shared network that it asks for
// if that will do, else on a network of its own.
func (j *job) place(ctx context.Context) error {
	shared := j.Record.Config.Networking.Network
	if shared == "" && j.options.Kind && j.Record.Config.Networking.Subnet == "" {
		shared = "kind"
	}
	if shared != "" {
		err := j.placeOnShared(ctx, shared)
		unfit, ok := errors.AsType[unfitError](err)
		if !ok {
			return cmp.Or(err, j.checkRoom())
		}
		j.Events.Warnf("the network %s %s, so the cluster gets a network of its own", shared, unfit)
	}
	network, err := j.createNetwork(ctx, "kjoin-"+j.Record.Name, layout.OwnBits, j.Record.Labels())
	if err != nil {
		return err
	}
	j.Record.Network = layout.Own(network)
	return j.checkRoom()
}

// unfitError says what a shared network lacks.
type unfitError string

func (e unfitError) Error() string { return string(e) }

// errNameTaken is returned by createNetwork when the name is in use.
var errNameTaken = errors.New("a Docker network of that name exists")

func (j *job) needsIPv6() bool { return j.Record.Config.Networking.IPFamily != config.IPv4 }

// createNetwork creates a network on the subnets that the config gives, or on
// free ones. Docker refuses a subnet that another command has just taken, so
// such a race costs one more try.
func (j *job) createNetwork(ctx context.Context, name string, bits int, labels map[string]string) (engine.Network, error) {
	taken := slices.Concat(j.Record.Facts.PodSubnets, j.Record.Facts.ServiceSubnets)
	if j.SharesHost() {
		taken = append(taken, hostcheck.Routes()...)
	}
	var last error
	for range 20 {
		existing, err := j.Engine.Networks(ctx)
		if err != nil {
			return engine.Network{}, err
		}
		network := engine.Network{Name: name, Labels: labels, MTU: j.Record.Config.Networking.MTU}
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
		if network.Subnets, picked, err = j.subnets(bits, taken); err != nil {
			return network, err
		}
		network.ID, last = j.Engine.CreateNetwork(ctx, network)
		if !errors.Is(last, engine.ErrConflict) {
			return network, last
		}
		taken = append(taken, picked...)
	}
	return engine.Network{}, failure.WithFix(last, "choose another --subnet")
}

// subnets returns the subnets of a new network, and which of them kjoin picked.
func (j *job) subnets(bits int, taken []netip.Prefix) (subnets []engine.Subnet, picked []netip.Prefix, err error) {
	choose := func(ipv4 bool, free iter.Seq[netip.Prefix]) error {
		for text := range strings.SplitSeq(j.Record.Config.Networking.Subnet, ",") {
			if given, err := netip.ParsePrefix(text); err == nil && given.Addr().Is4() == ipv4 {
				subnets = append(subnets, layout.Divide(given))
				return nil
			}
		}
		for subnet := range free {
			subnets, picked = append(subnets, layout.Divide(subnet)), append(picked, subnet)
			return nil
		}
		return failure.WithFix(errors.New("every private subnet that kjoin tries is in use or routed"), "pass --subnet")
	}
	// Docker's networks always have IPv4, and its DNS server needs it.
	err = choose(true, layout.FreeIPv4(bits, taken))
	if err == nil && j.needsIPv6() {
		err = choose(false, layout.FreeIPv6(taken))
	}
	return subnets, picked, err
}

// placeOnShared claims a block of addresses on a network, which it creates if
// it is missing. The network outlives the cluster.
func (j *job) placeOnShared(ctx context.Context, name string) error {
	network, err := j.createNetwork(ctx, name, layout.SharedBits, nil)
	if err != nil && !errors.Is(err, errNameTaken) {
		return err
	}
	subnets := network.Subnets
	network.Subnets, network.MTU = nil, cmp.Or(j.Record.Config.Networking.MTU, network.MTU)
	for _, ipv4 := range []bool{true, false} {
		at := slices.IndexFunc(subnets, func(subnet engine.Subnet) bool { return subnet.Prefix.Addr().Is4() == ipv4 })
		switch {
		case !ipv4 && !j.needsIPv6():
		case at < 0 && ipv4:
			return unfitError("has no IPv4 subnet")
		case at < 0:
			return unfitError("has no IPv6 subnet")
		case slices.ContainsFunc(slices.Concat(j.Record.Facts.PodSubnets, j.Record.Facts.ServiceSubnets), subnets[at].Prefix.Overlaps):
			return unfitError("overlaps the pod or service range")
		default:
			network.Subnets = append(network.Subnets, subnets[at])
		}
	}
	taken, err := j.addressesOn(ctx, name)
	if err != nil {
		return err
	}
	for placed := range layout.Shared(network, taken) {
		err := j.claimBlock(ctx, network, placed)
		if errors.Is(err, engine.ErrConflict) {
			continue
		}
		if err == nil {
			j.Record.Network = placed
		}
		return err
	}
	return unfitError("has no run of free addresses outside Docker's own range")
}

// addressesOn returns the addresses in use on a network, and those of stopped nodes.
func (j *job) addressesOn(ctx context.Context, network string) ([]netip.Addr, error) {
	attached, err := j.Engine.Attached(ctx, network)
	if err != nil {
		return nil, err
	}
	var taken []netip.Addr
	for _, addresses := range attached {
		taken = append(taken, addresses...)
	}
	clusters, err := state.List(ctx, j.Engine)
	for _, cluster := range clusters {
		for _, container := range cluster.Containers {
			if container.Network == network {
				taken = append(taken, container.Addresses...)
			}
		}
	}
	return taken, err
}

func (j *job) claimBlock(ctx context.Context, network engine.Network, placed layout.Network) error {
	spec := engine.Spec{
		Name:  fmt.Sprintf("kjoin-block-%.12s-%s", network.ID, placed.Blocks[0].First),
		Image: j.Source.Image.Ref, Command: []string{"true"}, Endpoint: engine.Endpoint{Network: "bridge"},
	}
	j.Record.Label(&spec, state.Claim)
	id, err := j.Engine.Create(ctx, spec)
	if err != nil {
		return err
	}
	// Docker does not show whether a subnet was given or picked. It only refuses
	// a fixed address on the latter.
	err = j.Engine.Connect(ctx, id, engine.Endpoint{Network: network.Name, Addresses: placed.Node(0)})
	if err != nil && strings.Contains(err.Error(), "user configured subnets") {
		return cmp.Or(j.Engine.Remove(ctx, id), error(unfitError("was created without --subnet, and Docker allows no fixed addresses on it")))
	}
	return err
}
