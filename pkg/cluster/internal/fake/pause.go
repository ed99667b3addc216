package fake

import (
	"context"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Pause implements backend.Engine.
func (w *World) Pause(ctx context.Context, name string) error {
	return w.move(ctx, "Pause", name, "running", "paused")
}

// Unpause implements backend.Engine.
func (w *World) Unpause(ctx context.Context, name string) error {
	return w.move(ctx, "Unpause", name, "paused", "running")
}

func (w *World) move(ctx context.Context, op, name, from, to string) error {
	return w.doOn(ctx, op, name, "", func(c *container) error {
		if c.state != from {
			return failure.Errorf(engine.ErrConflict, "container %s is not %s", c.spec.Name, from)
		}
		c.state = to
		return nil
	})
}
