package boot

import (
	"context"
	"errors"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// RestoreNetwork makes the cluster's network again if it was removed.
func RestoreNetwork(ctx context.Context, cluster *backend.Cluster) error {
	made, err := network.Restore(ctx, cluster.Engine, cluster.Record)
	if made {
		cluster.Events.Noticef("the network %s had been removed, so it was made again", cluster.Record.Network.Name)
	}
	return err
}

// Reconnect gives a container its address back and, if it is a node that runs, its routes.
func Reconnect(ctx context.Context, cluster *backend.Cluster, c state.Container) error {
	// The second network comes first, so that a container that is Connected is on both.
	if err := cluster.Record.ConnectSecond(ctx, c); err != nil {
		return err
	}
	if !c.Connected() {
		if err := c.Engine.Connect(ctx, c.ID, endpoint(cluster.Record, c)); err != nil {
			return err
		}
	}
	if !c.Running() || !c.IsNode() {
		return nil
	}
	stale, err := node.Output(ctx, c, nodefs.Script("check-resolver")...)
	if err != nil {
		return err
	}
	if len(stale) == 0 {
		return c.Run(ctx, node.Command{Args: []string{nodefs.Network}})
	}
	// Its DNS rules, its flavour of iptables and its /etc/hosts all come from a boot with no network.
	cluster.Events.Noticef("restarting %s, which booted while it was off the network", c.Name())
	if err := Stop(ctx, cluster, []state.Container{c}); err != nil {
		return err
	}
	return c.Start(ctx)
}

func endpoint(record *state.Record, c state.Container) engine.Endpoint {
	if c.IsNode() {
		return machine.Endpoint(record, c.Role, c.Slot)
	}
	return engine.Endpoint{Network: c.Network, Addresses: c.Addresses}
}

// run gets a container running on its network, from whatever state Docker has it in.
func run(ctx context.Context, cluster *backend.Cluster, c state.Container) error {
	if c.Paused() {
		if err := c.Engine.Unpause(ctx, c.ID); err != nil {
			return err
		}
		c.State = "running"
	}
	if !c.Connected() {
		if err := Reconnect(ctx, cluster, c); err != nil {
			return err
		}
	}
	err := c.Start(ctx)
	if err == nil || ctx.Err() != nil {
		return err
	}
	// Engines differ in how they report a network that is gone.
	dropped, dropErr := dropGoneNetworks(ctx, cluster, c)
	if dropErr != nil {
		return errors.Join(err, dropErr)
	}
	if dropped {
		err = c.Start(ctx)
	}
	if !errors.Is(err, failure.ErrNotFound) {
		return err
	}
	// A stopped container knows its network by ID, and a network that was made again has another.
	if c.Engine.Disconnect(ctx, c.ID, c.Network) != nil {
		return err
	}
	if err := c.Engine.Connect(ctx, c.ID, endpoint(cluster.Record, c)); err != nil {
		return err
	}
	if err := cluster.Record.RenewSecond(ctx, c); err != nil {
		return err
	}
	if err := renewUsersNetworks(ctx, cluster, c); err != nil {
		return err
	}
	return c.Start(ctx)
}
