package engine

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/node"
)

// Docker's copy calls first mount all that a container has mounted, and some engines fail to do
// that with a socket (moby/moby#51424, #52653, #53724). A running container can copy for itself.

// isMountFailure recognises those failures, which have no error code.
func isMountFailure(err error) bool {
	if err == nil {
		return false
	}
	text := err.Error()
	return strings.Contains(text, "mount") && strings.Contains(text, "not a directory") ||
		strings.Contains(text, "mkdirat") && strings.Contains(text, "file exists") ||
		strings.Contains(text, "openat") && strings.Contains(text, "no such device or address")
}

// prefersExec reports whether a container runs, on an engine whose copy calls do not see its binds.
func (d *Client) prefersExec(ctx context.Context, name string) bool {
	if !d.blindCopies {
		return false
	}
	details, err := d.Inspect(ctx, name)
	return err == nil && details.Running()
}

func (d *Client) unpackByExec(ctx context.Context, name string, archive io.Reader) error {
	return d.Exec(ctx, name, node.Command{Args: []string{"tar", "-x", "-C", "/"}, Stdin: archive}, nil)
}

func (d *Client) readByExec(ctx context.Context, name, path string) ([]byte, error) {
	const missing = 44
	var data bytes.Buffer
	err := d.Exec(ctx, name, node.Command{Args: []string{"sh", "-c", `test -e "$0" || exit 44; exec cat "$0"`, path}, Stdout: &data}, nil)
	if exit, ok := errors.AsType[*node.ExitError](err); ok && exit.Code == missing {
		return nil, failure.Errorf(failure.ErrNotFound, "there is no file %s in %s", path, name)
	}
	return data.Bytes(), err
}
