package fake

import (
	"context"
	"maps"
	"slices"
)

// ImageNames implements backend.Engine.
func (w *World) ImageNames(ctx context.Context) (names []string, err error) {
	err = w.do(ctx, "ImageNames", "", "", func() error {
		names = slices.DeleteFunc(slices.Sorted(maps.Keys(w.images)), func(name string) bool { return w.images[name].ID == name })
		return nil
	})
	return names, err
}
