package fake

import (
	"context"
	"io"

	"github.com/kjoin/kjoin/pkg/internal/tarfile"
)

// Unpack implements backend.Engine.
func (w *World) Unpack(ctx context.Context, name string, archive io.Reader) error {
	files, err := tarfile.Files(archive)
	if err != nil {
		return err
	}
	return w.doOn(ctx, "Unpack", name, "", func(c *container) error {
		for file, data := range files {
			c.files["/"+file] = data
		}
		return nil
	})
}
