package nodeimage

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/kjoin/kjoin/internal/debian"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// imageBuild is a Builder that holds the lock on its cache folder.
type imageBuild struct {
	Builder
	cache string
}

// exclusively runs build while no other process of this user builds, so that
// two commands that need the same image make it once.
func (b Builder) exclusively(ctx context.Context, build func(*imageBuild) error) error {
	cache := CacheFolder()
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return failure.WithFix(fmt.Errorf("make the build cache: %w", err), "set XDG_CACHE_HOME to a folder that you can write")
	}
	lock := flock.New(filepath.Join(cache, buildLock))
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

	work := &imageBuild{Builder: b, cache: cache}
	// A build that was killed may have left its scratch folder.
	if err := os.RemoveAll(work.scratch()); err != nil {
		return err
	}
	return errors.Join(build(work), os.RemoveAll(work.scratch()))
}

// firstTimeOnly ends the name of each stage whose result is kept.
const firstTimeOnly = " (first time only)"

// unlessBuilt builds an image, as one stage, unless the engine has it.
func (w *imageBuild) unlessBuilt(ctx context.Context, ref, what string, build func(*imageBuild) error) error {
	return w.unlessPresent(ctx, ref, func() error {
		return w.Events.Stage("build "+what+firstTimeOnly, func(events event.Sink) error {
			inStage := *w
			inStage.Events = events
			return build(&inStage)
		})
	})
}

func (w *imageBuild) scratch() string { return filepath.Join(w.cache, "scratch") }

// cached returns the cache's folder of a name, which fill makes if it is
// missing. It gets its name only when it is whole.
func (w *imageBuild) cached(name, step string, fill func(dir string) error) (string, error) {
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

// hash returns a short name for a list of values.
func hash(parts ...string) string {
	sum := sha256.New()
	for _, part := range parts {
		_, _ = fmt.Fprintf(sum, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(sum.Sum(nil))[:12]
}

func embeddedHash(roots ...string) string {
	var files []node.File
	for _, root := range roots {
		files = append(files, nodefs.Embedded(root)...)
	}
	return hashOfFiles(files)
}

func hashOfFiles(files []node.File) string {
	var parts []string
	for _, file := range files {
		parts = append(parts, file.Path, string(file.Data))
	}
	return hash(parts...)
}

// recipeRevision must change when the code that assembles a base changes its result.
const recipeRevision = "3"

func recipeHash() string {
	return hash(recipeRevision, debian.Suite, runcPackage, embeddedHash("packages", "programs"))
}
