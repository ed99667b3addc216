package reconcile

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/create"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/remove"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

func (d *decision) newNodes() (nodes []config.Node) {
	for _, index := range d.adding {
		nodes = append(nodes, d.target.Nodes[index])
	}
	return nodes
}

func (d *decision) leavingNames() (names []string) {
	for _, n := range d.leaving {
		names = append(names, n.Name())
	}
	return names
}

// reserves reports whether the cluster gets its first workers. Its control planes then get the taint that a create would give them.
func (d *decision) reserves() bool {
	hasWorkers := slices.ContainsFunc(d.target.Nodes, func(n config.Node) bool { return n.Role == config.Worker })
	return hasWorkers && (d.Record.Unfinished.Reserve || d.Record.Count(state.Worker) == 0)
}

func (d *decision) addNodes(ctx context.Context) error {
	reserves := d.reserves()
	if reserves != d.Record.Unfinished.Reserve {
		if err := d.update(ctx, func(r *state.Record) { r.Unfinished.Reserve = reserves }); err != nil {
			return err
		}
	}
	for _, role := range []config.Role{config.ControlPlane, config.Worker} {
		listed := slices.DeleteFunc(slices.Clone(d.adding), func(index int) bool { return d.target.Nodes[index].Role != role })
		if len(listed) == 0 {
			continue
		}
		request := create.Request{Role: role, Count: len(listed), Listed: listed}
		_, err := create.Nodes(ctx, d.Holding(), d.Record.Name, request, d.options.Options)
		if err := cmp.Or(err, d.refresh(ctx)); err != nil {
			return err
		}
	}
	if !reserves {
		return nil
	}
	if err := d.withAPI(ctx, d.reserve); err != nil {
		return err
	}
	return d.update(ctx, func(r *state.Record) { r.Unfinished.Reserve = false })
}

func (d *decision) reserve(ctx context.Context, api kube.API, via state.Container) error {
	objects, err := api.Nodes(ctx)
	if err != nil {
		return err
	}
	edits := map[string]kube.NodeEdit{}
	for _, n := range state.WithRole(d.Complete, state.ControlPlane) {
		object, _ := kube.FindNode(objects, n.Hostname(), n.Addresses)
		facts, stays := d.after.facts.Nodes[n.Hostname()]
		// A patch may have taken the taint away.
		if stays && len(facts.Marks.AllowingWorkloads().Taints) == len(facts.Marks.Taints) {
			continue
		}
		claims, err := api.LocalClaims(ctx, object.Name)
		if err != nil {
			return err
		}
		if len(claims) > 0 {
			d.Events.Noticef("%s still takes pods, since it holds the data of the claim %s", n.Name(), failure.FirstFew(claims))
			continue
		}
		edit := kube.NodeEdit{Reserve: true}
		if err := errors.Join(api.EditNode(ctx, object.Name, edit), editRegistration(ctx, n, edit)); err != nil {
			return err
		}
		edits[n.Hostname()] = edit
	}
	return d.amendCheckpoint(ctx, via, nil, edits)
}

func (d *decision) deleteNodes(ctx context.Context) error {
	if len(d.leaving) == 0 {
		return nil
	}
	options := remove.NodeOptions{Force: d.options.Force, Wait: d.options.Wait}
	return cmp.Or(remove.Nodes(ctx, d.Holding(), d.Record.Name, d.leavingNames(), options), d.refresh(ctx))
}
