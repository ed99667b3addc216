package fake

import (
	"context"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/node"
)

// WriteFiles implements backend.Engine.
func (w *World) WriteFiles(ctx context.Context, name string, files []node.File) error {
	return w.doOn(ctx, "WriteFiles", name, "", func(c *container) error {
		c.copied = true
		for _, file := range files {
			c.files[file.Path] = file.Data
		}
		return nil
	})
}

// ReadFile implements backend.Engine.
func (w *World) ReadFile(ctx context.Context, name, file string) (data []byte, err error) {
	err = w.doOn(ctx, "ReadFile", name, file, func(c *container) error {
		c.copied = true
		var ok bool
		if data, ok = c.files[file]; !ok {
			return failure.Errorf(failure.ErrNotFound, "Could not find the file %s in container %s", file, name)
		}
		return nil
	})
	return data, err
}

// filesIn returns the paths of the files under a folder, relative to it.
func (c *container) filesIn(folder string) (names []string) {
	for file := range c.files {
		if name, ok := strings.CutPrefix(file, folder+"/"); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
