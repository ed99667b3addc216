package boot

import (
	"context"
	"fmt"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
)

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
