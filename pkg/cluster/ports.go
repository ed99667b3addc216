package cluster

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/ports"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// PublishedPort is a port on the engine's host that leads to the nodes or to a Service.
type PublishedPort struct {
	// Port's ContainerPort is that of the nodes, or of the Service.
	Port
	// Service is NAMESPACE/NAME, or empty for a port of the nodes.
	Service string `json:"service,omitempty"`
	// Addon is the add-on that the port was published for, such as "gateway", or empty.
	Addon string `json:"addon,omitempty"`
	// Address is the HOST:PORT that a client connects to.
	Address string `json:"address"`
}

// PortOptions say where published ports lead. The zero value is the nodes.
type PortOptions struct {
	// Service is the [NAMESPACE/]NAME of a Service of any type, whose ports the mappings' ContainerPorts are.
	Service string
}

// AddPorts publishes ports of a running cluster on the engine's host, and restarts nothing.
// A mapping is on loopback by default, and gets a free host port if it has none; see also
// [config.ParsePorts]. If one cannot be published, none is.
func (c *Cluster) AddPorts(ctx context.Context, mappings []config.PortMapping, options PortOptions) ([]PublishedPort, error) {
	cluster, err := c.provider.backend.Open(ctx, c.name)
	if err != nil {
		return nil, err
	}
	added, err := ports.Add(ctx, c.provider.backend, c.name, mappings, options.Service)
	if err != nil {
		return nil, err
	}
	return describePorts(added, cluster.Host.RemoteHost()), nil
}

// Ports returns the ports that AddPorts and the config's Ports have published, sorted by host port.
func (c *Cluster) Ports(ctx context.Context) ([]PublishedPort, error) {
	cluster, err := c.provider.backend.Open(ctx, c.name)
	if err != nil {
		return nil, err
	}
	if err := cluster.CheckFirstEngine("its ports"); err != nil {
		return nil, err
	}
	published := describePorts(cluster.Record.Ports, cluster.Host.RemoteHost())
	slices.SortStableFunc(published, func(a, b PublishedPort) int { return a.HostPort - b.HostPort })
	return published, nil
}

// DeletePorts takes published ports back. Only the host's side of each Port counts, and an empty
// HostAddress or Protocol matches any. One that matches nothing is an [ErrNotFound], and nothing changes.
func (c *Cluster) DeletePorts(ctx context.Context, hostPorts ...Port) error {
	if len(hostPorts) == 0 {
		return failure.Errorf(ErrInvalid, "no port is named")
	}
	var selectors []ports.Selector
	for _, port := range hostPorts {
		address, err := netip.ParseAddr(port.HostAddress)
		if err != nil && port.HostAddress != "" {
			return failure.Errorf(ErrInvalid, "%q is not an IP address", port.HostAddress)
		}
		selectors = append(selectors, ports.Selector{Address: address, Port: port.HostPort, Protocol: config.Protocol(strings.ToUpper(string(port.Protocol)))})
	}
	return ports.Delete(ctx, c.provider.backend, c.name, selectors)
}

// describePorts takes the name of the machine that publishes the ports, or "" for this one.
func describePorts(stored []state.Port, remote string) []PublishedPort {
	published := []PublishedPort{}
	for _, port := range stored {
		host := port.HostAddress.String()
		switch {
		case !port.HostAddress.IsUnspecified():
		case remote != "":
			host = remote
		case port.HostAddress.Is4():
			host = "127.0.0.1"
		default:
			host = "::1"
		}
		described := PublishedPort{
			Port:    Port{port.HostAddress.String(), port.HostPort, port.Port, port.Protocol},
			Address: net.JoinHostPort(host, strconv.Itoa(port.HostPort)), Addon: port.Addon,
		}
		if port.Service != nil {
			described.Service = port.Service.Namespace + "/" + port.Service.Name
		}
		published = append(published, described)
	}
	return published
}
