package config

import (
	"cmp"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/docker/go-connections/nat"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// maxPorts limits the ports of one request, since each takes a container.
const maxPorts = 32

// ParsePorts reads Docker's syntax for publishing, [[ADDRESS:][HOSTPORT]:]PORT[/PROTOCOL].
// A range, such as 8000-8002:30000-30002, gives a mapping for each port.
func ParsePorts(text string) ([]PortMapping, error) {
	invalid := func(why string) error {
		return failure.Errorf(failure.ErrInvalid, "%s is not of the form [[ADDRESS:][HOSTPORT]:]PORT[/udp]: %s", quote(text), why)
	}
	parsed, err := nat.ParsePortSpec(text)
	if err != nil {
		return nil, invalid(err.Error())
	}
	var mappings []PortMapping
	for _, each := range parsed {
		hostPort, err := strconv.ParseUint(cmp.Or(each.Binding.HostPort, "0"), 10, 16)
		if err != nil {
			return nil, invalid("one port cannot have a range of host ports")
		}
		if each.Port.Int() == 0 {
			return nil, invalid("the port cannot be 0")
		}
		mappings = append(mappings, PortMapping{
			ListenAddress: each.Binding.HostIP, HostPort: int32(hostPort), ContainerPort: int32(each.Port.Int()), // a port fits
			Protocol: Protocol(strings.ToUpper(each.Port.Proto())),
		})
	}
	return mappings, nil
}

func defaultMappings(mappings []PortMapping, listenAddress string) {
	for i := range mappings {
		m := &mappings[i]
		m.HostPort = canonicalPort(m.HostPort)
		m.ListenAddress = canonicalAddress(cmp.Or(m.ListenAddress, listenAddress))
		m.Protocol = cmp.Or(canonical(m.Protocol, protocols), TCP)
		if m.Service != "" && !strings.Contains(m.Service, "/") {
			m.Service = "default/" + m.Service
		}
	}
}

func (c *Cluster) checkPublished(p *problems, taken hostPorts) {
	if len(c.Ports) > maxPorts {
		p.addf("ports", "has %d ports, and at most %d can be published at once", len(c.Ports), maxPorts)
		return
	}
	for i, m := range c.Ports {
		at := field("ports").index(i)
		taken.checkMapping(at, m)
		namespace, name, _ := strings.Cut(m.Service, "/")
		if m.Service != "" && len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Label(name)) > 0 {
			p.addf(at.child("service"), "is not the name of a Service: write NAME or NAMESPACE/NAME")
		}
		// Traffic is forwarded by the kernel, which cannot change its family.
		family := c.Networking.IPFamily
		if address, err := netip.ParseAddr(m.ListenAddress); err == nil && (family == IPv4 && address.Is6() || family == IPv6 && address.Is4()) {
			p.addf(at.child("listenAddress"), "%s is of another IP family than the cluster, which is %s", address, family)
		}
	}
}

func (c *Cluster) portWarnings() (warnings []string) {
	for _, m := range c.Ports {
		if address, _ := netip.ParseAddr(m.ListenAddress); !address.IsLoopback() {
			warnings = append(warnings, fmt.Sprintf("the port %d is published on %s, where other machines may reach it", m.ContainerPort, address))
		}
	}
	return warnings
}
