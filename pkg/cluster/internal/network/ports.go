package network

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// kjoin picks host ports itself, because Docker would pick others at each start.
// They lie below the kernel's ephemeral ports, so no connection takes one while
// a cluster is stopped, and below NodePorts, which users publish one to one.
const (
	firstPort = 20000
	portCount = 10000
)

// PortPicker picks free host ports. It holds those that are reserved, though
// nothing listens on them yet.
type PortPicker map[int]bool

// NewPortPicker reserves the ports that a config names, those of stopped nodes,
// which need them again at their next start, and some more.
func NewPortPicker(ctx context.Context, e Engine, cluster *config.Cluster, more ...int) (PortPicker, error) {
	containers, err := e.Containers(ctx, state.LabelCluster)
	if err != nil {
		return nil, err
	}
	reserved := FixedPorts(cluster)
	for _, container := range containers {
		if container.Running() {
			continue
		}
		details, err := e.Inspect(ctx, container.ID)
		if err != nil && !errors.Is(err, failure.ErrNotFound) {
			return nil, err
		}
		reserved = append(reserved, details.Ports...)
	}
	picker := PortPicker{}
	for _, port := range reserved {
		picker[port.HostPort] = true
	}
	for _, port := range more {
		picker[port] = true
	}
	return picker, nil
}

// Pick returns the ports of some mappings, with a free host port for each that has none.
func (p PortPicker) Pick(mappings ...config.PortMapping) ([]engine.Port, error) {
	var ports []engine.Port
	for _, mapping := range mappings {
		port := PortOf(mapping)
		for tries := 0; mapping.HostPort == 0 && (port.HostPort == 0 || p[port.HostPort] || InUse(port)); tries++ {
			if tries == 10*portCount {
				return nil, errors.New("found no free host port")
			}
			port.HostPort = firstPort + rand.IntN(portCount)
		}
		p[port.HostPort] = true
		ports = append(ports, port)
	}
	return ports, nil
}

// PickPublished is Pick for the mappings of forwarders, whose defaults are applied.
func (p PortPicker) PickPublished(mappings ...config.PortMapping) (ports []state.Port, err error) {
	picked, err := p.Pick(mappings...)
	for i, port := range picked {
		address, parseErr := netip.ParseAddr(port.HostAddress)
		ports = append(ports, state.Port{
			HostAddress: address, HostPort: port.HostPort, Protocol: mappings[i].Protocol, Port: port.ContainerPort,
			Picked: mappings[i].HostPort == 0,
		})
		if namespace, name, found := strings.Cut(mappings[i].Service, "/"); found {
			ports[i].Service = &state.PortService{Namespace: namespace, Name: name, TargetPort: port.ContainerPort}
		}
		err = errors.Join(err, parseErr)
	}
	return ports, err
}

// PortOf returns what Docker publishes for a mapping.
func PortOf(mapping config.PortMapping) engine.Port {
	return engine.Port{
		HostAddress: mapping.ListenAddress, HostPort: int(mapping.HostPort),
		ContainerPort: int(mapping.ContainerPort), Protocol: strings.ToLower(string(mapping.Protocol)),
	}
}

// APIMapping returns how a config publishes the API.
func APIMapping(cluster *config.Cluster) config.PortMapping {
	networking := cluster.Networking
	return config.PortMapping{ListenAddress: networking.APIServerAddress, HostPort: networking.APIServerPort, ContainerPort: APIPort, Protocol: config.TCP}
}

// RegistryMapping returns how the local registry is published.
func RegistryMapping(registry config.LocalRegistry) config.PortMapping {
	return config.PortMapping{ListenAddress: registry.ListenAddress, HostPort: registry.Port, ContainerPort: RegistryPort, Protocol: config.TCP}
}

// RegistryHosts returns the local registry's host and port on the host, and on the cluster's network.
func RegistryHosts(record *state.Record) (onHost, onNetwork string) {
	onHost = fmt.Sprintf("localhost:%d", record.Config.LocalRegistry.Port)
	return onHost, fmt.Sprintf("%s:%d", record.NameOf(state.Registry), RegistryPort)
}

// FixedPorts returns the host ports that a config names.
func FixedPorts(cluster *config.Cluster) []engine.Port {
	mappings := append([]config.PortMapping{APIMapping(cluster)}, cluster.Ports...)
	if cluster.LocalRegistry != nil {
		mappings = append(mappings, RegistryMapping(*cluster.LocalRegistry))
	}
	for _, node := range cluster.Nodes {
		mappings = append(mappings, node.ExtraPortMappings...)
	}
	var ports []engine.Port
	for _, mapping := range mappings {
		if mapping.HostPort > 0 {
			ports = append(ports, PortOf(mapping))
		}
	}
	return ports
}
