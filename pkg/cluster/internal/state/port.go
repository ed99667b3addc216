package state

import (
	"context"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/config"
)

// Forwarder is the role of the container that publishes a Port.
const Forwarder Role = "port"

// Port is a host port that leads to the nodes or to a Service. It is stored in the Record.
type Port struct {
	HostAddress netip.Addr      `json:"hostAddress"`
	HostPort    int             `json:"hostPort"`
	Protocol    config.Protocol `json:"protocol"`
	// Port is that of the nodes, or of the Service.
	Port    int          `json:"port"`
	Service *PortService `json:"service,omitempty"`
}

// PortService is the Service behind a Port.
type PortService struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Address is used until cluster DNS gives one. A headless or ExternalName Service has none.
	Address netip.Addr `json:"address,omitzero"`
	// TargetPort is where the Service's addresses listen. Only for a headless one does it differ from the Port.
	TargetPort int `json:"targetPort"`
}

// ForwarderName returns the name of a port's container.
func (i Identity) ForwarderName(port Port) string {
	name := i.NameOf(Forwarder) + "-" + strconv.Itoa(port.HostPort)
	if port.Protocol != config.TCP {
		name += "-" + strings.ToLower(string(port.Protocol))
	}
	if address := port.HostAddress.String(); address != "127.0.0.1" {
		name += "-" + strings.ReplaceAll(address, ":", "_")
	}
	return name
}

// RemoveForwarders removes the containers of all ports but some, and drops them from the cluster's Containers.
func (c *Cluster) RemoveForwarders(ctx context.Context, except []Port) error {
	goes := func(container Container) bool {
		isOf := func(port Port) bool { return c.ForwarderName(port) == container.Name() }
		return container.Role == Forwarder && !slices.ContainsFunc(except, isOf)
	}
	err := plan.Each(c.With(Forwarder), func(container Container) error {
		if !goes(container) {
			return nil
		}
		return container.Remove(ctx)
	})
	if err == nil {
		c.Containers = slices.DeleteFunc(slices.Clone(c.Containers), goes)
	}
	return err
}

// Host returns the host's side in Docker's syntax, such as 127.0.0.1:8080/tcp.
func (p Port) Host() string {
	return netip.AddrPortFrom(p.HostAddress, uint16(p.HostPort)).String() + "/" + strings.ToLower(string(p.Protocol)) // a port fits
}
