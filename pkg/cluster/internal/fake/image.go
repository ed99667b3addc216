package fake

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/tarfile"
)

func (w *World) image(ref string) (engine.Image, error) {
	image, ok := w.images[ref]
	if !ok {
		return image, failure.Errorf(failure.ErrNotFound, "No such image: %s", ref)
	}
	return image, nil
}

// Image implements backend.Engine.
func (w *World) Image(ctx context.Context, ref string) (image engine.Image, err error) {
	err = w.do(ctx, "Image", "", ref, func() (err error) { image, err = w.image(ref); return err })
	return image, err
}

// Pull implements backend.Engine.
func (w *World) Pull(ctx context.Context, ref string, _ func(current, total int64)) error {
	return w.do(ctx, "Pull", "", ref, func() error {
		tagged, _, _ := strings.Cut(ref, "@")
		image, ok := w.Registry[tagged]
		if !ok {
			return failure.Errorf(failure.ErrNotFound, "manifest for %s not found", ref)
		}
		w.images[ref], w.images[image.ID] = image, image
		return nil
	})
}

// Import implements backend.Engine.
func (w *World) Import(ctx context.Context, rootfs io.Reader, ref string, labels map[string]string) error {
	if _, err := tarfile.Files(rootfs); err != nil {
		return err
	}
	return w.do(ctx, "Import", "", ref, func() error {
		image := engine.Image{ID: w.newID(), Architecture: w.Backend.Host.Architecture, Labels: labels}
		w.images[ref], w.images[image.ID] = image, image
		return nil
	})
}

// Tag implements backend.Engine.
func (w *World) Tag(ctx context.Context, source, ref string) error {
	return w.do(ctx, "Tag", "", ref, func() error {
		image, err := w.image(source)
		if err == nil {
			w.images[ref] = image
		}
		return err
	})
}

// Load implements backend.Engine for an archive from Save.
func (w *World) Load(ctx context.Context, archive io.Reader) error {
	var images map[string]engine.Image
	if err := json.NewDecoder(archive).Decode(&images); err != nil {
		return err
	}
	return w.do(ctx, "Load", "", "", func() error {
		for ref, image := range images {
			w.images[ref], w.images[image.ID] = image, image
		}
		return nil
	})
}

// Save implements backend.Engine. Images here have no content, so the archive only describes them.
func (w *World) Save(ctx context.Context, refs []string) (io.ReadCloser, error) {
	var archive bytes.Buffer
	err := w.do(ctx, "Save", "", strings.Join(refs, " "), func() (err error) {
		images := map[string]engine.Image{}
		for _, ref := range refs {
			if images[ref], err = w.image(ref); err != nil {
				return err
			}
		}
		return json.NewEncoder(&archive).Encode(images)
	})
	return io.NopCloser(&archive), err
}
