package create

import (
	"context"
	"errors"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/checkpoint"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/ready"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// takesCheckpoint reports whether the command may leave a cluster that a reset should return to. One that nobody
// has waited for is still changing, and a reset would take the network plugin from one that starts without.
func (c command) takesCheckpoint() bool {
	return !c.options.NoWait && (!c.request.Config.Networking.DisableDefaultCNI || c.stack.HasObjects())
}

// takeFirstIfUsable takes a new cluster's checkpoint, unless the cluster has no network plugin.
func (c command) takeFirstIfUsable(ctx context.Context, store *checkpoint.Store, nodes []state.Container) error {
	if c.request.Config.Networking.DisableDefaultCNI {
		if found, err := ready.HasNetworkPlugin(ctx, nodes[0]); !found {
			return err
		}
	}
	return store.TakeFirst(ctx, nodes)
}

func addNodes(ctx context.Context, store *checkpoint.Store, nodes []state.Container) error {
	return store.AddNodes(ctx, nodes)
}

func takeFirst(ctx context.Context, store *checkpoint.Store, nodes []state.Container) error {
	return store.TakeFirst(ctx, nodes)
}

// saveNodes takes a checkpoint, or adds nodes to one.
type saveNodes func(context.Context, *checkpoint.Store, []state.Container) error

// checkpointer lets no trouble with the checkpoint fail a command whose cluster works.
type checkpointer struct {
	cluster *backend.Cluster
	store   *checkpoint.Store
}

// add adds the steps that connect while the command still waits for other things, and save once it is done.
func (c *checkpointer) add(
	p *plan.Plan, via plan.Result[state.Container], made plan.Result[[]state.Container], save saveNodes,
) {
	connected := plan.With(p.Step("connect to etcd", ""), via, c.connect)
	plan.With(p.Step("checkpoint", "", connected), made, func(ctx context.Context, made []state.Container) error {
		return c.save(ctx, made, save)
	})
}

func (c *checkpointer) connect(ctx context.Context, via state.Container) (err error) {
	c.store, err = checkpoint.Connect(ctx, c.cluster, via)
	return c.tolerate(ctx, err)
}

func (c *checkpointer) save(ctx context.Context, made []state.Container, save saveNodes) error {
	if c.store == nil {
		return nil
	}
	return c.tolerate(ctx, save(ctx, c.store, state.WithRole(made, state.ControlPlane, state.Worker)))
}

func (c *checkpointer) close() {
	if c.store != nil {
		c.store.Close()
	}
}

// tolerate passes over a cluster that can have no checkpoint in silence, since a reset or `create checkpoint` says why.
func (c *checkpointer) tolerate(ctx context.Context, err error) error {
	switch {
	case err == nil || ctx.Err() != nil || errors.Is(err, failure.ErrLost):
		return err
	case errors.Is(err, failure.ErrRefused):
		c.cluster.Events.Debugf("no checkpoint: %v", err)
	default:
		c.cluster.Events.Advisef(event.Warning, c.cluster.Remedy(failure.CreateCheckpoint),
			"the checkpoint could not be saved: %v; take one before you reset the cluster", err)
	}
	return nil
}

// checkpointClone takes the first checkpoint of a clone.
func checkpointClone(ctx context.Context, cluster *backend.Cluster) error {
	c := checkpointer{cluster: cluster}
	defer c.close()
	if err := c.connect(ctx, cluster.Complete[0]); err != nil {
		return err
	}
	return c.save(ctx, cluster.Complete, takeFirst)
}
