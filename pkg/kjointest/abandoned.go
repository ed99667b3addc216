package kjointest

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/kjoin/kjoin/pkg/cluster"
)

// A test binary that times out or is interrupted runs no clean-up. So each temporary cluster has
// a mark in the user's cache folder, with a lock that lasts as long as its process. A later
// test deletes the clusters whose marks nobody locks.
const markSuffix, lockSuffix = ".cluster", ".lock"

// markLifetime is how long a mark waits for a test on its cluster's engine.
const markLifetime = 7 * 24 * time.Hour

// marksFolder returns the folder of the marks, or "" if the user can have none.
func marksFolder() string {
	cache, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	folder := filepath.Join(cache, "kjointest")
	if os.MkdirAll(folder, 0o700) != nil {
		return ""
	}
	return folder
}

// mark says that this process owns a temporary cluster. The zero value is no mark.
type mark struct {
	path string
	lock *flock.Flock
}

// newMark marks a cluster whose kubeconfig is in tempFolder. A cluster works without a mark, so a failure returns none.
func newMark(folder, name, tempFolder string) mark {
	m, locked := lockMark(folder, name)
	if !locked {
		return mark{}
	}
	// The file comes after the lock, so that no other process finds it unlocked.
	if os.WriteFile(m.path, []byte(tempFolder), 0o600) != nil {
		m.remove()
		return mark{}
	}
	return m
}

func lockMark(folder, name string) (m mark, locked bool) {
	if folder == "" {
		return mark{}, false
	}
	m = mark{path: filepath.Join(folder, name+markSuffix), lock: flock.New(filepath.Join(folder, name+lockSuffix))}
	locked, _ = m.lock.TryLock()
	return m, locked
}

// remove says that the cluster is gone. A mark that stays costs a later test one look-up.
func (m mark) remove() {
	if m.lock == nil {
		return
	}
	_ = os.Remove(m.path)
	_ = m.lock.Close()
	_ = os.Remove(m.lock.Path())
}

// deleteAbandoned calls remove for each marked cluster whose process has ended.
func deleteAbandoned(folder string, remove func(name string) (existed bool, err error)) (failures error) {
	// A folder that cannot be read has no marks.
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		name, isMark := strings.CutSuffix(entry.Name(), markSuffix)
		if !isMark {
			continue
		}
		if m, locked := lockMark(folder, name); locked {
			failures = errors.Join(failures, m.clear(func() (bool, error) { return remove(name) }))
		}
	}
	return failures
}

// clear removes what an abandoned mark stands for, and unlocks it.
func (m mark) clear(removeCluster func() (existed bool, err error)) error {
	defer m.lock.Close()
	info, err := os.Stat(m.path)
	if err != nil {
		// Its owner has cleaned up meanwhile.
		m.remove()
		return nil
	}
	if tempFolder, _ := os.ReadFile(m.path); strings.HasPrefix(filepath.Base(string(tempFolder)), tempPrefix) {
		_ = os.RemoveAll(string(tempFolder))
	}
	existed, err := removeCluster()
	// A cluster that this engine lacks may be on another.
	if err == nil && (existed || time.Since(info.ModTime()) > markLifetime) {
		m.remove()
	}
	return err
}

// deleteWithSnapshot deletes a temporary cluster, and the snapshot that it is reset to.
func (c *Cluster) deleteWithSnapshot(ctx context.Context, name string) (existed bool, err error) {
	if _, err := c.provider.DeleteSnapshot(ctx, resetSnapshot(name)); err != nil {
		return false, err
	}
	return c.provider.Delete(ctx, name, cluster.DeleteOptions{NoKubeconfig: true})
}
