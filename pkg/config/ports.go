package config

import (
	"cmp"
	"net/netip"
	"slices"
)

const maxPort = 65535

// binding is a port on the host, on one address or on all of a family's.
type binding struct {
	engine   string
	address  netip.Addr
	port     int32
	protocol Protocol
}

// wildcard widens b to its whole family. Docker binds 0.0.0.0 and :: separately.
func (b binding) wildcard() binding {
	if b.address.Is4() {
		b.address = netip.IPv4Unspecified()
	} else {
		b.address = netip.IPv6Unspecified()
	}
	return b
}

// hostPorts finds the fields that ask for the same port on the host.
type hostPorts struct {
	found *problems
	// engine is the engine whose ports are being checked. It is empty for the first engine, and for a node
	// that names none. A create repeats the check once it has chosen an engine for each node.
	engine string
	// exact maps each binding to its field. widened does so by the binding's wildcard.
	exact, widened map[binding]field
}

func (c *Cluster) checkPorts(p *problems) {
	ports := hostPorts{found: p, exact: map[binding]field{}, widened: map[binding]field{}}
	ports.reserve("networking.apiServerAddress", c.Networking.APIServerAddress, "networking.apiServerPort", c.Networking.APIServerPort, TCP)
	if r := c.LocalRegistry; r != nil {
		ports.reserve("localRegistry.listenAddress", r.ListenAddress, "localRegistry.port", r.Port, TCP)
	}
	for i, node := range c.Nodes {
		machine := ports
		if slices.Index(c.Engines, node.Engine) != 0 {
			machine.engine = node.Engine
		}
		for j, m := range node.ExtraPortMappings {
			at := field("nodes").index(i).child("extraPortMappings").index(j)
			if machine.checkMapping(at, m); m.Service != "" {
				p.addf(at.child("service"), "belongs under ports; a node's own port cannot lead to a Service")
			}
		}
	}
	c.checkPublished(p, ports)
}

func (h hostPorts) checkMapping(at field, m PortMapping) {
	if m.ContainerPort < 1 || m.ContainerPort > maxPort {
		h.found.addf(at.child("containerPort"), "must be set to a port from 1 to %d", maxPort)
	}
	checkEnum(h.found, at.child("protocol"), m.Protocol, protocols)
	h.reserve(at.child("listenAddress"), m.ListenAddress, at.child("hostPort"), m.HostPort, m.Protocol)
}

func (h hostPorts) reserve(addressAt field, addressText string, portAt field, port int32, protocol Protocol) {
	address, err := netip.ParseAddr(addressText)
	validAddress := err == nil && address.Zone() == ""
	if !validAddress {
		h.found.addf(addressAt, "%s is not an IP address such as 127.0.0.1 or ::1", quote(addressText))
	}
	if port < 0 || port > maxPort {
		h.found.addf(portAt, "must be a port from 1 to %d, or 0 for a free one, not %d", maxPort, port)
		return
	}
	if port == 0 || !validAddress {
		return
	}
	b := binding{h.engine, address, port, protocol}
	takenBy := cmp.Or(h.exact[b], h.exact[b.wildcard()])
	if takenBy == "" && address.IsUnspecified() {
		takenBy = h.widened[b]
	}
	if takenBy != "" {
		h.found.addf(portAt, "host port %d is already taken by %s", port, takenBy)
		return
	}
	h.exact[b], h.widened[b.wildcard()] = portAt, portAt
}
