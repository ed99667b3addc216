package fake

import (
	"context"
	"maps"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Usage implements backend.Engine. Each container and image takes one byte, and volumes none.
func (w *World) Usage(ctx context.Context) (engine.Usage, error) {
	usage := engine.Usage{Containers: map[string]int64{}, Volumes: map[string]int64{}}
	err := w.do(ctx, "Usage", "", "", func() error {
		for _, c := range w.containers {
			usage.Containers[c.id] = 1
		}
		for name := range w.volumes {
			usage.Volumes[name] = 0
		}
		for id, image := range w.images {
			if id == image.ID {
				usage.Images = append(usage.Images, engine.ImageUsage{ID: id, Names: w.namesOf(id), Labels: image.Labels, Size: 1, InUse: w.runs(id)})
			}
		}
		return nil
	})
	return usage, err
}

func (w *World) namesOf(id string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(w.images)), func(name string) bool { return name == id || w.images[name].ID != id })
}

func (w *World) runs(id string) bool {
	return slices.ContainsFunc(w.containers, func(c *container) bool { return c.image.ID == id })
}

// RemoveImage implements backend.Engine.
func (w *World) RemoveImage(ctx context.Context, ref string) error {
	return w.do(ctx, "RemoveImage", "", ref, func() error {
		id := w.images[ref].ID
		if len(w.namesOf(id)) <= 1 {
			if w.runs(id) {
				return failure.Errorf(engine.ErrConflict, "a container uses the image %s", ref)
			}
			delete(w.images, id)
		}
		delete(w.images, ref)
		return nil
	})
}
