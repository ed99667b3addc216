package rebuild

import (
	"context"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Ports decides the host ports of a cluster that is made from a snapshot. A port keeps its
// number if that is free. Otherwise it gets the one that it has in the cluster that is replaced, or a new one.
// Only under another name does a cluster get a new one in place of a port that its user chose.
type Ports struct {
	picker network.PortPicker
	// current has the ports of the cluster that is replaced, by container, and api is where that publishes its API.
	current map[string][]engine.Port
	api     engine.Port
	given   []engine.Port
}

// NewPorts returns the Ports for a new cluster, which gets none of some that are known to be taken.
func NewPorts(ctx context.Context, e network.Engine, taken ...int) (*Ports, error) {
	picker, err := network.NewPortPicker(ctx, e, &config.Cluster{}, taken...)
	return &Ports{picker: picker, current: map[string][]engine.Port{}}, err
}

// PortsReplacing returns the Ports for the containers that replace a cluster's.
func PortsReplacing(ctx context.Context, cluster *backend.Cluster) (*Ports, error) {
	p, err := NewPorts(ctx, cluster.Engine)
	if err != nil {
		return nil, err
	}
	for _, c := range cluster.LongRunning() {
		details, err := c.Inspect(ctx)
		if err != nil {
			return nil, err
		}
		p.current[c.Name()] = details.Ports
	}
	// A cluster that has lost its load balancer publishes no API.
	p.api, _ = cluster.APIPort(ctx)
	return p, nil
}

// assign returns the ports of each saved container by its saved name, and those that are published by themselves.
func (p *Ports) assign(s Snapshot, cluster state.Identity) (ports map[string][]engine.Port, published []state.Port, err error) {
	ports = map[string][]engine.Port{}
	for _, saved := range s.Containers {
		for _, port := range saved.Ports {
			given, err := p.give(s, cluster, port, p.current[s.nameIn(cluster, saved.Name)])
			if err != nil {
				return nil, nil, err
			}
			ports[saved.Name] = append(ports[saved.Name], given)
		}
	}
	var forwarded []engine.Port
	for name, current := range p.current {
		if strings.HasPrefix(name, cluster.NameOf(state.Forwarder)+"-") {
			forwarded = append(forwarded, current...)
		}
	}
	for _, port := range s.Record.Ports {
		current := forwarded
		// The snapshot's own cluster may have got other ports to the same target since. Those are no stand-ins.
		if cluster.Name == s.Record.Name && p.isFree(port.Binding()) {
			current = nil
		}
		given, err := p.give(s, cluster, port.Binding(), current)
		if err != nil {
			return nil, nil, err
		}
		port.HostPort = given.HostPort
		published = append(published, port)
	}
	// A load balancer that was added after the snapshot has moved the API, and kubeconfigs have its port.
	if p.api.HostPort != 0 && !slices.Contains(p.given, p.api) {
		publisher := append(s.With(state.Balancer), s.With(state.ControlPlane)...)[0]
		ports[publisher.Name] = append(ports[publisher.Name], p.api)
	}
	return ports, published, nil
}

// give returns what a saved port becomes. current are the ports of the container that its own replaces.
func (p *Ports) give(s Snapshot, cluster state.Identity, saved engine.Port, current []engine.Port) (port engine.Port, err error) {
	// Two clones that are made at once would both find a port free. So under another
	// name, a cluster tries to keep only the ports that its user chose.
	chosen := !network.IsPicked(saved.HostPort)
	like := slices.IndexFunc(current, func(other engine.Port) bool {
		other.HostPort, port = saved.HostPort, other
		return other == saved && !slices.Contains(p.given, port)
	})
	switch {
	case p.isOwn(saved) && !slices.Contains(p.given, saved):
		port = saved
	case like >= 0:
		port = current[like]
	case (chosen || cluster.Name == s.Record.Name) && p.isFree(saved):
		port = saved
	case chosen && cluster.Name == s.Record.Name:
		err := failure.Errorf(failure.ErrRefused, "the snapshot %s publishes the host port %d, which is in use", s.Name,
			saved.HostPort)
		return port, failure.WithFix(err,
			"free that port, or create the cluster from the snapshot under another name, which picks another port")
	default:
		picked, err := p.picker.Pick(config.PortMapping{
			ListenAddress: saved.HostAddress, ContainerPort: int32(saved.ContainerPort), Protocol: config.Protocol(strings.ToUpper(saved.Protocol)), // a port fits
		})
		if err != nil {
			return port, err
		}
		if port = picked[0]; chosen {
			s.Events.Warnf("the host port %d is in use, so this cluster has %d in its place", saved.HostPort, port.HostPort)
		}
	}
	p.given = append(p.given, port)
	return port, nil
}

func (p *Ports) isFree(port engine.Port) bool {
	return !p.picker[port.HostPort] && !network.InUse(port)
}

func (p *Ports) isOwn(port engine.Port) bool {
	for _, current := range p.current {
		if slices.Contains(current, port) {
			return true
		}
	}
	return false
}
