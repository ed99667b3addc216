package nodeimage

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/internal/addon"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// The lock files in the CacheFolder. A build holds the first, and each command that finds images shares the second.
const buildLock, useLock = "lock", "use-lock"

// CacheFolder returns the folder of this user's build cache.
func CacheFolder() string {
	cache, err := os.UserCacheDir()
	if err != nil {
		// prune empties the folder, so it must not have a name that a user would choose.
		return filepath.Join(os.TempDir(), "kjoin-cache-"+strconv.Itoa(os.Getuid()))
	}
	return filepath.Join(cache, "kjoin")
}

// Use keeps this user's prune from removing images, stores and caches until release is called.
// A user whose cache folder cannot be written has no prune to fear, since that needs the same lock.
func Use() (release func()) {
	lock := flock.New(filepath.Join(CacheFolder(), useLock))
	if os.MkdirAll(CacheFolder(), 0o755) == nil {
		_ = lock.RLock()
	}
	return func() { _ = lock.Close() }
}

// WhileUnused runs work while no command of this user is between Use and its release.
func WhileUnused(work func() error) error {
	if err := os.MkdirAll(CacheFolder(), 0o755); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(CacheFolder(), useLock))
	defer lock.Close()
	if locked, err := lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return failure.WithFix(failure.Errorf(failure.ErrBusy, "another command is making nodes or images, and may need any of this"), "try again when it has finished")
	}
	return work()
}

// CacheSize returns the bytes in the CacheFolder.
func CacheSize() (size int64) {
	// A build may be renaming what is in it.
	_ = filepath.WalkDir(CacheFolder(), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	})
	return size
}

// EmptyCache removes all but the locks from the CacheFolder.
func (b Builder) EmptyCache(ctx context.Context) error {
	return b.exclusively(ctx, func(w *imageBuild) error {
		entries, err := os.ReadDir(w.cache)
		for _, entry := range entries {
			if name := entry.Name(); name != buildLock && name != useLock {
				err = errors.Join(err, os.RemoveAll(filepath.Join(w.cache, name)))
			}
		}
		return err
	})
}

// Stores returns the volumes of the engine's stores, by the ID of their base.
func (b Builder) Stores(ctx context.Context) (map[string][]string, error) {
	volumes, err := b.Engine.Volumes(ctx, labelStore)
	stores := map[string][]string{}
	for _, volume := range volumes {
		stores[volume.Labels[labelStore]] = append(stores[volume.Labels[labelStore]], volume.Name)
	}
	return stores, err
}

// Owns reports whether kjoin has made an image, and the user has given it no name of their own.
func (b Builder) Owns(ctx context.Context, image engine.ImageUsage) bool {
	if b.isIrreplaceable(image) {
		return false
	}
	if len(image.Names) > 0 {
		// A pulled image that has lost its own tag still has its digest.
		return !slices.ContainsFunc(image.Names, func(name string) bool { return !strings.HasPrefix(name, repository) })
	}
	// An image that the user has built on one of kjoin's has the label too, and more layers.
	found, err := b.Engine.Image(ctx, image.ID)
	return err == nil && image.Labels[labelOrigin] != "" && len(found.Layers) == 1
}

// isIrreplaceable reports whether an image is a base that the user has loaded on a host that cannot build it.
// Only a base that was built here has the name with its recipe's hash.
func (b Builder) isIrreplaceable(image engine.ImageUsage) bool {
	hasName := func(prefix string) bool {
		return slices.ContainsFunc(image.Names, func(name string) bool { return strings.HasPrefix(name, prefix) })
	}
	loaded := Source(image.Labels[labelOrigin]) == Packages && hasName(DefaultName("")) && !hasName(repository+"base:")
	return loaded && b.needTools("mmdebstrap", "go", condaClient()) != nil
}

// IsDefaultFromBinaries reports whether an image has the default name of its version and was built
// from the user's own Kubernetes binaries. kjoin cannot build such an image again.
func IsDefaultFromBinaries(image engine.ImageUsage) bool {
	return originOf(image.Labels) == binaries && slices.ContainsFunc(image.Names, func(name string) bool { return strings.HasPrefix(name, DefaultName("")) })
}

// IsCompanion reports whether an image is one that kjoin has built for a container beside the nodes, or for an add-on.
func IsCompanion(image engine.ImageUsage) bool {
	programs := []Companion{HAProxy(), Distribution(), Kwok()}
	for _, a := range addon.Named(addon.Names()...) {
		programs = append(programs, addonProgram(a))
	}
	return slices.ContainsFunc(programs, func(program Companion) bool {
		return slices.ContainsFunc(image.Names, func(name string) bool { return strings.HasPrefix(name, repository+program.name+":") })
	})
}

// DisplayName returns the shortest name of an image, which has a version where another has a hash.
func DisplayName(image engine.ImageUsage) string {
	if len(image.Names) == 0 {
		return image.ID[:min(len(image.ID), len("sha256:")+12)]
	}
	return slices.MinFunc(image.Names, func(a, b string) int { return len(a) - len(b) })
}
