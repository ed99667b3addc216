package fake

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

type network struct {
	engine.Network
	// autoSubnet is set when Docker chose the subnet.
	autoSubnet bool
}

func (w *World) network(name string) (*network, error) {
	for _, n := range w.networks {
		if n.ID == name || n.Name == name {
			return n, nil
		}
	}
	return nil, failure.Errorf(failure.ErrNotFound, "network %s not found", name)
}

// Networks implements backend.Engine.
func (w *World) Networks(ctx context.Context) (found []engine.Network, err error) {
	err = w.do(ctx, "Networks", "", "", func() error {
		for _, n := range w.networks {
			found = append(found, n.Network)
		}
		return nil
	})
	return found, err
}

func (w *World) attached(n *network) map[string][]netip.Addr {
	attached := map[string][]netip.Addr{}
	for _, c := range w.containers {
		if endpoint, on := c.endpoints[n.Name]; on && c.running() {
			attached[c.spec.Name] = endpoint.Addresses
		}
	}
	return attached
}

// Attached implements backend.Engine.
func (w *World) Attached(ctx context.Context, name string) (attached map[string][]netip.Addr, err error) {
	err = w.do(ctx, "Attached", name, "", func() error {
		n, err := w.network(name)
		if err == nil {
			attached = w.attached(n)
		}
		return err
	})
	return attached, err
}

// CreateNetwork implements backend.Engine. Without subnets, it picks one.
func (w *World) CreateNetwork(ctx context.Context, spec engine.Network) (id string, err error) {
	err = w.do(ctx, "CreateNetwork", spec.Name, "", func() error {
		n := &network{Network: spec, autoSubnet: len(spec.Subnets) == 0}
		if n.autoSubnet {
			gateway := netip.AddrFrom4([4]byte{172, 18, 0, 1})
			n.Subnets = []engine.Subnet{{Prefix: netip.PrefixFrom(gateway, 16).Masked(), Gateway: gateway}}
		}
		for _, other := range w.networks {
			if other.Name == n.Name {
				return failure.Errorf(engine.ErrConflict, "network with name %s already exists", n.Name)
			}
			for _, subnet := range other.Subnets {
				if slices.ContainsFunc(n.Subnets, func(own engine.Subnet) bool { return own.Prefix.Overlaps(subnet.Prefix) }) {
					return failure.Errorf(engine.ErrConflict, "Pool overlaps with other one on this address space")
				}
			}
		}
		n.ID = w.newID()
		w.networks, id = append(w.networks, n), n.ID
		return nil
	})
	return id, err
}

// RemoveNetwork implements backend.Engine.
func (w *World) RemoveNetwork(ctx context.Context, name string) error {
	return w.do(ctx, "RemoveNetwork", name, "", func() error {
		n, _ := w.network(name)
		if n != nil && len(w.attached(n)) > 0 {
			return fmt.Errorf("network %s has active endpoints", n.Name)
		}
		w.networks = slices.DeleteFunc(w.networks, func(other *network) bool { return other == n })
		return nil
	})
}

// Connect implements backend.Engine.
func (w *World) Connect(ctx context.Context, name string, endpoint engine.Endpoint) error {
	return w.doOn(ctx, "Connect", name, endpoint.Network, func(c *container) error { return w.connect(c, endpoint) })
}

func (w *World) connect(c *container, endpoint engine.Endpoint) error {
	n, err := w.network(endpoint.Network)
	if err != nil {
		return err
	}
	if _, on := c.endpoints[n.Name]; on {
		return failure.Errorf(engine.ErrConflict, "endpoint %s already exists in network %s", c.spec.Name, n.Name)
	}
	for _, address := range endpoint.Addresses {
		if n.autoSubnet {
			return errors.New("user specified IP address is supported only when connecting to networks with user configured subnets")
		}
		if !slices.ContainsFunc(n.Subnets, func(subnet engine.Subnet) bool { return subnet.Prefix.Contains(address) }) {
			return fmt.Errorf("no configured subnet contains the IP address %s", address)
		}
	}
	c.endpoints[n.Name], c.networkIDs[n.Name] = endpoint, n.ID
	return nil
}

// addressConflict returns why two containers cannot run at once. Host ports are left out:
// nothing listens on them, so kjoin would now and then pick one twice.
func addressConflict(a, b *container) error {
	for name, endpoint := range a.endpoints {
		for _, address := range endpoint.Addresses {
			if slices.Contains(b.endpoints[name].Addresses, address) {
				return fmt.Errorf("the address %s is already in use", address)
			}
		}
	}
	return nil
}

// Disconnect implements backend.Engine.
func (w *World) Disconnect(ctx context.Context, name, from string) error {
	return w.doOn(ctx, "Disconnect", name, "", func(c *container) error {
		// A container is taken off a network by its name, even if the network is gone.
		if _, on := c.endpoints[from]; on {
			delete(c.endpoints, from)
			return nil
		}
		n, err := w.network(from)
		if err == nil {
			delete(c.endpoints, n.Name)
		}
		return err
	})
}
