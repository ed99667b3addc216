package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/zstd"

	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// appendBases adds to an exported file the bases that no registry has. No second build would equal them.
func (s *Source) appendBases(ctx context.Context, file *os.File) error {
	var names []string
	for _, base := range s.Bases {
		if nodeimage.CanPull(base.Pull) {
			continue
		}
		// Loading a base under its own name would take that name from the other engine's build.
		name := nodeimage.CopyName(base.Layers)
		if err := s.engine.Tag(ctx, base.ID, name); err != nil {
			return fmt.Errorf("its node image %s: %w", base.Ref, err)
		}
		names = append(names, name)
	}
	if len(names) == 0 {
		return nil
	}
	start, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	archive, err := s.engine.Save(ctx, names)
	if err != nil {
		return err
	}
	defer archive.Close()
	err = compress(file, func(to io.Writer) error {
		_, err := io.Copy(to, archive)
		return err
	}, zstd.WithEncoderLevel(zstd.SpeedFastest))
	if err != nil {
		return err
	}
	_, err = file.Write(trailer(start))
	return err
}

// FindBase returns the engine's image for one of the Bases. If the engine
// lacks it, it comes from the snapshot's file or from its registry.
func (s *Source) FindBase(ctx context.Context, images nodeimage.Builder, base Base) (state.Image, error) {
	find := func() (state.Image, error) {
		return images.WithLayers(ctx, base.Layers, base.Pull,
			base.Ref, nodeimage.DefaultName(base.Version), nodeimage.OfficialName(base.Version), nodeimage.CopyName(base.Layers), base.ID)
	}
	image, err := find()
	if errors.Is(err, failure.ErrNotFound) && s.file != nil && s.file.bases != nil {
		const step = "load the node image from the file"
		if err := images.Events.In(step).Step(step, "", func() error { return s.file.loadBases(ctx, s.engine) }); err != nil {
			return image, s.named(err)
		}
		image, err = find()
	}
	if err == nil {
		return image, nil
	}
	if s.file != nil && s.file.size > 0 && s.file.bases == nil && s.Format > 1 && !nodeimage.CanPull(base.Pull) {
		return image, s.named(failure.Errorf(failure.ErrInvalid, "it is truncated: it lacks its node image, %s", base.Ref))
	}
	return image, failure.WithFix(fmt.Errorf("the snapshot %s needs the node image that it was made with, %s: %w", s.Name, base.Ref, err),
		"copy that image from the engine that made the snapshot, with `docker save` and `docker load`")
}

func (r *fileReader) loadBases(ctx context.Context, e Engine) error {
	archive, err := decompress(io.NewSectionReader(r.bases, 0, r.bases.Size()))
	if err != nil {
		return err
	}
	defer archive.Close()
	return plan.Pipe(func(to io.Writer) error {
		if _, err := io.Copy(to, archive); err != nil {
			return r.explain(err)
		}
		return nil
	}, func(from io.Reader) error { return e.Load(ctx, from) })
}
