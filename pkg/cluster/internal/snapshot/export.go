package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Export writes a snapshot to a file that only the user can read. The file appears when it is whole.
func Export(ctx context.Context, e Engine, architecture, name, path string) (err error) {
	entry, err := Find(ctx, e, name)
	if err != nil {
		return err
	}
	if err := checkReplaceable(path); err != nil {
		return err
	}
	if err := Sweep(ctx, e); err != nil {
		return err
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	file, err := createPartial(path)
	if err != nil {
		return err
	}
	defer file.remove()
	source, err := openEntry(ctx, e, architecture, entry)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, source.Close(ctx)) }()
	if err := source.writeTo(ctx, file.File); err != nil {
		return err
	}
	// Something else may have taken the name meanwhile.
	if err := errors.Join(file.Sync(), file.Close(), checkReplaceable(path)); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// checkReplaceable refuses a path that holds anything but an exported snapshot or an empty file, as mktemp makes.
func checkReplaceable(path string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return failure.Errorf(failure.ErrInvalid, "it exists, and is not a regular file")
	case info.Size() == 0:
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	reader, _, err := readFile(file, "")
	// A snapshot of any format and architecture gets as far as this refusal.
	if errors.Is(err, failure.ErrRefused) {
		return nil
	} else if err == nil {
		reader.decompressor.Close()
	}
	return failure.WithFix(failure.Errorf(failure.ErrExists, "it exists, and is not an exported snapshot"), "choose another name, or remove that file")
}

func (s *Source) writeTo(ctx context.Context, file *os.File) error {
	if err := s.checkNoCredentials(ctx); err != nil {
		return err
	}
	err := compress(file, func(to io.Writer) error {
		return plan.Pipe(
			func(archive io.Writer) error { return s.holder.script(ctx, nil, archive, "export") },
			func(archive io.Reader) error { return s.copyChecked(archive, to) })
	})
	if err != nil {
		return err
	}
	return s.appendBases(ctx, file)
}

// copyChecked makes the checks of an import, so that no file is written which could not be read again.
func (s *Source) copyChecked(from io.Reader, to io.Writer) error {
	archive := newArchiveReader(from)
	_, err := archive.readManifest()
	if err == nil {
		err = archive.copyTo(to, s.Manifest, math.MaxInt64)
	}
	if errors.Is(err, failure.ErrInvalid) {
		return fmt.Errorf("a file of the snapshot %s could not be read again: %w", s.Name, err)
	}
	return err
}
