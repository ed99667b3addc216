package remove

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/ready"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/removal"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/simulated"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// NodeOptions say how far deleting a node may go.
type NodeOptions struct {
	// Force accepts the loss of data that is only on a node, and of pods that cannot be moved.
	Force bool
	// Wait is the time limit; 0 is deadline.DefaultWait.
	Wait time.Duration
	// DryRun only checks.
	DryRun bool
}

// nodeRemoval is one command that deletes nodes.
type nodeRemoval struct {
	removal.Remover
	force, dryRun bool
	nodes         []removal.Node
}

// Nodes takes nodes out of a cluster. It refuses before it changes anything.
func Nodes(ctx context.Context, b backend.Backend, name string, names []string, options NodeOptions) error {
	limit := cmp.Or(options.Wait, deadline.DefaultWait)
	return b.Change(ctx, name, "delete node", limit, func(cluster *backend.Cluster) error {
		ctx, cancel := deadline.Within(ctx, limit)
		defer cancel()
		if err := cluster.CheckMajority(cluster.Record); err != nil {
			return err
		}
		api, via, err := connect(ctx, cluster, names)
		if err != nil {
			return err
		}
		defer api.Close()
		r := nodeRemoval{Remover: removal.Remover{Cluster: cluster, API: api, Via: via}, force: options.Force, dryRun: options.DryRun}
		supervisor := machine.Supervisor{Needed: []state.Container{via}, NoAddons: true}
		return supervisor.Do(ctx, func(ctx context.Context) error { return r.run(ctx, names) })
	})
}

func (r nodeRemoval) run(ctx context.Context, names []string) error {
	objects, err := r.API.Nodes(ctx)
	if err != nil {
		return err
	}
	changes, names, err := r.findSimulated(ctx, names)
	if err != nil {
		return err
	}
	if r.nodes, err = findNodes(r.Cluster, objects, names); err != nil {
		return err
	}
	if err := r.check(ctx); err != nil || r.dryRun {
		return err
	}
	if len(changes.Delete) > 0 {
		err := r.Events.Step("delete the simulated nodes", "", func() error { return changes.Make(ctx, r.Cluster, r.API, r.Via) })
		if err != nil || len(r.nodes) == 0 {
			return err
		}
	}
	if len(r.Complete) < len(r.Nodes()) {
		if err := r.Distro.RevokeLeftoverTokens(ctx, r.API); err != nil {
			return err
		}
	}
	if err := r.drain(ctx, objects); err != nil {
		return err
	}
	if err := r.Forget(ctx, r.nodes); err != nil {
		return err
	}
	if err := r.removalPlan().Run(ctx, r.Events); err != nil || !r.othersAreUp() {
		return err
	}
	return r.Events.Step("spread DNS", "", func() error { return ready.SpreadDNS(ctx, r.API, r.Events) })
}

// findSimulated returns the deletion of those of some nodes that are simulated, and the names of the others.
func (r nodeRemoval) findSimulated(ctx context.Context, names []string) (changes simulated.Changes, others []string, _ error) {
	if r.Record.SimulatedCount() == 0 {
		return changes, names, nil
	}
	objects, err := r.API.SimulatedNodes(ctx)
	named := sets.New(names...)
	staying := slices.DeleteFunc(objects, func(object corev1.Node) bool {
		short := strings.TrimPrefix(object.Name, r.Record.Installed().Name+"-")
		goes := named.HasAny(object.Name, short)
		if named.Delete(object.Name, short); goes {
			changes.Delete = append(changes.Delete, object.Name)
		}
		return goes
	})
	changes.Groups = simulated.Count(r.Record.Config.SimulatedNodes, staying)
	return changes, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !named.Has(name) }), err
}

// othersAreUp reports whether every node that stays runs and can be reached.
func (r nodeRemoval) othersAreUp() bool {
	for _, address := range r.DownAddresses() {
		if !slices.ContainsFunc(r.nodes, func(n removal.Node) bool { return slices.Contains(n.Object.Addresses, address) }) {
			return false
		}
	}
	return true
}

// connect reaches the API through a control plane that stays.
func connect(ctx context.Context, cluster *backend.Cluster, names []string) (kube.API, state.Container, error) {
	var leaving []string
	for _, name := range names {
		if n, err := cluster.Node(name); err == nil {
			leaving = append(leaving, n.Name())
		}
	}
	if !slices.ContainsFunc(cluster.Complete, func(n state.Container) bool {
		return n.Role == state.ControlPlane && !slices.Contains(leaving, n.Name())
	}) {
		if cluster.CountUnseen(cluster.Record, state.ControlPlane) > 0 {
			return nil, state.Container{}, cluster.ErrOutages(cluster.Record)
		}
		return nil, state.Container{}, failure.WithRemedy(failure.Errorf(failure.ErrRefused, "the last control plane of a cluster cannot be deleted"),
			"add another first, or delete the cluster", cluster.Remedy(failure.DeleteCluster))
	}
	return cluster.API(ctx, leaving...)
}

// findNodes finds each name among the containers, or else among the Node objects and the recorded nodes that have none.
func findNodes(cluster *backend.Cluster, objects []kube.Node, names []string) ([]removal.Node, error) {
	orphans := slices.Clone(objects)
	for _, container := range cluster.Nodes() {
		object, _ := kube.FindNode(objects, container.Name(), container.Addresses)
		orphans = slices.DeleteFunc(orphans, func(other kube.Node) bool { return other.Name == object.Name })
	}
	var nodes []removal.Node
	for _, name := range names {
		if err := cluster.CheckSeen(cluster.Record, name); err != nil {
			return nil, err
		}
		var n removal.Node
		if container, err := cluster.Node(name); err == nil {
			n = removal.Node{Name: container.Name(), Container: container}
			n.Object, n.Registered = kube.FindNode(objects, n.Name, container.Addresses)
			n.Object.ControlPlane, n.Object.Addresses = container.Role == state.ControlPlane, container.Addresses
		} else if removed, found := cluster.RemovedNode(cluster.Record, name); found {
			addresses := network.Of(cluster.Record).Node(removed.Slot)
			n = removal.Node{Name: removed.Name}
			n.Object, n.Registered = kube.FindNode(orphans, n.Name, addresses)
			// Once its Node object is gone, another node may have taken its slot and its etcd member's address.
			if !slices.ContainsFunc(cluster.Nodes(), func(other state.Container) bool { return other.Slot == removed.Slot }) {
				n.Object.Addresses = addresses
			}
			n.Object.ControlPlane = removed.Role == state.ControlPlane
		} else if at := slices.IndexFunc(orphans, func(object kube.Node) bool { return object.Name == name || object.Name == cluster.Name+"-"+name }); at >= 0 {
			n = removal.Node{Name: orphans[at].Name, Object: orphans[at], Registered: true}
		} else {
			return nil, err
		}
		if !slices.ContainsFunc(nodes, func(other removal.Node) bool { return other.Name == n.Name }) {
			nodes = append(nodes, n)
		}
	}
	return nodes, nil
}

// removalPlan removes the drained nodes: workers all at once, and control planes in
// turn, those that are down first.
func (r nodeRemoval) removalPlan() *plan.Plan {
	var p plan.Plan
	var previous *plan.Step
	for _, up := range []bool{false, true} {
		for _, n := range r.nodes {
			if n.Container.Up() != up {
				continue
			}
			var left *plan.Step
			if n.Object.ControlPlane {
				left = p.Step("leave etcd", n.Name, previous).Do(func(ctx context.Context) error { return r.LeaveEtcd(ctx, n) })
			}
			removed := p.Step("remove", n.Name, left).Do(func(ctx context.Context) error {
				// Deleting the Node first takes its pods out of their Services while they still answer.
				if err := r.API.DeleteNode(ctx, n.Object.Name); err != nil {
					return err
				}
				return r.Remove(ctx, n)
			})
			if n.Object.ControlPlane {
				previous = removed
			}
		}
	}
	return &p
}
