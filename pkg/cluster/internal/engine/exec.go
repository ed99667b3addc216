package engine

import (
	"bytes"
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
)

// Command is a program to run in a container. Secrets go through Stdin, since
// errors quote Args.
type Command struct {
	Args []string
	Env  []string
	// A nil stream is empty or dropped.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Terminal, when not nil, gives the command a terminal with the sizes that it delivers.
	Terminal <-chan Size
}

// Size is that of a terminal.
type Size struct{ Width, Height uint }

// ExitError reports a command that ran and failed.
type ExitError struct {
	Container string
	Args      []string
	Code      int
	// Output is the end of its standard error or, if that was empty, of its standard output.
	Output string
}

func (e *ExitError) Error() string {
	message := fmt.Sprintf("`docker exec %s %s` exited with %d", e.Container, shellescape.QuoteCommand(e.Args), e.Code)
	if e.Output != "" {
		message += ":\n" + e.Output
	}
	return message
}

// Output runs a command and returns its standard output.
func Output(ctx context.Context, e Engine, container string, args ...string) ([]byte, error) {
	var out bytes.Buffer
	err := e.Exec(ctx, container, Command{Args: args, Stdout: &out})
	return out.Bytes(), err
}

func (d *docker) attach(ctx context.Context, name string, options container.ExecOptions) (string, types.HijackedResponse, error) {
	options.AttachStdout, options.AttachStderr = true, true
	created, err := d.api.ContainerExecCreate(ctx, name, options)
	if err != nil {
		return "", types.HijackedResponse{}, d.explain(err)
	}
	stream, err := d.api.ContainerExecAttach(ctx, created.ID, container.ExecAttachOptions{Tty: options.Tty})
	return created.ID, stream, d.explain(err)
}

func (d *docker) Exec(ctx context.Context, name string, command Command) error {
	id, stream, err := d.attach(ctx, name, container.ExecOptions{
		Cmd: command.Args, Env: command.Env, AttachStdin: command.Stdin != nil, Tty: command.Terminal != nil,
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// Docker's client leaves an attached stream open when its context ends.
	context.AfterFunc(ctx, stream.Close)
	if command.Stdin != nil {
		go func() {
			// A command may end without reading everything; its exit code tells.
			_, _ = io.Copy(stream.Conn, command.Stdin)
			_ = stream.CloseWrite()
		}()
	}
	stdout, stderr := &tail{next: command.Stdout}, &tail{next: command.Stderr}
	if command.Terminal != nil {
		go d.resize(ctx, id, command.Terminal)
		_, err = io.Copy(stdout, stream.Reader)
	} else {
		_, err = stdcopy.StdCopy(stdout, stderr, stream.Reader)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if failed := firstOf(stdout.err, stderr.err); failed != nil {
		return failed
	}
	code, inspectErr := d.exitCode(ctx, id)
	if inspectErr != nil || code == 0 {
		return d.explain(firstOf(inspectErr, err))
	}
	output := stderr.String()
	if output == "" {
		output = stdout.String()
	}
	return &ExitError{Container: name, Args: command.Args, Code: code, Output: output}
}

func firstOf(a, b error) error {
	if a != nil {
		return a
	}
	return b
}

// exitCode waits, because a command's streams may close before Docker has its status.
func (d *docker) exitCode(ctx context.Context, id string) (int, error) {
	for pause := time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		status, err := d.api.ContainerExecInspect(ctx, id)
		if err != nil || !status.Running {
			return status.ExitCode, err
		}
		time.Sleep(pause)
	}
}

func (d *docker) resize(ctx context.Context, id string, sizes <-chan Size) {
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

func (d *docker) Pipe(ctx context.Context, name string, args ...string) (net.Conn, error) {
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
