package engine

import (
	"context"
	"errors"

	"github.com/docker/docker/api/types/container"
	"golang.org/x/sync/errgroup"

	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Paused reports whether the container's processes are frozen.
func (s Status) Paused() bool { return s.State == container.StatePaused }

// Pause does not give up when ctx ends, so that the caller knows what it has to resume.
func (d *docker) Pause(ctx context.Context, name string) error {
	ctx, cancel, err := uninterrupted(ctx)
	if err != nil {
		return err
	}
	defer cancel()
	return d.explain(d.api.ContainerPause(ctx, name))
}

func (d *docker) Unpause(ctx context.Context, name string) error {
	return d.explain(d.api.ContainerUnpause(ctx, name))
}

// confirmStates corrects the states in a listing. Docker updates its listing only after it has written
// a container's state to disk, so one that was paused, resumed or stopped on a full disk stays listed as before.
func (d *docker) confirmStates(ctx context.Context, listed []Summary) error {
	if d.podman {
		return nil
	}
	var group errgroup.Group
	group.SetLimit(4)
	for i, each := range listed {
		if !each.Running() && !each.Paused() {
			continue
		}
		group.Go(func() error {
			raw, err := d.api.ContainerInspect(ctx, each.ID)
			if err = d.explain(err); errors.Is(err, failure.ErrNotFound) {
				return nil
			} else if err != nil {
				return err
			}
			listed[i].State = raw.State.Status
			return nil
		})
	}
	return group.Wait()
}
