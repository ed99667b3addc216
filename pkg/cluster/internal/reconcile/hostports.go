package reconcile

import (
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// keptPorts returns the host ports that a node's next container takes over, and those of some mappings that need another.
// The API's port stays, and so does the one that kjoin has picked for a mapping.
func (m *member) keptPorts(mappings []config.PortMapping) (kept []engine.Port, fresh []config.PortMapping) {
	kept, fresh = slices.Clone(m.details.Ports), slices.Clone(mappings)
	others := slices.Clone(m.details.Ports)
	held := slices.Clone(m.Stored.ExtraPortMappings)
	for _, exactly := range []bool{true, false} {
		held = slices.DeleteFunc(held, func(mapping config.PortMapping) bool {
			at := slices.IndexFunc(others, func(port engine.Port) bool {
				if !exactly {
					port.HostPort = int(mapping.HostPort)
				}
				return port == network.PortOf(mapping)
			})
			if at < 0 {
				return false
			}
			if stays := slices.Index(fresh, mapping); stays >= 0 {
				fresh = slices.Delete(fresh, stays, stays+1)
			} else {
				kept = onlyIn(kept, others[at:at+1])
			}
			others = slices.Delete(others, at, at+1)
			return true
		})
	}
	return kept, fresh
}

// portUse is a host port, and the step that takes it or gives it up.
type portUse struct {
	engine.Port
	by   string
	step int
}

// The steps that take and give up host ports, in their order. Each control plane is a step of its own.
const (
	registryStep = iota
	firstControlPlaneStep
	workersStep = iota + config.MaxNodes
	closeStep
	addStep
	deleteStep
	openStep
	never
)

// checkHostPorts refuses a host port that would be in use when its step comes.
func (d *decision) checkHostPorts() error {
	held, taken := d.portUses()
	for _, use := range taken {
		at := slices.IndexFunc(held, func(other portUse) bool { return other.HostPort == use.HostPort && other.Protocol == use.Protocol })
		switch {
		case use.HostPort == 0:
		case at >= 0 && held[at].step > use.step && held[at].step != never:
			err := failure.Errorf(failure.ErrRefused, "the host port %d would move from %s to %s, which one apply cannot do", use.HostPort, held[at].by, use.by)
			return failure.WithFix(err, "first apply a config without that port")
		case (at < 0 || held[at].step == never) && d.Host.SharesHost() && !d.Spread() && network.InUse(use.Port):
			err := failure.Errorf(failure.ErrRefused, "the host port %d, for %s, is in use", use.HostPort, use.by)
			return failure.WithFix(err, "free the port, or choose another")
		}
	}
	return nil
}

// portUses returns the host ports that the cluster holds, and those that it is to take.
func (d *decision) portUses() (held, taken []portUse) {
	take := func(by string, step int, mappings ...config.PortMapping) {
		for _, mapping := range mappings {
			taken = append(taken, portUse{network.PortOf(mapping), by, step})
		}
	}
	if was, will := d.Record.Config.LocalRegistry, d.target.LocalRegistry; was == nil && will != nil {
		take("the local registry", registryStep, network.RegistryMapping(*will))
	} else if was != nil && will == nil {
		held = append(held, portUse{network.PortOf(network.RegistryMapping(*was)), "the local registry", closeStep})
	}
	for i, m := range d.staying {
		step := workersStep
		if m.Role == state.ControlPlane {
			step = firstControlPlaneStep + i
		}
		kept, fresh := m.keptPorts(d.wanted(m).ExtraPortMappings)
		for _, port := range m.details.Ports {
			held = append(held, portUse{port, m.Name(), map[bool]int{true: never, false: step}[slices.Contains(kept, port)]})
		}
		take(m.Name(), step, fresh...)
	}
	for _, port := range d.ports.closing {
		held = append(held, portUse{port.Binding(), "the published ports", closeStep})
	}
	for _, n := range d.newNodes() {
		take("a new node", addStep, n.ExtraPortMappings...)
	}
	for _, n := range d.leaving {
		for _, mapping := range n.Stored.ExtraPortMappings {
			held = append(held, portUse{network.PortOf(mapping), n.Name(), deleteStep})
		}
	}
	for _, request := range d.ports.opening {
		take("the published ports", openStep, request.Mappings...)
	}
	// A node that a killed apply has left holds ports that it gives up before any step.
	return held, slices.DeleteFunc(taken, func(use portUse) bool { return use.step == addStep && len(d.leftovers) > 0 })
}
