package cluster

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/status"
	"github.com/kjoin/kjoin/pkg/config"
)

// Status says whether a cluster works.
type Status struct {
	Name string `json:"name"`
	// Works is true if there are no Problems.
	Works bool `json:"works"`
	// State, Version and Distribution are as in [Info].
	State        State               `json:"state"`
	Version      string              `json:"version"`
	Distribution config.Distribution `json:"distribution,omitempty"`
	Nodes        []NodeStatus        `json:"nodes"`

	ControlPlane Health `json:"controlPlane"`
	DNS          Health `json:"dns"`
	Stack        Health `json:"stack"`

	// SimulatedNodes is zero for a cluster that has none. Nodes leaves them out.
	SimulatedNodes Health `json:"simulatedNodes,omitzero"`
	// Connected is as in [Info].
	Connected []string `json:"connected,omitempty"`
	// API and Registry are as in [Info], and Ports as [Cluster.Ports] returns them.
	API      *Port           `json:"api,omitempty"`
	Registry *Port           `json:"registry,omitempty"`
	Ports    []PublishedPort `json:"ports"`

	// Problems has causes before their effects.
	Problems []Problem `json:"problems"`
}

// NodeStatus is a node as the engine and Kubernetes see it.
type NodeStatus struct {
	NodeInfo
	// Kubernetes is "Ready", "NotReady" or "Unregistered", or "Unknown" while the API does not answer.
	Kubernetes string `json:"kubernetes"`
	Cordoned   bool   `json:"cordoned,omitempty"`
}

// Health is how one part of a cluster is.
type Health struct {
	// State is "ok", "failed", "unknown", or "absent" for a part that the cluster was made without.
	State string `json:"state"`
	// Detail is for people to read.
	Detail string `json:"detail"`
}

// Status examines the cluster for at most 2 seconds, and changes nothing. A cluster that
// does not work is no error, whether its API is down, it is stopped, or it is incomplete.
func (c *Cluster) Status(ctx context.Context) (Status, error) {
	limited, cancel := deadline.Within(ctx, status.Patience)
	defer cancel()
	var info Info
	var describing errgroup.Group
	describing.Go(func() (err error) {
		info, err = c.Info(ctx)
		return err
	})
	unknown := status.Part{State: status.Unknown, Detail: "the cluster cannot be opened"}
	report, ports := status.Report{ControlPlane: unknown, DNS: unknown, Stack: unknown}, []PublishedPort{}
	cluster, openErr := c.provider.backend.Open(ctx, c.name)
	if openErr == nil {
		report, ports = status.Examine(limited, cluster), describePorts(cluster.Record.Ports, cluster.Host.RemoteHost())
	}
	if err := cmp.Or(describing.Wait(), context.Cause(ctx)); err != nil {
		return Status{}, err
	}
	s := Status{
		Name: info.Name, State: info.State, Version: info.Version, Distribution: info.Distribution, Nodes: []NodeStatus{},
		ControlPlane: Health(report.ControlPlane), DNS: Health(report.DNS), Stack: Health(report.Stack),
		SimulatedNodes: Health(report.Simulated), Connected: info.Connected,
		API: info.API, Registry: info.Registry, Ports: ports, Problems: append([]Problem{}, info.Problems...),
	}
	if openErr != nil && len(s.Problems) == 0 {
		report.Problems = []error{openErr}
	}
	for _, problem := range report.Problems {
		s.Problems = append(s.Problems, problemOf(problem))
	}
	for _, n := range info.Nodes {
		s.Nodes = append(s.Nodes, nodeStatus(n, report.Objects))
	}
	s.Works = len(s.Problems) == 0
	return s, nil
}

func nodeStatus(n NodeInfo, objects map[string]kube.Node) NodeStatus {
	object, registered := objects[n.Name]
	s := NodeStatus{NodeInfo: n, Kubernetes: "NotReady", Cordoned: object.Cordoned}
	switch {
	case objects == nil || n.State == Unreachable:
		s.Kubernetes = "Unknown"
	case !registered:
		s.Kubernetes = "Unregistered"
	case object.Ready:
		s.Kubernetes = "Ready"
	}
	return s
}
