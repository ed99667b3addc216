package backend

import (
	"context"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/snapshot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
)

// Engine is all that the packages need of an engine, and what only commands need.
type Engine interface {
	network.Engine
	nodeimage.Engine
	snapshot.Engine
	Usage(ctx context.Context) (engine.Usage, error)
	RemoveImage(ctx context.Context, ref string) error
	Close() error
}

// Connection is the Engine of a real daemon.
type Connection struct{ *engine.Client }

// Reach returns another Connection.
func (c Connection) Reach(ctx context.Context, name string) (state.Engine, error) {
	client, err := c.Client.Reach(ctx, name)
	return Connection{client}, err
}

// On returns the Backend for the engine of a Docker context. The empty name is b's own engine.
func (b Backend) On(ctx context.Context, name string) (_ Backend, err error) {
	if name == "" {
		return b, nil
	}
	reached, err := b.Engine.Reach(ctx, name)
	if err != nil {
		return b, err
	}
	// An engine reaches only others of its own type.
	b.Engine = reached.(Engine)
	b.Host, err = b.Engine.Info(ctx)
	b.Images.Engine, b.Images.Architecture = b.Engine, b.Host.Architecture
	return b, err
}

// onFirstEngine returns the Backend for the engine that has a cluster's claims, companions and ports.
func (b Backend) onFirstEngine(ctx context.Context, cluster *state.Cluster) (Backend, error) {
	if !cluster.FirstEngineAnswers() {
		return b, nil
	}
	return b.On(ctx, cluster.EngineNames()[0])
}
