package distro

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// PodRanges returns the pod CIDRs of the node in a slot, or nil if kjoin does not assign them.
func (d Distribution) PodRanges(slot int) []string {
	if d.Record.Ranges.AllocatesNodeCIDRs || d.Record.Config.Networking.DisableDefaultCNI {
		return nil
	}
	return network.Strings(network.Of(d.Record).PodRanges(slot))
}

// Registration returns all that kjoin and the distribution put on the Node of the node in a slot.
func (d Distribution) Registration(facts NodeFacts, slot int) kube.Registration {
	registration := facts.Marks
	registration.Name, registration.PodRanges = facts.ObjectName, d.PodRanges(slot)
	registration.Labels = map[string]string{}
	maps.Copy(registration.Labels, facts.Marks.Labels)
	maps.Copy(registration.Labels, facts.Labels)
	return registration
}

// StoredRegistration returns the field of that name for a node of the Record.
func (d Distribution) StoredRegistration(facts NodeFacts, n state.Node) *kube.Registration {
	if n.Role != state.Worker || len(facts.Labels) == 0 {
		return nil
	}
	registration := d.Registration(facts, n.Slot)
	// The kubelet sets those itself.
	registration.Taints = nil
	return &registration
}

// RegistrationFile returns the file in which a node keeps its Registration.
func RegistrationFile(registration kube.Registration) (node.File, error) {
	data, err := json.Marshal(registration)
	return node.File{Path: nodefs.Registration, Mode: 0o644, Data: data}, err
}

// ReadRegistration reads a node's RegistrationFile. A node from an earlier release has none.
func ReadRegistration(ctx context.Context, n node.Node) (registration kube.Registration, err error) {
	data, err := n.ReadFile(ctx, nodefs.Registration)
	if err != nil {
		return registration, err
	}
	if err := json.Unmarshal(data, &registration); err != nil {
		return registration, fmt.Errorf("%s on %s: %w", nodefs.Registration, n.Name(), err)
	}
	return registration, nil
}
