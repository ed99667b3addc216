package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/docker/docker/api/types/container"

	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// Lifecycle is the calls that make a container and change its state.
type Lifecycle interface {
	Create(ctx context.Context, spec Spec) (id string, err error)
	Inspect(ctx context.Context, container string) (Details, error)
	Start(ctx context.Context, container string) error
	Stop(ctx context.Context, container string, grace time.Duration) error
	Wait(ctx context.Context, container string) error
	Pause(ctx context.Context, container string) error
	Unpause(ctx context.Context, container string) error
	Rename(ctx context.Context, container, name string) error
	SetRestartPolicy(ctx context.Context, container string) error
	SetLimits(ctx context.Context, container string, nanoCPUs, memory int64) error
	Connect(ctx context.Context, container string, endpoint Endpoint) error
	Disconnect(ctx context.Context, container, network string) error
	Remover
}

// Access is the calls that reach a container's processes and files.
type Access interface {
	Exec(ctx context.Context, container string, command node.Command, terminal <-chan Size) error
	Pipe(ctx context.Context, container string, args ...string) (net.Conn, error)
	Logs(ctx context.Context, container string, since time.Time, follow bool) (io.ReadCloser, error)
	ReadFile(ctx context.Context, container, path string) ([]byte, error)
	WriteFiles(ctx context.Context, container string, files []node.File) error
	Unpack(ctx context.Context, container string, archive io.Reader) error
}

// ContainerEngine is what a Container needs of its engine.
type ContainerEngine interface {
	Lifecycle
	Access
}

// Container is one container on one engine. It is Docker's implementation of node.Node.
type Container struct {
	Engine ContainerEngine
	ID     string
	name   string
}

var _ node.Node = Container{}

// NewContainer returns the Container with an ID and a name.
func NewContainer(e ContainerEngine, id, name string) Container {
	return Container{Engine: e, ID: id, name: name}
}

// Name implements node.Node.
func (c Container) Name() string { return c.name }

// Run implements node.Node.
func (c Container) Run(ctx context.Context, command node.Command) error {
	err := c.Engine.Exec(ctx, c.ID, command, nil)
	if exit, ok := errors.AsType[*node.ExitError](err); ok {
		exit.Node = c.name
	}
	return c.lost(err)
}

// ReadFile implements node.Node. It also works while the container is stopped.
func (c Container) ReadFile(ctx context.Context, path string) ([]byte, error) {
	data, err := c.Engine.ReadFile(ctx, c.ID, path)
	if errors.Is(err, failure.ErrNotFound) {
		return nil, failure.Errorf(fs.ErrNotExist, "%s", err)
	}
	return data, err
}

// WriteFiles implements node.Node. It also works while the container is stopped.
func (c Container) WriteFiles(ctx context.Context, files ...node.File) error {
	return c.Engine.WriteFiles(ctx, c.ID, files)
}

// Unpack unpacks a tar stream at the container's root.
func (c Container) Unpack(ctx context.Context, archive io.Reader) error {
	return c.Engine.Unpack(ctx, c.ID, archive)
}

// Pipe runs a command whose standard input and output are the connection.
func (c Container) Pipe(ctx context.Context, args ...string) (net.Conn, error) {
	connection, err := c.Engine.Pipe(ctx, c.ID, args...)
	return connection, c.lost(err)
}

// Start starts the container, unless it runs.
func (c Container) Start(ctx context.Context) error { return c.Engine.Start(ctx, c.ID) }

// Inspect returns the container's present state.
func (c Container) Inspect(ctx context.Context) (Details, error) { return c.Engine.Inspect(ctx, c.ID) }

// Remove removes the container with its anonymous volumes.
func (c Container) Remove(ctx context.Context) error { return c.Engine.Remove(ctx, c.ID) }

// Dying reports whether Docker is removing the container, or has failed to.
func (s Status) Dying() bool {
	return s.State == container.StateRemoving || s.State == container.StateDead
}

// lost marks the error of an exec that Docker could not begin, and will not at the next try.
// A conflict is a container that is stopped or paused.
func (c Container) lost(err error) error {
	switch {
	case errors.Is(err, failure.ErrNotFound):
		return failure.Errorf(failure.ErrLost, "the container %s was removed", c.name)
	case errors.Is(err, ErrConflict):
		return failure.Errorf(failure.ErrLost, "%w", renamed{err, c.ID, c.name})
	case errors.Is(err, ErrUnreachable):
		return failure.Errorf(failure.ErrLost, "%w", err)
	}
	return err
}

// renamed shows a container's name in place of its ID.
type renamed struct {
	error
	id, name string
}

func (e renamed) Error() string { return strings.ReplaceAll(e.error.Error(), e.id, e.name) }
func (e renamed) Unwrap() error { return e.error }

// RunAttached runs a user's command in a node, and ends it if ctx ends or one of its streams
// fails. Docker would let it run on, and has no call that signals it (moby/moby#9098).
func (c Container) RunAttached(ctx context.Context, command node.Command, terminal <-chan Size) error {
	mark := "KJOIN_EXEC=" + rand.Text()
	command.Env = append(slices.Clip(command.Env), mark)
	err := c.Engine.Exec(ctx, c.ID, command, terminal)
	if _, exited := errors.AsType[*node.ExitError](err); err != nil && !exited {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		// This fails if the node or the engine is gone, and err says so already.
		_ = c.Run(ctx, node.Command{Args: nodefs.Script("hang-up", mark)})
	}
	return err
}
