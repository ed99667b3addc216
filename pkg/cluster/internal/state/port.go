package state

import (
	"cmp"
	"net/netip"
	"strconv"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/config"
)

// Port is a host port that leads to the nodes or to a Service. It is stored in the Record.
type Port struct {
	HostAddress netip.Addr      `json:"hostAddress"`
	HostPort    int             `json:"hostPort"`
	Protocol    config.Protocol `json:"protocol"`
	// Port is that of the nodes, or of the Service.
	Port    int          `json:"port"`
	Service *PortService `json:"service,omitempty"`
	// Picked says that kjoin chose the HostPort.
	Picked bool `json:"picked,omitempty"`
	// Addon is the add-on that the port was published for, if any.
	Addon string `json:"addon,omitempty"`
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

// Binding returns what Docker publishes for the port.
func (p Port) Binding() engine.Port {
	address, protocol := p.HostAddress.String(), strings.ToLower(string(p.Protocol))
	return engine.Port{HostAddress: address, HostPort: p.HostPort, ContainerPort: p.Port, Protocol: protocol}
}

// Host returns the host's side in Docker's syntax, such as 127.0.0.1:8080/tcp.
func (p Port) Host() string {
	return netip.AddrPortFrom(p.HostAddress, uint16(p.HostPort)).String() + "/" + strings.ToLower(string(p.Protocol)) // a port fits
}

// Mapping returns the port as a config has it.
func (p Port) Mapping() config.PortMapping {
	mapping := config.PortMapping{
		ListenAddress: p.HostAddress.String(), Protocol: p.Protocol,
		HostPort: int32(p.HostPort), ContainerPort: int32(p.Port), // a port fits
	}
	if p.Service != nil {
		mapping.Service = p.Service.Namespace + "/" + p.Service.Name
	}
	return mapping
}

// Serves reports whether the port is one that a resolved mapping asks for.
func (p Port) Serves(mapping config.PortMapping) bool {
	mapping.HostPort = cmp.Or(mapping.HostPort, p.Mapping().HostPort)
	return p.Addon == "" && p.Mapping() == mapping
}
