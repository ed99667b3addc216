package cluster

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/companion"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// State is how a cluster or a node is, as far as Docker knows.
type State string

// The states. Later releases may add more.
const (
	Running State = "running"
	Stopped State = "stopped"
	// Paused is a node that Docker has frozen, or a cluster of which every part is. Start resumes it.
	Paused State = "paused"
	// Degraded is a cluster of which a part is stopped, paused, disconnected or removed.
	Degraded State = "degraded"
	// Disconnected is a node that runs but is off the network.
	Disconnected State = "disconnected"
	// Unreachable is a node whose engine does not answer, in a cluster on several engines.
	Unreachable State = "unreachable"
	// Incomplete means that the command which makes it, or one of its nodes, has not finished,
	// or that no control plane is left.
	Incomplete State = "incomplete"
)

// Info describes a cluster.
type Info struct {
	Name  string `json:"name"`
	State State  `json:"state"`
	// Context is the name of its kubeconfig entries.
	Context string `json:"context"`
	// Version is the Kubernetes version of its first control plane.
	Version string `json:"version"`
	// Distribution is what installed Kubernetes. It is empty if the cluster's record cannot be read.
	Distribution config.Distribution `json:"distribution,omitempty"`
	// Network is its Docker network.
	Network string `json:"network"`
	// API and Registry are where those are published on the engine's host, if they are.
	API      *Port `json:"api,omitempty"`
	Registry *Port `json:"registry,omitempty"`
	// Nodes are sorted by name.
	Nodes []NodeInfo `json:"nodes"`
	// SimulatedNodes is how many simulated nodes the cluster has. Nodes does not list them.
	SimulatedNodes int `json:"simulatedNodes,omitempty"`
	// Connected names the clusters that it is connected to.
	Connected []string `json:"connected,omitempty"`
	// Problems name the containers that were removed without kjoin, which Start cannot bring back,
	// and the engines that do not answer.
	Problems []Problem `json:"problems,omitempty"`
}

// Problem is something that a cluster has lost, or that does not work.
type Problem struct {
	Message string `json:"message"`
	// Fix is what to do next, and Remedy the command that does it, if one does.
	Fix    string `json:"fix"`
	Remedy Remedy `json:"-"`
}

// NodeInfo describes a node.
type NodeInfo struct {
	Name  string      `json:"name"`
	Role  config.Role `json:"role"`
	State State       `json:"state"`
	// Addresses are its own on the cluster's network, IPv4 first.
	Addresses []string `json:"addresses"`
	Version   string   `json:"version"`
	Ports     []Port   `json:"ports"`
	// Engine is its Docker context, in a cluster on several engines.
	Engine string `json:"engine,omitempty"`
}

// Port is a container's port that is published on the engine's host.
type Port struct {
	HostAddress   string          `json:"hostAddress"`
	HostPort      int             `json:"hostPort"`
	ContainerPort int             `json:"containerPort"`
	Protocol      config.Protocol `json:"protocol"`
}

// List describes every cluster, sorted by name.
func (p *Provider) List(ctx context.Context) ([]Info, error) {
	clusters, err := state.List(ctx, p.backend.Engine)
	if err != nil {
		return nil, err
	}
	infos := []Info{}
	for _, cluster := range clusters {
		info, err := describe(ctx, cluster)
		if err != nil {
			return nil, err
		}
		infos = append(infos, info)
	}
	return infos, nil
}

// Info describes the cluster as it is now.
func (c *Cluster) Info(ctx context.Context) (Info, error) {
	cluster, err := state.Find(ctx, c.provider.backend.Engine, c.name)
	if err != nil {
		return Info{}, err
	}
	return describe(ctx, cluster)
}

func describe(ctx context.Context, cluster *state.Cluster) (Info, error) {
	info := Info{Name: cluster.Name, Context: cluster.Context, Nodes: []NodeInfo{}}
	seen := map[State]bool{}
	// A cluster whose record cannot be read is still listed.
	record, _ := cluster.Record(ctx)
	if record != nil {
		info.Distribution, info.SimulatedNodes = config.Distribution(record.Distribution.Name), record.SimulatedCount()
		for _, peer := range record.Peers {
			info.Connected = append(info.Connected, peer.Name)
		}
	}
	for _, container := range companion.Needed(cluster, record) {
		if record != nil {
			container.Version = record.VersionOf(container)
		}
		node, err := describeContainer(ctx, container)
		// Another command may be deleting it.
		if errors.Is(err, failure.ErrNotFound) {
			continue
		}
		if err != nil {
			return Info{}, err
		}
		seen[node.State] = true
		if info.Network == "" {
			info.Network, info.Version = container.Network, container.Version
		}
		for _, port := range node.Ports {
			if container.Role == state.Registry {
				info.Registry = &port
			} else if port.ContainerPort == network.APIPort && (container.Role == state.Balancer || container.IsNode() && info.API == nil) {
				info.API = &port
			}
		}
		if container.IsNode() {
			info.Nodes = append(info.Nodes, node)
		}
	}
	if record != nil {
		for _, n := range cluster.Unseen(record) {
			info.Nodes = append(info.Nodes, NodeInfo{
				Name: n.Name, Role: config.Role(n.Role), State: Unreachable, Engine: n.Engine, Addresses: network.Strings(network.Of(record).Node(n.Slot)), Ports: []Port{},
			})
		}
	}
	slices.SortFunc(info.Nodes, func(a, b NodeInfo) int { return strings.Compare(a.Name, b.Name) })
	if !seen[Incomplete] || len(cluster.Outages) > 0 {
		info.Problems = problemsOf(cluster, record)
	}
	switch {
	case seen[Incomplete] || len(cluster.With(state.ControlPlane))+len(cluster.Outages) == 0:
		info.State = Incomplete
	case len(info.Problems) > 0:
		info.State = Degraded
	case len(seen) == 1 && seen[Paused]:
		info.State = Paused
	case len(seen) == 1 && seen[Running]:
		info.State = Running
	case len(seen) == 1 && seen[Stopped]:
		info.State = Stopped
	default:
		info.State = Degraded
	}
	return info, nil
}

// problemsOf compares a cluster with its record, which may be nil.
func problemsOf(cluster *state.Cluster, record *state.Record) (problems []Problem) {
	var losses []error
	if err := cluster.ErrOutages(record); err != nil {
		losses = append(losses, err)
	}
	if cluster.ControlPlanesRemoved() {
		losses = append(losses, cluster.ErrIncomplete())
	} else if record != nil {
		losses = append(losses, companion.Removed(cluster, record)...)
	}
	for _, loss := range losses {
		problems = append(problems, problemOf(loss))
	}
	return problems
}

func problemOf(err error) Problem {
	described := failure.Describe(err)
	return Problem{described.Error(), described.Fix, Remedy(described.Remedy)}
}

func describeContainer(ctx context.Context, container state.Container) (NodeInfo, error) {
	details, err := container.Inspect(ctx)
	// A listing may be out of date; see state.Cluster.ConfirmStates.
	container.State = details.State
	complete := true
	if err == nil && container.IsNode() {
		complete, err = container.IsComplete(ctx, details)
	}
	node := NodeInfo{
		Name: container.Name(), Role: config.Role(container.Role), State: Running,
		Addresses: network.Strings(container.Addresses), Version: container.Version, Ports: []Port{}, Engine: container.EngineName,
	}
	switch {
	case !complete:
		node.State = Incomplete
	case container.Paused():
		node.State = Paused
	case !container.Running():
		node.State = Stopped
	case !container.Connected():
		node.State = Disconnected
	}
	for _, port := range details.Ports {
		node.Ports = append(node.Ports, Port{port.HostAddress, port.HostPort, port.ContainerPort, config.Protocol(strings.ToUpper(port.Protocol))})
	}
	return node, err
}
