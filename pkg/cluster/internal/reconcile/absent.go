package reconcile

import (
	"context"
	"errors"

	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/create"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/remove"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/peers"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// isAbsent reports whether the name is free, or is held only by what a killed create has left.
func (c *command) isAbsent(ctx context.Context) (bool, error) {
	found, err := state.Find(ctx, c.current.Engine, c.Name)
	switch {
	case errors.Is(err, failure.ErrNotFound) || err == nil && !found.HoldsName():
		return true, nil
	case err != nil || len(found.Outages) > 0:
		return false, err
	}
	controlPlanes := found.With(state.ControlPlane)
	complete, err := state.Complete(ctx, controlPlanes)
	// Without a control plane, what is left may be the data of a cluster that once worked.
	if err != nil || len(complete) > 0 || len(controlPlanes) == 0 && len(found.Nodes())+len(found.Volumes) > 0 {
		return false, err
	}
	if found.BeingCreated() {
		return false, failure.WithFix(failure.Errorf(failure.ErrBusy, "another command is creating the cluster %q", c.Name),
			"try again when it has finished")
	}
	c.Changes = append(c.Changes, "remove what an unfinished create has left")
	return true, nil
}

func (c *command) create(ctx context.Context, cfg *config.Cluster) error {
	b := c.current
	cfg, err := peers.WithFreeRanges(ctx, b, cfg)
	if err != nil {
		return err
	}
	resolved, err := create.Resolve(cfg, b.Events)
	if err != nil {
		return err
	}
	// Nothing is removed for a config that is wrong.
	var warnings event.Sink
	if c.options.DryRun {
		warnings = b.Events
	}
	if _, err := create.DryRun(resolved, c.options.Options, warnings); err != nil {
		return err
	}
	if len(c.Changes) > 0 && !c.options.DryRun {
		if _, err := remove.Cluster(ctx, b, c.Name, remove.ClusterOptions{NoKubeconfig: true}); err != nil {
			return err
		}
	}
	c.Created, c.Changes = true, append(c.Changes, "create the cluster "+c.Name+", with "+create.DescribeNodes(resolved.Nodes))
	if c.options.DryRun {
		return nil
	}
	return create.Cluster(ctx, b, resolved, c.options.Options)
}
