package state

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/node"
)

// Create is Identity.Create, and also connects the container to the cluster's second network.
func (r *Record) Create(
	ctx context.Context, e engine.ContainerEngine, spec engine.Spec, role Role, files ...node.File,
) (Container, error) {
	container, err := r.Identity.Create(ctx, e, spec, role, files...)
	if err != nil {
		return container, err
	}
	return container, r.ConnectSecond(ctx, container)
}

// hasSecond reports whether a container belongs on a second network. A forwarder needs only the nodes' fixed addresses.
func (r *Record) hasSecond(c Container) bool {
	return r.Network.Second != "" && c.Network == r.Network.Name && c.Role != Forwarder
}

// ConnectSecond connects a container to the cluster's second network, if it belongs there and is not on it.
func (r *Record) ConnectSecond(ctx context.Context, c Container) error {
	if !r.hasSecond(c) || slices.Contains(c.Networks, r.Network.Second) {
		return nil
	}
	endpoint := engine.Endpoint{Network: r.Network.Second}
	if c.Role == ControlPlane {
		endpoint.Aliases = []string{r.Endpoint()}
	}
	if err := c.Engine.Connect(ctx, c.ID, endpoint); err != nil {
		return fmt.Errorf("connect %s to the network %s: %w", c.Name(), endpoint.Network, err)
	}
	return nil
}

// RenewSecond connects a stopped container to a second network that may have been made again.
func (r *Record) RenewSecond(ctx context.Context, c Container) error {
	if !r.hasSecond(c) {
		return nil
	}
	// This fails if the container is not on the network, and any other cause fails the next call too.
	_ = c.Engine.Disconnect(ctx, c.ID, r.Network.Second)
	c.Networks = nil
	return r.ConnectSecond(ctx, c)
}

// Disconnect takes a container off each of the cluster's networks that it is on.
func (r *Record) Disconnect(ctx context.Context, c Container) (err error) {
	for _, network := range []string{c.Network, r.Network.Second} {
		if slices.Contains(c.Networks, network) {
			err = errors.Join(err, c.Engine.Disconnect(ctx, c.ID, network))
		}
	}
	return err
}
