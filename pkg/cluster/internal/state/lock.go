package state

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// The labels of a lock.
const (
	labelExpires = "io.kjoin.lock.expires"
	labelHost    = "io.kjoin.lock.host"
	labelPid     = "io.kjoin.lock.pid"
	labelCommand = "io.kjoin.lock.command"
)

// Lock keeps other commands from changing the cluster until unlock is called,
// the holder dies, or the time is up. It fails with failure.ErrBusy, and does not wait.
func (c *Cluster) Lock(ctx context.Context, command string, hold time.Duration) (unlock func(), err error) {
	nodes := c.Nodes()
	if len(nodes) == 0 {
		return nil, c.ErrIncomplete()
	}
	// A container needs an image, and this one cannot have been removed.
	first, err := nodes[0].Inspect(ctx)
	if err != nil {
		return nil, err
	}
	name := c.Name + "-lock"
	labels := map[string]string{
		labelExpires: time.Now().Add(hold).UTC().Format(time.RFC3339), labelCommand: command,
		labelHost: processSpace(), labelPid: strconv.Itoa(os.Getpid()),
	}
	for range 3 {
		lock, err := c.Claim(ctx, c.engine, engine.Spec{Name: name, Image: first.ImageID, Labels: labels})
		if err == nil {
			return func() { _ = lock.Remove(context.WithoutCancel(ctx)) }, nil
		}
		if !errors.Is(err, engine.ErrConflict) {
			return nil, err
		}
		if err := c.breakStale(ctx, name); err != nil {
			return nil, err
		}
	}
	return nil, failure.Errorf(failure.ErrBusy, "another command is changing the cluster %q", c.Name)
}

// breakStale removes a lock whose holder is gone. It goes by ID, so of two
// commands that break one lock, the second cannot remove the first one's new lock.
func (c *Cluster) breakStale(ctx context.Context, name string) error {
	held, err := c.engine.Inspect(ctx, name)
	if errors.Is(err, failure.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	expires, err := time.Parse(time.RFC3339, held.Labels[labelExpires])
	if err != nil || held.Labels[LabelCluster] != c.Name || held.Labels[labelName] != name {
		return failure.WithFix(fmt.Errorf("the container name %s is taken by one that is not kjoin's", name), "rename that container")
	}
	pid, _ := strconv.Atoi(held.Labels[labelPid])
	if time.Now().After(expires) || held.Labels[labelHost] == processSpace() && !alive(pid) {
		return c.engine.Remove(ctx, held.ID)
	}
	return failure.WithFix(failure.Errorf(failure.ErrBusy, "another command (%s, process %d) is changing the cluster %q", held.Labels[labelCommand], pid, c.Name),
		fmt.Sprintf("try again when it has finished; if it has died, run `docker rm %s`", name))
}

// processSpace names the set of processes in which this one's ID means something.
func processSpace() string {
	host, _ := os.Hostname()
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return host + " " + namespace
}

func alive(pid int) bool {
	process, err := os.FindProcess(pid)
	if err != nil {
		return false
	}
	defer process.Release() //nolint:errcheck // nothing was changed
	return runtime.GOOS == "windows" || !errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}
