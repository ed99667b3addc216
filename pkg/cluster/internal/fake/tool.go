package fake

import (
	"context"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// StartTool implements backend.Engine.
func (w *World) StartTool(ctx context.Context, spec engine.Spec) (engine.Tool, error) {
	spec.Labels = engine.WithTemporaryLabels(spec.Labels, true)
	id, err := w.Create(ctx, spec)
	if err != nil {
		return engine.Tool{}, err
	}
	w.withContainer(id, func(c *container) {
		if volume := c.volumes[snapshotPath]; w.volumeFiles[volume] != nil {
			c.files = w.volumeFiles[volume]
		} else if volume != "" {
			w.volumeFiles[volume] = c.files
		}
	})
	hangUp := func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if c, err := w.container(id); err == nil {
			w.removeWithVolumes(c)
		}
	}
	if err := w.Start(ctx, id); err != nil {
		hangUp()
		return engine.Tool{}, err
	}
	return engine.Tool{Container: engine.NewContainer(w, id, spec.Name), HangUp: hangUp}, nil
}

// Rename implements backend.Engine.
func (w *World) Rename(ctx context.Context, name, to string) error {
	return w.doOn(ctx, "Rename", name, to, func(c *container) error {
		if _, err := w.container(to); err == nil {
			return failure.Errorf(engine.ErrConflict, "the container name %q is already in use", to)
		}
		c.spec.Name = to
		return nil
	})
}
