// Package removal takes nodes out of a cluster, for `delete node` and for undoing `add node`.
package removal

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/etcd"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/retry"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/node"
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
		for _, stored := range record.Nodes {
			if slices.Contains(names, stored.Name) {
				delete(record.Unfinished.Nodes, stored.Slot)
			}
		}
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

// LeaveEtcd removes the member of a control plane that had finished joining.
func (r Remover) LeaveEtcd(ctx context.Context, n Node) error {
	// An API server that is asked to end takes itself out of its Service. One that
	// just disappears is sent pods' requests for up to 25 s more.
	if n.Container.Up() && n.Container.Run(ctx, node.Command{Args: []string{"pkill", "-x", "kube-apiserver"}}) == nil {
		brief, cancel := deadline.Within(ctx, 3*time.Second)
		_ = r.API.AwaitEndpointRemoved(brief, n.Object.Addresses)
		cancel()
	}
	if !r.Distro.HasLocalEtcd() {
		return nil
	}
	return r.Distro.Etcd(r.Via).Remove(ctx, n.Owns)
}

// How long etcd gets to remove new members: when their nodes can run, and when they cannot.
const (
	limitWithNodes    = 40 * time.Second
	limitWithoutNodes = 5 * time.Second
)

// AbortEtcdJoins removes the members of control planes whose join has failed. A voting
// member must leave while it runs, or etcd may lose its quorum, so a node that has died
// is started again. If the quorum is lost for good, Via becomes the only member.
func (r Remover) AbortEtcdJoins(ctx context.Context, nodes []Node) error {
	if !r.Distro.HasLocalEtcd() {
		return nil
	}
	var containers []state.Container
	for _, n := range nodes {
		if n.Container.ID != "" {
			r.Distro.AbortJoin(ctx, n.Container)
			containers = append(containers, n.Container)
		}
	}
	client, began := r.Distro.Etcd(r.Via), time.Now()
	isNew := func(member etcd.Member) bool {
		return slices.ContainsFunc(nodes, func(n Node) bool { return n.Owns(member) })
	}
	err := retry.Until(ctx, etcd.RetryPause, func() error {
		err := client.TryRemove(ctx, isNew)
		if err == nil {
			return nil
		}
		limit := limitWithNodes
		if plan.Each(containers, func(n state.Container) error { return n.Start(ctx) }) != nil || len(containers) == 0 {
			limit = limitWithoutNodes
		}
		if time.Since(began) > limit {
			return retry.Stop(err)
		}
		return err
	})
	if err == nil {
		return nil
	}
	// Two or more old members are a quorum by themselves, so then something else is wrong.
	if members, listErr := client.Members(ctx); listErr != nil || len(slices.DeleteFunc(members, isNew)) != 1 || client.Check(ctx) == nil {
		return errors.Join(err, listErr)
	}
	r.Events.Warnf("etcd lost its quorum with the new control plane; restarting it on %s alone", r.Via.Name())
	return client.ForceSingleMember(ctx)
}
