package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"

	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/internal/tarfile"
	"github.com/kjoin/kjoin/pkg/node"
)

// WriteFiles also works on a container that is not running.
func (d *Client) WriteFiles(ctx context.Context, name string, files []node.File) error {
	archive, err := tarfile.Pack(files)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(files, func(file node.File) bool { return nodefs.InMemory(file.Path) }) && d.runs(ctx, name) {
		// Docker's copy calls do not see a tmpfs.
		return d.unpackByExec(ctx, name, archive)
	}
	if d.podman {
		return d.writeOnPodman(ctx, name, files)
	}
	if d.blindCopies && d.runs(ctx, name) && d.unpackByExec(ctx, name, bytes.NewReader(archive.Bytes())) == nil {
		return nil
	}
	err = d.explain(d.api.CopyToContainer(ctx, name, "/", bytes.NewReader(archive.Bytes()), container.CopyToContainerOptions{}))
	if isMountFailure(err) && d.unpackByExec(ctx, name, archive) == nil {
		return nil
	}
	return err
}

// Unpack unpacks a tar stream at a container's root. An entry replaces whatever has its name.
func (d *Client) Unpack(ctx context.Context, name string, archive io.Reader) error {
	if d.blindCopies && d.runs(ctx, name) {
		return d.unpackByExec(ctx, name, archive)
	}
	// A stream cannot be sent twice, so this call finds out first which way works. It
	// has no body, and so its error has no words.
	if _, err := d.api.ContainerStatPath(ctx, name, "/"); cerrdefs.IsInternal(err) {
		return d.unpackByExec(ctx, name, archive)
	}
	return d.explain(d.api.CopyToContainer(ctx, name, "/", archive, container.CopyToContainerOptions{AllowOverwriteDirWithFile: true}))
}

// ReadFile also works on a container that is not running.
func (d *Client) ReadFile(ctx context.Context, name, path string) ([]byte, error) {
	if (d.blindCopies || nodefs.InMemory(path)) && d.runs(ctx, name) {
		if data, err := d.readByExec(ctx, name, path); err == nil || errors.Is(err, failure.ErrNotFound) {
			return data, err
		}
	}
	archive, stat, err := d.api.CopyFromContainer(ctx, name, path)
	if isMountFailure(err) {
		if data, err := d.readByExec(ctx, name, path); err == nil || errors.Is(err, failure.ErrNotFound) {
			return data, err
		}
	}
	if err != nil {
		return nil, d.explain(err)
	}
	defer archive.Close()
	files, err := tarfile.Files(archive)
	if err != nil {
		return nil, d.explain(err)
	}
	data, ok := files[stat.Name]
	if !ok {
		return nil, fmt.Errorf("%s in %s is not a regular file", path, name)
	}
	return data, nil
}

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

func (d *Client) runs(ctx context.Context, name string) bool {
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
