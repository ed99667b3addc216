package reconcile

import (
	"cmp"
	"context"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/ports"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/stack"
	"github.com/kjoin/kjoin/pkg/config"
)

// portChanges is how the published ports differ.
type portChanges struct {
	keeping, closing []state.Port
	opening          []ports.Request
}

func (d *decision) decidePorts() {
	for _, port := range d.Record.Ports {
		// A killed command may have left a port whose container has never run.
		if found := d.Named(d.ForwarderName(port)).Containers; len(found) > 0 && found[0].State != "created" {
			d.ports.keeping = append(d.ports.keeping, port)
		}
	}
	unused := slices.Clone(d.ports.keeping)
	take := func(serves func(state.Port) bool) bool {
		at := slices.IndexFunc(unused, serves)
		if at >= 0 {
			unused = slices.Delete(unused, at, at+1)
		}
		return at >= 0
	}
	// Those that name a host port choose first.
	mappings := slices.SortedStableFunc(slices.Values(d.asked.Ports), func(a, b config.PortMapping) int {
		return cmp.Compare(min(b.HostPort, 1), min(a.HostPort, 1))
	})
	mappings = slices.DeleteFunc(mappings, func(m config.PortMapping) bool {
		return take(func(port state.Port) bool { return port.Serves(m) || d.standsIn(port, m) })
	})
	if len(mappings) > 0 {
		d.ports.opening = append(d.ports.opening, ports.Request{Mappings: mappings, ByName: true})
	}
	for name, mapping := range stack.AddonPorts(d.Record.Ranges, d.target.Addons) {
		if !take(func(port state.Port) bool { return port.Addon == name }) {
			d.ports.opening = append(d.ports.opening, ports.Request{Mappings: []config.PortMapping{mapping}, Addon: name, ByName: true})
		}
	}
	d.ports.keeping = onlyIn(d.ports.keeping, unused)
	d.ports.closing = onlyIn(d.Record.Ports, d.ports.keeping)
}

// standsIn reports whether a clone has got a port in place of a mapping's, which is still in use.
func (d *decision) standsIn(port state.Port, m config.PortMapping) bool {
	anyPort := m
	anyPort.HostPort = 0
	return !d.Record.ClonedFrom.IsZero() && !port.Picked && network.IsPicked(port.HostPort) && port.Serves(anyPort) && network.InUse(network.PortOf(m))
}

func (d *decision) closePorts(ctx context.Context) error {
	if len(d.ports.closing) == 0 {
		return nil
	}
	return d.limited(ctx, func(ctx context.Context) error { return ports.TakeBack(ctx, d.Cluster, d.ports.keeping) })
}

func (d *decision) openPorts(ctx context.Context) error {
	for _, request := range d.ports.opening {
		err := d.limited(ctx, func(ctx context.Context) error {
			_, err := ports.Publish(ctx, d.Cluster, request)
			return err
		})
		if err := cmp.Or(err, d.refresh(ctx)); err != nil {
			return err
		}
	}
	return nil
}
