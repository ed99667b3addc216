package boot

import (
	"context"
	"errors"
	"fmt"
	"slices"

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

// The user may attach a container to further networks. Docker lets those be removed while the
// container is stopped, and then cannot start it.

// usersNetworks returns a container's networks that are not the cluster's.
func usersNetworks(record *state.Record, c state.Container, attached []string) []string {
	return slices.DeleteFunc(slices.Clone(attached), func(name string) bool {
		return name == c.Network || name == record.Network.Second
	})
}

// networksAround returns all networks of a container's engine.
func networksAround(ctx context.Context, cluster *backend.Cluster, c state.Container) ([]engine.Network, error) {
	on, err := cluster.On(ctx, c.EngineName)
	if err != nil {
		return nil, err
	}
	return on.Engine.Networks(ctx)
}

// dropGoneNetworks takes a stopped container off the user's networks that are gone, and reports whether it had any.
func dropGoneNetworks(ctx context.Context, cluster *backend.Cluster, c state.Container) (bool, error) {
	gone := usersNetworks(cluster.Record, c, c.Networks)
	if len(gone) == 0 {
		return false, nil
	}
	existing, err := networksAround(ctx, cluster, c)
	if err != nil {
		return false, err
	}
	for _, network := range existing {
		gone = slices.DeleteFunc(gone, func(name string) bool { return name == network.Name || name == network.ID })
	}
	for _, name := range gone {
		if err := c.Engine.Disconnect(ctx, c.ID, name); err != nil {
			return false, fmt.Errorf("take %s off the network %s, which is gone: %w", c.Name(), name, err)
		}
		WarnOfGoneNetwork(cluster, c, name)
	}
	return len(gone) > 0, nil
}

// WarnOfGoneNetwork says that a container has lost one of the user's networks.
func WarnOfGoneNetwork(cluster *backend.Cluster, c state.Container, network string) {
	cluster.Events.Warnf("the network %s is gone, so %s starts without it", network, c.Name())
}

// renewUsersNetworks attaches a stopped container to the user's networks again, which may have been made anew.
func renewUsersNetworks(ctx context.Context, cluster *backend.Cluster, c state.Container) error {
	details, err := c.Inspect(ctx)
	if err != nil {
		return err
	}
	existing, err := networksAround(ctx, cluster, c)
	if err != nil {
		return err
	}
	names := usersNetworks(cluster.Record, c, details.Networks)
	for _, network := range existing {
		if !slices.Contains(names, network.Name) {
			continue
		}
		if err := c.Engine.Disconnect(ctx, c.ID, network.Name); err != nil {
			return err
		}
		if err := Attach(ctx, cluster, c, network, details.Endpoint(network.Name)); err != nil {
			return err
		}
	}
	return nil
}

// Attach gives a container the place that it had on one of the user's networks, as far as the network still allows.
func Attach(
	ctx context.Context, cluster *backend.Cluster, c state.Container, network engine.Network, place engine.Endpoint,
) error {
	for _, address := range place.Addresses {
		if !slices.ContainsFunc(network.Subnets, func(s engine.Subnet) bool { return s.Prefix.Contains(address) }) {
			cluster.Events.Warnf("the network %s no longer has the address %s, so %s gets another",
				network.Name, address, c.Name())
			place.Addresses = nil
		}
	}
	if err := c.Engine.Connect(ctx, c.ID, place); err != nil {
		return fmt.Errorf("attach %s to the network %s: %w", c.Name(), network.Name, err)
	}
	return nil
}
