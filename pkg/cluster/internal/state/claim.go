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

// Claim creates a container that never starts. A container's name is the only
// thing that Docker hands to just one of several callers.
func (i Identity) Claim(ctx context.Context, e engine.Engine, name, image string, labels map[string]string) (string, error) {
	spec := engine.Spec{Name: name, Image: image, Command: []string{"true"}, Labels: labels}
	i.Label(&spec, Claim)
	return e.Create(ctx, spec)
}

// ClaimName makes the cluster's name its own, or fails with failure.ErrExists.
// Whatever it made has the Identity's ID, and goes with the rest.
func (i Identity) ClaimName(ctx context.Context, e engine.Engine, image string) error {
	_, err := i.Claim(ctx, e, i.Name+"-state", image, nil)
	if err != nil && !errors.Is(err, engine.ErrConflict) {
		return err
	}
	// A claim is stopped, so a prune may have taken it from a cluster that lives on.
	found, findErr := Find(ctx, e, i.Name)
	if findErr == nil {
		// A rival that is still checking the host has lost already.
		found = found.where(func(labels map[string]string) bool { return Role(labels[labelRole]) != Tool })
	}
	switch {
	case findErr == nil && !found.Only(i.ID).covers(found):
		return i.ErrExists()
	case err != nil:
		// The winner of a race holds the name a moment before it is listed.
		return failure.Errorf(failure.ErrExists, "the name %q is taken: %w", i.Name, err)
	}
	return findErr
}

// ErrExists returns the error for creating the cluster a second time.
func (i Identity) ErrExists() error {
	return failure.WithFix(failure.Errorf(failure.ErrExists, "the cluster %q already exists", i.Name),
		fmt.Sprintf("choose another --name, or run `kjoin delete cluster --name %s`", i.Name))
}

// The labels of a lock.
const (
	labelExpires = "io.kjoin.lock.expires"
	labelHost    = "io.kjoin.lock.host"
	labelPid     = "io.kjoin.lock.pid"
	labelCommand = "io.kjoin.lock.command"
)

// Lock keeps other commands from changing the cluster until unlock is called,
// the holder dies, or the time is up. It fails with failure.ErrBusy, and does not wait.
func (c *Cluster) Lock(ctx context.Context, e engine.Engine, command string, hold time.Duration) (unlock func(), err error) {
	nodes := c.Nodes()
	if len(nodes) == 0 {
		return nil, c.ErrIncomplete()
	}
	// A container needs an image, and this one cannot have been removed.
	node, err := e.Inspect(ctx, nodes[0].ID)
	if err != nil {
		return nil, err
	}
	name := c.Name + "-lock"
	labels := map[string]string{
		labelExpires: time.Now().Add(hold).UTC().Format(time.RFC3339), labelCommand: command,
		labelHost: processSpace(), labelPid: strconv.Itoa(os.Getpid()),
	}
	for range 3 {
		id, err := c.Claim(ctx, e, name, node.ImageID, labels)
		if err == nil {
			return func() { _ = e.Remove(context.WithoutCancel(ctx), id) }, nil
		}
		if !errors.Is(err, engine.ErrConflict) {
			return nil, err
		}
		if err := c.breakStale(ctx, e, name); err != nil {
			return nil, err
		}
	}
	return nil, failure.Errorf(failure.ErrBusy, "another command is changing the cluster %q", c.Name)
}

// breakStale removes a lock whose holder is gone. It goes by ID, so of two
// commands that break one lock, the second cannot remove the first one's new lock.
func (c *Cluster) breakStale(ctx context.Context, e engine.Engine, name string) error {
	held, err := e.Inspect(ctx, name)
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
		return e.Remove(ctx, held.ID)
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
