package create

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/stack"
	"github.com/kjoin/kjoin/pkg/config"
)

// pickPorts returns the command's nodes with their host ports, and puts those of new companions in the Record.
// The load balancer publishes the API if there is one, and else the bootstrap node does.
func (c command) pickPorts(ctx context.Context, record *state.Record) ([]machine.Spec, error) {
	cfg, nodes := c.request.Config, slices.Clone(c.request.Nodes)
	picker, err := network.NewPortPicker(ctx, c.Engine, cfg, c.attempt.Refused...)
	if err != nil {
		return nil, err
	}
	api, isNew := network.APIMapping(cfg), slices.ContainsFunc(nodes, isBootstrap)
	if !isNew {
		// In a cluster that exists, the first control plane holds the configured port.
		api.HostPort = 0
	}
	if c.makesBalancer {
		if record.BalancerPorts, err = picker.Pick(api); err != nil {
			return nil, err
		}
	}
	for i, spec := range nodes {
		mappings := spec.Config.ExtraPortMappings
		if spec.Bootstrap && !c.makesBalancer {
			mappings = append([]config.PortMapping{api}, mappings...)
		}
		if nodes[i].Ports, err = picker.Pick(mappings...); err != nil {
			return nil, err
		}
	}
	if !isNew {
		return nodes, nil
	}
	if cfg.LocalRegistry != nil {
		picked, err := picker.Pick(network.RegistryMapping(*cfg.LocalRegistry))
		if err != nil {
			return nil, err
		}
		record.Config.LocalRegistry, record.RegistryPortPicked = new(*cfg.LocalRegistry), cfg.LocalRegistry.Port == 0
		record.Config.LocalRegistry.Port = int32(picked[0].HostPort) // a port fits
	}
	if record.Ports, err = picker.PickPublished(cfg.Ports...); err != nil {
		return nil, err
	}
	for name, mapping := range stack.AddonPorts(record.Ranges, cfg.Addons) {
		ports, err := picker.PickPublished(mapping)
		if err != nil {
			return nil, err
		}
		ports[0].Addon = name
		record.Ports = append(record.Ports, ports[0])
	}
	return nodes, nil
}

// placement returns what gives a new cluster with some ranges its addresses.
func (c command) placement(ranges state.Ranges) network.Placement {
	return network.Placement{
		Engine: c.Engine, Host: c.Host, Events: c.Events, Image: c.baseID(),
		Cluster: c.request.Cluster, Networking: c.request.Config.Networking, Ranges: ranges,
	}
}

// placeOnNetwork claims a new cluster's addresses.
func (c command) placeOnNetwork(ctx context.Context) (placed state.Network, err error) {
	placement := c.placement(c.facts.Ranges)
	if network.IsEncrypted(placement.Networking) {
		if err := c.engines.CheckEncryption(ctx, placement.Cluster); err != nil {
			return placed, err
		}
	}
	if placement.Avoid, err = c.engines.Subnets(ctx); err != nil {
		return placed, err
	}
	placed, err = placement.Place(ctx, c.sharedNetwork(placement.Networking))
	if err != nil || !placed.Overlay {
		return placed, err
	}
	placed.MTU, err = c.engines.CheckOverlay(ctx, placement.Cluster, placed.Name)
	return placed, err
}

// sharedNetwork returns the name of the network that a new cluster shares with others, or "".
func (c command) sharedNetwork(networking config.Networking) string {
	if networking.Network == "" && networking.Subnet == "" && !c.request.Cluster.Spread() {
		return c.Conventions.Network
	}
	return networking.Network
}

func proxyFromEnvironment() state.Proxy {
	variable := func(name string) string { return cmp.Or(os.Getenv(name), os.Getenv(strings.ToLower(name))) }
	return state.Proxy{HTTP: variable("HTTP_PROXY"), HTTPS: variable("HTTPS_PROXY"), No: variable("NO_PROXY")}
}

func storedNode(spec machine.Spec) state.Node {
	return state.Node{Name: spec.Name, Role: state.Role(spec.Config.Role), Slot: spec.Slot, Engine: spec.Site.Name}
}

// storedNodes returns the command's nodes as the Record has them.
func (c command) storedNodes(record *state.Record) (nodes []state.Node) {
	for _, spec := range c.request.Nodes {
		n := storedNode(spec)
		n.Registration = distro.Distribution{Record: record}.StoredRegistration(c.facts.Nodes[spec.Name], n)
		nodes = append(nodes, n)
	}
	return nodes
}

// checkRoom refuses more nodes than have an address and a pod range.
func (c command) checkRoom(record *state.Record) error {
	last := c.request.Nodes[len(c.request.Nodes)-1]
	return network.Of(record).CheckRoom(last.Slot, !record.Config.Networking.DisableDefaultCNI)
}
