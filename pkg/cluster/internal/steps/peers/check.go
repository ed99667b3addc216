package peers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// WithFreeRanges returns the config of a cluster that is to be connected, with pod and service ranges where it names none.
func WithFreeRanges(ctx context.Context, b backend.Backend, cfg *config.Cluster) (*config.Cluster, error) {
	if cfg == nil || len(cfg.Connect) == 0 {
		return cfg, nil
	}
	resolved, _, err := cfg.Resolve()
	if err != nil {
		return nil, err
	}
	clusters, err := state.List(ctx, b.Engine)
	if err != nil {
		return nil, err
	}
	var taken []netip.Prefix
	for _, cluster := range clusters {
		// A cluster that has no record yet is checked if it is ever connected.
		record, err := cluster.Record(ctx)
		if err == nil && cluster.Name == resolved.Name {
			return WithRangesOf(record, cfg), nil
		} else if err == nil {
			taken = slices.Concat(taken, record.Ranges.PodSubnets, record.Ranges.ServiceSubnets)
		}
	}
	for _, name := range resolved.Connect {
		if _, err := open(ctx, b, resolved.Name, name); err != nil {
			return nil, err
		}
	}
	networks, err := b.Engine.Networks(ctx)
	for _, each := range networks {
		for _, subnet := range each.Subnets {
			taken = append(taken, subnet.Prefix)
		}
	}
	pods, services, pickErr := network.FreeRanges(resolved.Name, taken)
	replaceFirst := func(subnets string, first netip.Prefix) string {
		return strings.Join(append([]string{first.String()}, strings.Split(subnets, ",")[1:]...), ",")
	}
	picked := *cfg
	if resolved.Networking.IPFamily != config.IPv6 {
		picked.Networking.PodSubnet = cmp.Or(cfg.Networking.PodSubnet, replaceFirst(resolved.Networking.PodSubnet, pods))
		picked.Networking.ServiceSubnet = cmp.Or(cfg.Networking.ServiceSubnet, replaceFirst(resolved.Networking.ServiceSubnet, services))
	}
	return &picked, cmp.Or(err, pickErr)
}

// WithRangesOf returns a config with the ranges that kjoin has picked for a cluster, where it names none.
func WithRangesOf(record *state.Record, cfg *config.Cluster) *config.Cluster {
	kept, made := *cfg, record.Config.Networking
	if network.IsFromPool(made.PodSubnet) {
		kept.Networking.PodSubnet = cmp.Or(cfg.Networking.PodSubnet, made.PodSubnet)
	}
	if network.IsFromPool(made.ServiceSubnet) {
		kept.Networking.ServiceSubnet = cmp.Or(cfg.Networking.ServiceSubnet, made.ServiceSubnet)
	}
	return &kept
}

// open returns a cluster that another can connect to.
func open(ctx context.Context, b backend.Backend, own, name string) (*backend.Cluster, error) {
	if name == own {
		return nil, failure.Errorf(failure.ErrInvalid, "the cluster %q cannot connect to itself", own)
	}
	other, err := b.Open(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", name, err)
	}
	return other, checkFit(other)
}

// checkFit refuses a cluster that a router cannot lead into.
func checkFit(c *backend.Cluster) error {
	var why string
	switch ranges := c.Record.Ranges; {
	case c.Record.Config.Networking.DisableDefaultCNI || ranges.AllocatesNodeCIDRs:
		why = "does not have kjoin's own pod network"
	case !c.Distro.HasKubeProxy():
		why = "has no kube-proxy"
	case !ranges.PodSubnets[0].Addr().Is4() || !ranges.ServiceSubnets[0].Addr().Is4():
		why = "does not have IPv4 as its first family"
	default:
		return c.Record.CheckNotSpread("a connection")
	}
	return failure.Errorf(failure.ErrRefused, "the cluster %q cannot be connected: it %s", c.Name, why)
}

// describe returns a cluster as the Peer of another.
func describe(record, of *state.Record) state.Peer {
	peer := state.Peer{
		Name: record.Name, ID: record.ID, Network: record.Network.Name, Router: network.Of(record).Router()[0],
		Ranges: []netip.Prefix{record.Ranges.PodSubnets[0], record.Ranges.ServiceSubnets[0]},
	}
	if peer.Network != of.Network.Name {
		peer.Ranges = append(peer.Ranges, record.Network.Blocks[0].Subnet)
	}
	return peer
}

var rangeKinds = []string{"pod range", "service range", "network"}

// checkApart refuses a new peer whose addresses a cluster could not tell from its own, or from those of its other peers.
func checkApart(record *state.Record, others []state.Peer, peer state.Peer) error {
	var overlaps []string
	for _, other := range append([]state.Peer{describe(record, &state.Record{})}, others...) {
		for i, theirs := range other.Ranges {
			for j, each := range peer.Ranges {
				isOneNetwork := other.Network == peer.Network && each.Contains(peer.Router) && each == theirs
				if other.Name != peer.Name && each.Overlaps(theirs) && !isOneNetwork {
					text := fmt.Sprintf("the %s %s of %q overlaps the %s %s of %q", rangeKinds[j], each, peer.Name, rangeKinds[i], theirs, other.Name)
					if other.Name != record.Name {
						text += fmt.Sprintf(", which %q is connected to", record.Name)
					}
					overlaps = append(overlaps, text)
				}
			}
		}
	}
	if len(overlaps) == 0 {
		return nil
	}
	err := failure.Errorf(failure.ErrRefused, "the clusters %q and %q cannot be connected:\n  %s", record.Name, peer.Name, strings.Join(overlaps, "\n  "))
	return failure.WithFix(err, "create one of the two that overlap again, with connect and without podSubnet and serviceSubnet, so that kjoin picks free ranges")
}

// Decide returns the Peers of a cluster whose config names some, or refuses those. It changes nothing.
func Decide(ctx context.Context, cluster *backend.Cluster, listed []string) (peers []state.Peer, _ error) {
	record := cluster.Record
	for _, peer := range record.Peers {
		if slices.Contains(listed, peer.Name) {
			continue
		}
		other, err := cluster.Open(ctx, peer.Name)
		if err != nil && !errors.Is(err, failure.ErrNotFound) {
			return nil, err
		}
		if peer.Listed = false; err == nil && other.ID == peer.ID && slices.Contains(other.Record.ListedPeers(), record.Name) {
			peers = append(peers, peer)
		}
	}
	for _, name := range listed {
		other, err := open(ctx, cluster.Backend, record.Name, name)
		if err := cmp.Or(err, checkFit(cluster)); err != nil {
			return nil, err
		}
		peer := describe(other.Record, record)
		if err := cmp.Or(checkApart(record, peers, peer), checkApart(other.Record, other.Record.Peers, describe(record, other.Record))); err != nil {
			return nil, err
		}
		peer.Listed = true
		peers = append(peers, peer)
	}
	slices.SortFunc(peers, byName)
	return peers, nil
}

func byName(a, b state.Peer) int { return strings.Compare(a.Name, b.Name) }
