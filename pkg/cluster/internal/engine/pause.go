package engine

import (
	"context"

	"github.com/docker/docker/api/types/container"
)

// Paused reports whether the container's processes are frozen.
func (s Status) Paused() bool { return s.State == container.StatePaused }

// Pause does not give up when ctx ends, so that the caller knows what it has to resume.
func (d *Client) Pause(ctx context.Context, name string) error {
	ctx, cancel, err := uninterrupted(ctx)
	if err != nil {
		return err
	}
	defer cancel()
	return d.explain(d.api.ContainerPause(ctx, name))
}

// Unpause lets a container's frozen processes go on.
func (d *Client) Unpause(ctx context.Context, name string) error {
	return d.explain(d.api.ContainerUnpause(ctx, name))
}
