package engine

import (
	"cmp"
	"context"

	"github.com/docker/docker/api/types/container"
)

// Tool is a container in which to run commands. It ends when it is closed, or when this process dies.
type Tool struct {
	Container
	// HangUp closes the container's standard input.
	HangUp func()
}

// ToolStarter starts Tools.
type ToolStarter interface {
	StartTool(ctx context.Context, spec Spec) (Tool, error)
}

// Close removes the container, whether or not ctx has ended.
func (t Tool) Close(ctx context.Context) error {
	defer t.HangUp()
	return RemoveAnyway(ctx, t.Engine, t.ID)
}

// StartTool starts a container that runs nothing but what is executed in it.
func (d *Client) StartTool(ctx context.Context, spec Spec) (Tool, error) {
	spec.Command, spec.autoRemove, spec.readsInput = []string{"cat"}, true, true
	// A node image's own signal would not end cat.
	spec.StopSignal = "SIGKILL"
	spec.Labels = WithTemporaryLabels(spec.Labels, true)
	id, err := d.Create(ctx, spec)
	if err != nil {
		return Tool{}, err
	}
	// Docker closes the container's input when this connection ends.
	stream, err := d.api.ContainerAttach(ctx, id, container.AttachOptions{Stream: true, Stdin: true})
	if err = d.explain(err); err == nil {
		if err = d.Start(ctx, id); err != nil {
			stream.Close()
		}
	}
	if err != nil {
		return Tool{}, cmp.Or(err, RemoveAnyway(ctx, d, id))
	}
	return Tool{Container: NewContainer(d, id, spec.Name), HangUp: stream.Close}, nil
}

// Rename gives a container another name.
func (d *Client) Rename(ctx context.Context, name, to string) error {
	ctx, cancel, err := uninterrupted(ctx)
	if err != nil {
		return err
	}
	defer cancel()
	return d.explain(d.api.ContainerRename(ctx, name, to))
}
