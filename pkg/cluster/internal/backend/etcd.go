package backend

import (
	"context"
	"sync"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/etcd"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
)

// EtcdMember is a member of etcd and its health.
type EtcdMember struct {
	etcd.Member
	// node is the name of its control plane.
	node    string
	healthy bool
}

// EtcdMembers is a list of members.
type EtcdMembers []EtcdMember

// EtcdMembers asks one control plane for etcd's members, and each member for its health.
// A cluster with an external etcd has none.
func (c *Cluster) EtcdMembers(ctx context.Context, via state.Container) (EtcdMembers, error) {
	if !c.Distro.HasLocalEtcd() {
		return nil, nil
	}
	listed, err := c.Distro.Etcd(via).Members(ctx)
	members := make(EtcdMembers, len(listed))
	var checks sync.WaitGroup
	for i, member := range listed {
		members[i] = EtcdMember{Member: member, node: member.Name}
		for _, n := range c.With(state.ControlPlane) {
			if member.At(n.Addresses) {
				members[i].node = n.Name()
				checks.Go(func() { members[i].healthy = n.Up() && !member.IsLearner && c.Distro.Etcd(n).Check(ctx) == nil })
			}
		}
	}
	checks.Wait()
	return members, err
}

// Down names the nodes whose members are not healthy.
func (m EtcdMembers) Down() (nodes []string) {
	for _, member := range m {
		if !member.healthy {
			nodes = append(nodes, member.node)
		}
	}
	return nodes
}
