package create

import (
	"context"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/boot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/companion"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/preload"
)

// runCreatePlan makes the containers of a new cluster, and installs Kubernetes on them.
func (c command) runCreatePlan(ctx context.Context, cluster *backend.Cluster, onConnect func(kube.API)) error {
	first := newNode{Spec: c.request.Nodes[slices.IndexFunc(c.request.Nodes, isBootstrap)]}
	addons, err := ownAddons(cluster.Record, first.Image, c.Events)
	if err != nil {
		return err
	}
	p := c.newPlanner(cluster, first.Slot)
	p.noWorkers = cluster.Record.Count(state.Worker) == 0
	var bootstrap distro.BootstrapNode
	first.booted = p.boot(first.Spec)
	p.Stage = "start the control plane"
	bootstrap, first.NodeSteps = p.setup.Init(p.setup, first.Spec, first.booted, distro.InitOptions{
		NewKey: c.NewKey, Addons: addons, HoldDNS: c.dnsHosts() != nil, OnConnect: onConnect,
	})
	joining, revoked := p.join(bootstrap, slices.DeleteFunc(slices.Clone(c.request.Nodes), isBootstrap))
	nodes := append([]newNode{first}, joining...)
	p.dnsReleased = p.releaseDNS(bootstrap, nodes)
	p.ownStack = p.newStackSteps(cluster)
	defer p.ownStack.close()
	p.ownStack.loadImages(nodes)
	// The simulator needs a kubeconfig, so a later step makes it.
	only := func(each companion.Companion) bool { return each.Role != state.Simulator }
	made, done := p.finish(bootstrap, nodes, boot.Companions{Cluster: cluster, Base: first.Image.ID, Only: only, New: true})
	last := p.Stage
	p.Stage = p.lastStage()
	checked := p.checkPolicies(bootstrap.API, nodes, true)
	p.Stage = last
	plan.WithAll(p.Step("finish", "", done, checked, revoked), made, markComplete)
	if c.takesCheckpoint() {
		saver := checkpointer{cluster: cluster}
		defer saver.close()
		via := bootstrap.Container.After(bootstrap.Ready, revoked)
		if c.stack.HasObjects() {
			// An early step would make the last stage seem to have begun.
			via = via.After(done)
		}
		saver.add(&p.Plan, via, plan.All(made).After(done, checked), c.takeFirstIfUsable)
	}
	return p.supervisor.Run(ctx, &p.Plan, c.Events)
}

// runAddPlan joins the command's nodes to a cluster through one of its control planes.
func (c command) runAddPlan(
	ctx context.Context, cluster *backend.Cluster, api kube.API, via state.Container,
) (err error) {
	if c.request.Nodes, err = c.pickPorts(ctx, cluster.Record); err != nil {
		return err
	}
	listed, err := preload.List(ctx, via)
	if err != nil {
		return err
	}
	images := slices.Concat(listed, c.addonImages(cluster.Record))
	p := c.newPlanner(cluster, via.Slot)
	p.supervisor.Needed, p.down = []state.Container{via}, cluster.DownAddresses()
	p.noWorkers = len(cluster.With(state.Worker))+cluster.CountUnseen(cluster.Record, state.Worker) == 0
	if len(images) > 0 {
		source := &preload.Source{
			Images: images, Listed: listed, Via: via, Holders: cluster.Complete,
			Architecture: c.Host.Architecture, Events: c.Events,
		}
		defer source.Close(ctx)
		p.preload = source.CopyTo
	}
	bootstrap := distro.BootstrapNode{Name: via.Name(), Container: plan.Given(via), API: plan.Given(api)}
	joining, revoked := p.join(bootstrap, c.request.Nodes)
	// New nodes need the pull cache. Any other companion that the user has stopped or removed stays so.
	only := func(each companion.Companion) bool {
		return each.Need == companion.Replaceable || each.Role == state.Balancer && c.makesBalancer
	}
	made, done := p.finish(bootstrap, joining, boot.Companions{Cluster: cluster, Only: only})
	checked := p.checkPolicies(bootstrap.API, joining, false)
	finish := func(ctx context.Context, made []state.Container) error { return c.finishAdd(ctx, cluster, made) }
	plan.WithAll(p.Step("finish", "", done, checked, revoked), made, finish)
	saver := checkpointer{cluster: cluster}
	defer saver.close()
	saver.add(&p.Plan, bootstrap.Container, plan.All(made).After(done, checked, revoked), addNodes)
	return p.supervisor.Run(ctx, &p.Plan, c.Events)
}

// finishAdd stores the new nodes in the Record and in the forwarders, and marks the new containers complete.
func (c command) finishAdd(ctx context.Context, cluster *backend.Cluster, made []state.Container) error {
	var updated *state.Record
	err := state.UpdateRecord(ctx, c.Engine, cluster.Name, func(record *state.Record) {
		record.SetNodes(c.storedNodes(record)...)
		for _, n := range made {
			record.SetVersion(n, c.kubelet.Version)
		}
		updated = record
	})
	if err != nil {
		return err
	}
	if err := companion.UpdateForwarders(ctx, cluster.Cluster, updated); err != nil {
		return err
	}
	return markComplete(ctx, made)
}
