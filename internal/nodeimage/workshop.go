package nodeimage

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/kjoin/kjoin/internal/event"
)

// labelBuilder marks a container that a build uses, with the name of the cache.
const labelBuilder = "io.kjoin.builder"

// workshop is a Builder that holds the lock on its cache folder.
type workshop struct {
	Builder
	cache string
	// owner tells this cache's containers from those of other users of the engine.
	owner string
}

// exclusively runs build while no other process of this user builds, so that
// two commands that need the same image make it once.
func (b Builder) exclusively(ctx context.Context, build func(*workshop) error) error {
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}
	cache = filepath.Join(cache, "kjoin")
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return event.WithFix(fmt.Errorf("make the build cache: %w", err), "set XDG_CACHE_HOME to a folder that you can write")
	}
	lock := flock.New(filepath.Join(cache, "lock"))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = b.Events.Step("wait for another image build", "", func() error {
			_, err := lock.TryLockContext(ctx, 100*time.Millisecond)
			return err
		})
	}
	if err != nil {
		return err
	}
	defer lock.Close()

	host, _ := os.Hostname()
	work := &workshop{Builder: b, cache: cache, owner: hash(host, cache)}
	// Sweeping first removes what a build that was killed left behind.
	if err := work.sweep(ctx); err != nil {
		return err
	}
	err = build(work)
	return errors.Join(err, work.sweep(context.WithoutCancel(ctx)))
}

func (w *workshop) scratch() string { return filepath.Join(w.cache, "scratch") }

func (w *workshop) sweep(ctx context.Context) error {
	containers, err := w.Engine.Containers(ctx, labelBuilder+"="+w.owner)
	for _, container := range containers {
		err = errors.Join(err, w.Engine.Remove(ctx, container.ID))
	}
	return errors.Join(err, os.RemoveAll(w.scratch()))
}

// cached returns the cache's folder of a name, which fill makes if it is
// missing. It gets its name only when it is whole.
func (w *workshop) cached(name, step string, fill func(dir string) error) (string, error) {
	final := filepath.Join(w.cache, name)
	if _, err := os.Stat(final); err == nil {
		return final, nil
	}
	return final, w.Events.Step(step, "", func() error {
		dir := filepath.Join(w.scratch(), name)
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
		if err := fill(dir); err != nil {
			return err
		}
		return os.Rename(dir, final)
	})
}
