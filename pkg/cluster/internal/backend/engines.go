package backend

import (
	"context"

	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
)

// On returns the Backend for the engine of a Docker context. The empty name is b's own engine.
func (b Backend) On(ctx context.Context, name string) (_ Backend, err error) {
	if name == "" {
		return b, nil
	}
	if b.Engine, err = b.Engine.Reach(ctx, name); err != nil {
		return b, err
	}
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
