// Package removal takes nodes out of a cluster, for `delete node` and for undoing `add node`.
package removal

import (
	"context"
	"slices"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/etcd"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
)

// Node is a node that is being removed. Its container, or its Node object, may be gone.
type Node struct {
	Name string
	// Container is zero if it is gone.
	Container state.Container
	// Object has at least a name, a role and addresses, even if it is not Registered.
	Object     kube.Node
	Registered bool
}

// Owns reports whether an etcd member is the node's.
func (n Node) Owns(member etcd.Member) bool {
	return member.At(n.Object.Addresses) || member.Name == n.Object.Name
}

// Remover removes nodes from a cluster whose lock the command holds.
type Remover struct {
	*backend.Cluster
	// API is that of Via, a control plane that stays.
	API kube.API
	Via state.Container
}

// Forget takes nodes out of the cluster's Record.
func (r Remover) Forget(ctx context.Context, nodes []Node) error {
	var names []string
	for _, n := range nodes {
		names = append(names, n.Name)
	}
	return state.UpdateRecord(ctx, r.Engine, r.Name, func(record *state.Record) {
		record.Nodes = slices.DeleteFunc(record.Nodes, func(stored state.Node) bool { return slices.Contains(names, stored.Name) })
	}, names...)
}

// Remove removes a node's container and then its Node object, which a running kubelet
// could register again. A control plane must have left etcd.
func (r Remover) Remove(ctx context.Context, n Node) error {
	if err := r.Named(n.Name).Remove(ctx); err != nil {
		return err
	}
	if err := r.API.DeleteNode(ctx, n.Object.Name); err != nil || !n.Object.ControlPlane {
		return err
	}
	return r.API.ReleaseLeaders(ctx, func(holder string, _ time.Time) bool { return holder == n.Name })
}
