package engine

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// thawWhileStuck helps a stop or a removal that hangs, until the function that it returns
// is called. On cgroup v1, runc in a node freezes a pod's cgroup for a moment.
// If the node is killed just then, the frozen processes cannot die, and Docker
// waits for them for ever.
func (d *Client) thawWhileStuck(ctx context.Context, name string) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(2 * time.Second):
			}
			if details, err := d.Inspect(ctx, name); err == nil && details.Running() {
				thaw(freezerRoot, details.ID)
			}
		}
	}()
	return func() { cancel(); <-done }
}

const freezerRoot = "/sys/fs/cgroup/freezer"

// thaw thaws the cgroups of one container. It finds none where the engine is on
// another machine, and can change them only as root.
func thaw(root, id string) {
	// Docker's cgroupfs and systemd drivers put a container at depth two.
	cgroups, _ := filepath.Glob(filepath.Join(root, "*", "*"+id+"*"))
	for _, cgroup := range cgroups {
		_ = filepath.WalkDir(cgroup, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Name() == "freezer.state" {
				if state, _ := os.ReadFile(path); strings.HasPrefix(string(state), "FR") {
					_ = os.WriteFile(path, []byte("THAWED"), 0o644)
				}
			}
			return nil
		})
	}
}
