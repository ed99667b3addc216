package state

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/process"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// The labels of a lock.
const (
	labelExpires = "io.kjoin.lock.expires"
	labelHost    = "io.kjoin.lock.host"
	labelPid     = "io.kjoin.lock.pid"
	labelCommand = "io.kjoin.lock.command"
)

// AwaitCommand is the command that holds the lock only to wait until the cluster is usable.
const AwaitCommand = "create cluster"

// errAwaiting says that AwaitCommand holds the lock.
var errAwaiting = errors.New("another command is waiting for the cluster to become usable")

// Lock keeps other commands from changing the cluster until unlock is called, the holder
// dies, or the time is up. It fails with failure.ErrBusy, and waits only for AwaitCommand.
func (c *Cluster) Lock(ctx context.Context, command string, hold time.Duration) (unlock func(), err error) {
	if err := c.CheckFirstEngine("its lock"); err != nil {
		return nil, err
	}
	image, err := c.BaseID(ctx)
	if err != nil {
		return nil, err
	}
	name := c.Name + "-lock"
	for tries := 0; tries < lockTries; tries++ {
		lock, err := c.Claim(ctx, c.engine, engine.Spec{Name: name, Image: image, Labels: holderLabels(command, time.Now().Add(hold))})
		if err == nil {
			return func() { _ = engine.RemoveAnyway(ctx, c.engine, lock.ID) }, nil
		}
		if !errors.Is(err, engine.ErrConflict) {
			return nil, err
		}
		for err = c.breakStale(ctx, name); errors.Is(err, errAwaiting); err = c.breakStale(ctx, name) {
			tries = 0
			time.Sleep(200 * time.Millisecond)
		}
		if err != nil {
			return nil, err
		}
		// Docker reserves a name a moment before the container can be inspected.
		time.Sleep(time.Duration(tries) * 20 * time.Millisecond)
	}
	return nil, failure.Errorf(failure.ErrBusy, "another command is changing the cluster %q", c.Name)
}

const lockTries = 10

func holderLabels(command string, expires time.Time) map[string]string {
	self := process.Self()
	return map[string]string{
		labelExpires: expires.UTC().Format(time.RFC3339), labelCommand: command,
		labelHost: self.Space, labelPid: self.Pid,
	}
}

func holderOf(labels map[string]string) process.ID {
	return process.ID{Space: labels[labelHost], Pid: labels[labelPid]}
}

// holderLives reports whether the command that some labels name may still run.
func holderLives(labels map[string]string) bool {
	expires, err := time.Parse(time.RFC3339, labels[labelExpires])
	return err == nil && !time.Now().After(expires) && !holderOf(labels).Ended()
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
	_, err = time.Parse(time.RFC3339, held.Labels[labelExpires])
	if err != nil || held.Labels[LabelCluster] != c.Name || held.Labels[labelName] != name {
		return failure.WithFix(fmt.Errorf("the container name %s is taken by one that is not kjoin's", name), "rename that container")
	}
	if !holderLives(held.Labels) {
		return c.engine.Remove(ctx, held.ID)
	}
	if held.Labels[labelCommand] == AwaitCommand {
		return errAwaiting
	}
	return failure.WithFix(failure.Errorf(failure.ErrBusy, "another command (%s, process %s) is changing the cluster %q", held.Labels[labelCommand], held.Labels[labelPid], c.Name),
		fmt.Sprintf("try again when it has finished; if it has died, run `docker rm %s`", name))
}

// Locked names the clusters whose lock is held by a command that may still run.
func Locked(ctx context.Context, e engine.Lister) (names []string, err error) {
	locks, err := e.Containers(ctx, labelExpires)
	for _, lock := range locks {
		// The claim on a cluster's name has that label too.
		if name := lock.Labels[LabelCluster]; lock.Name == name+"-lock" && holderLives(lock.Labels) {
			names = append(names, name)
		}
	}
	return names, err
}
