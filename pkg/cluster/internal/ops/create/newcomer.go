package create

import (
	"maps"
	"net/netip"
	"slices"
	"strconv"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/create/actions"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
)

// modelFor returns the settings of the config's first node of a role, less its
// fixed host ports, plus what the request adds.
func modelFor(record *state.Record, request Request) (config.Node, nodeimage.Image) {
	model, image := config.Node{Role: request.Role}, record.Images[0]
	if at := slices.IndexFunc(record.Config.Nodes, func(node config.Node) bool { return node.Role == request.Role }); at >= 0 {
		model, image = record.Config.Nodes[at], record.Images[at]
	}
	model.ExtraPortMappings = slices.DeleteFunc(slices.Clone(model.ExtraPortMappings), func(port config.PortMapping) bool { return port.HostPort != 0 })
	labels := map[string]string{}
	maps.Copy(labels, model.Labels)
	maps.Copy(labels, request.Labels)
	model.Labels = labels
	model.Taints = append(slices.DeleteFunc(slices.Clone(model.Taints), func(old config.Taint) bool {
		return slices.ContainsFunc(request.Taints, func(taint config.Taint) bool { return taint.Key == old.Key && taint.Effect == old.Effect })
	}), request.Taints...)
	return model, image
}

// freeName returns the first name that no container or Node object has. A node
// whose container has vanished keeps its name and slot until it is deleted.
func (j *job) freeName(cluster *backend.Cluster, known []kube.Node, role config.Role) string {
	for number := 1; ; number++ {
		name := j.Record.NameOf(state.Role(role))
		if number > 1 {
			name += strconv.Itoa(number)
		}
		if !slices.ContainsFunc(cluster.Containers, func(other state.Container) bool { return other.Name == name }) &&
			!slices.ContainsFunc(known, func(other kube.Node) bool { return other.Name == name }) &&
			!slices.ContainsFunc(j.nodes, func(other *actions.Node) bool { return other.Name == name }) {
			return name
		}
	}
}

func (j *job) freeSlot(cluster *backend.Cluster, known []kube.Node) int {
	for slot := 0; ; slot++ {
		here := func(address netip.Addr) bool { return slices.Contains(j.Record.Network.Node(slot), address) }
		if !slices.ContainsFunc(cluster.Nodes(), func(other state.Container) bool { return other.Slot == slot }) &&
			!slices.ContainsFunc(known, func(other kube.Node) bool { return slices.ContainsFunc(other.Addresses, here) }) &&
			!slices.ContainsFunc(j.nodes, func(other *actions.Node) bool { return other.Slot == slot }) {
			return slot
		}
	}
}
