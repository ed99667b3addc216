package fake

import (
	"context"
	"maps"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Volumes implements backend.Engine.
func (w *World) Volumes(ctx context.Context, label string) (found []engine.Volume, err error) {
	err = w.do(ctx, "Volumes", "", label, func() error {
		for _, volume := range w.volumes {
			if hasLabel(volume.Labels, label) {
				found = append(found, volume)
			}
		}
		return nil
	})
	return found, err
}

// CreateVolume implements backend.Engine.
func (w *World) CreateVolume(ctx context.Context, volume engine.Volume) error {
	return w.do(ctx, "CreateVolume", "", volume.Name, func() error {
		if _, exists := w.volumes[volume.Name]; !exists {
			w.volumes[volume.Name] = volume
		}
		return nil
	})
}

// RemoveVolume implements backend.Engine.
func (w *World) RemoveVolume(ctx context.Context, name string) error {
	return w.do(ctx, "RemoveVolume", "", "", func() error {
		for _, c := range w.containers {
			if slices.Contains(slices.Collect(maps.Values(c.volumes)), name) {
				return failure.Errorf(engine.ErrConflict, "the volume %s is in use by %s", name, c.spec.Name)
			}
		}
		delete(w.volumes, name)
		return nil
	})
}
