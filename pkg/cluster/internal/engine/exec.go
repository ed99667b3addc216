package engine

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/alessio/shellescape"
	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"

	"github.com/kjoin/kjoin/pkg/node"
)

// Size is that of a terminal.
type Size struct{ Width, Height uint }

func (d *Client) attach(ctx context.Context, name string, options container.ExecOptions) (string, types.HijackedResponse, error) {
	options.AttachStdout, options.AttachStderr = true, true
	created, err := d.api.ContainerExecCreate(ctx, name, options)
	if err != nil {
		return "", types.HijackedResponse{}, d.explain(err)
	}
	stream, err := d.api.ContainerExecAttach(ctx, created.ID, container.ExecAttachOptions{Tty: options.Tty})
	return created.ID, stream, d.explain(err)
}

// Exec runs a command. If terminal is not nil, the command gets a terminal with the sizes that it delivers.
func (d *Client) Exec(ctx context.Context, name string, command node.Command, terminal <-chan Size) error {
	id, stream, err := d.attach(ctx, name, container.ExecOptions{
		Cmd: command.Args, Env: command.Env, AttachStdin: command.Stdin != nil, Tty: terminal != nil,
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// Docker's client (v28) leaves an attached stream open when its context ends.
	context.AfterFunc(ctx, stream.Close)
	unread := make(chan error, 1)
	if command.Stdin != nil {
		go func() {
			// A write may fail, since a command may end without reading everything; its exit code tells.
			input := &watchedReader{next: command.Stdin}
			if _, _ = io.Copy(stream.Conn, input); input.err != nil && ctx.Err() == nil {
				unread <- input.err
				cancel()
			}
			_ = stream.CloseWrite()
		}()
	}
	stdout, stderr := &tail{next: command.Stdout}, &tail{next: command.Stderr}
	if terminal != nil {
		go d.resize(ctx, id, terminal)
		_, err = io.Copy(stdout, stream.Reader)
	} else {
		_, err = stdcopy.StdCopy(stdout, stderr, stream.Reader)
	}
	if len(unread) > 0 {
		return fmt.Errorf("read the command's input: %w", <-unread)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if failed := cmp.Or(stdout.err, stderr.err); failed != nil {
		return failed
	}
	code, inspectErr := d.exitCode(ctx, id)
	if inspectErr != nil || code == 0 {
		return d.explain(cmp.Or(inspectErr, err))
	}
	output := stderr.String()
	if output == "" {
		output = stdout.String()
	}
	return execError{&node.ExitError{Node: name, Args: command.Args, Code: code, Output: output}}
}

// execError shows a failed command as one that the user can paste. A script keeps
// the ExitError's wording, which shows only its name.
type execError struct{ exit *node.ExitError }

func (e execError) Unwrap() error { return e.exit }

func (e execError) Error() string {
	command := shellescape.QuoteCommand(e.exit.Args)
	return strings.Replace(e.exit.Error(), command+"` on "+e.exit.Node, "docker exec "+e.exit.Node+" "+command+"`", 1)
}

// exitCode waits, because a command's streams may close before Docker has its status.
func (d *Client) exitCode(ctx context.Context, id string) (int, error) {
	for pause := time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		status, err := d.api.ContainerExecInspect(ctx, id)
		if err != nil || !status.Running {
			return status.ExitCode, err
		}
		time.Sleep(pause)
	}
}

func (d *Client) resize(ctx context.Context, id string, sizes <-chan Size) {
	for {
		select {
		case <-ctx.Done():
			return
		case size, open := <-sizes:
			if !open {
				return
			}
			_ = d.api.ContainerExecResize(ctx, id, container.ResizeOptions{Width: size.Width, Height: size.Height})
		}
	}
}

// Pipe runs a command whose standard input and output are the connection.
func (d *Client) Pipe(ctx context.Context, name string, args ...string) (net.Conn, error) {
	_, stream, err := d.attach(ctx, name, container.ExecOptions{Cmd: args, AttachStdin: true})
	if err != nil {
		return nil, err
	}
	near, far := net.Pipe()
	hangUp := sync.OnceFunc(func() { stream.Close(); _ = far.Close() })
	go func() {
		defer hangUp()
		_, _ = io.Copy(stream.Conn, far)
	}()
	go func() {
		defer hangUp()
		_, _ = stdcopy.StdCopy(far, io.Discard, stream.Reader)
	}()
	return near, nil
}

// watchedReader keeps a failure to read, which io.Copy does not tell from one to write.
type watchedReader struct {
	next io.Reader
	err  error
}

func (r *watchedReader) Read(p []byte) (int, error) {
	n, err := r.next.Read(p)
	if err != io.EOF {
		r.err = err
	}
	return n, err
}

// tail passes writes on and keeps the last of them.
type tail struct {
	next io.Writer
	kept []byte
	err  error
}

const tailBytes, tailLines = 8192, 20

func (t *tail) Write(p []byte) (int, error) {
	t.kept = append(t.kept, p[max(0, len(p)-tailBytes):]...)
	t.kept = t.kept[max(0, len(t.kept)-tailBytes):]
	if t.next == nil {
		return len(p), nil
	}
	var n int
	n, t.err = t.next.Write(p)
	return n, t.err
}

func (t *tail) String() string { return LastLines(string(t.kept), tailLines) }

// LastLines returns the last n lines of a program's output.
func LastLines(output string, n int) string {
	lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(output, "\r", "")), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}
