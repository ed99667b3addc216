package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Engine is the calls that keep snapshots in volumes, and that carry their bases in files.
type Engine interface {
	engine.Lister
	engine.Remover
	engine.ToolStarter
	Volumes(ctx context.Context, label string) ([]engine.Volume, error)
	CreateVolume(ctx context.Context, volume engine.Volume) error
	RemoveVolume(ctx context.Context, volume string) error
	Tag(ctx context.Context, image, ref string) error
	Save(ctx context.Context, refs []string) (io.ReadCloser, error)
	Load(ctx context.Context, archive io.Reader) error
}

// Source is a snapshot that is open for reading, on the engine or in a file.
type Source struct {
	*Manifest
	// Name is the snapshot's, or the file's.
	Name string

	engine Engine
	// data is the snapshot's volume. That of a file is empty until Fill.
	data engine.Mount
	// One of these is set. holder also keeps the snapshot from being deleted.
	holder *workspace
	file   *fileReader
}

// Open opens the engine's snapshot of a name or, if it has none, the file of that name.
func Open(ctx context.Context, e Engine, architecture, name string) (*Source, error) {
	entry, err := Find(ctx, e, name)
	if err == nil {
		return openEntry(ctx, e, architecture, entry)
	}
	if !errors.Is(err, failure.ErrNotFound) {
		return nil, err
	}
	file, openErr := os.Open(name)
	if errors.Is(openErr, fs.ErrNotExist) {
		return nil, failure.Errorf(failure.ErrNotFound, "there is no file %s, and %w", name, err)
	} else if openErr != nil {
		return nil, openErr
	}
	s := &Source{Name: name, engine: e}
	if s.file, s.Manifest, err = readFile(file, architecture); err != nil {
		_ = file.Close()
		return nil, s.named(err)
	}
	return s, nil
}

func openEntry(ctx context.Context, e Engine, architecture string, entry Entry) (*Source, error) {
	s := &Source{Name: entry.Name, engine: e, data: engine.Mount{Volume: entry.volume, ReadOnly: true}}
	holder, err := openWorkspace(ctx, e, entry.base, s.data)
	if errors.Is(err, failure.ErrNotFound) {
		return nil, failure.WithFix(s.named(failure.Errorf(failure.ErrNotFound, "the engine no longer has its node image, %s", entry.base)),
			"pull or load that image again")
	} else if err != nil {
		return nil, err
	}
	s.holder = &holder
	if s.Manifest, err = holder.readManifest(ctx, architecture); err != nil {
		return nil, errors.Join(s.named(err), s.Close(ctx))
	}
	return s, nil
}

func (s *Source) named(err error) error { return fmt.Errorf("the snapshot %s: %w", s.Name, err) }

// Close releases the snapshot.
func (s *Source) Close(ctx context.Context) error {
	if s.file != nil {
		return s.file.close()
	}
	return s.holder.Close(ctx)
}
