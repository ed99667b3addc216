package engine

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"

	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/node"
)

// pack packs files for unpacking at the root.
func pack(files []node.File) (*bytes.Buffer, error) {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, file := range files {
		header := &tar.Header{
			Name: strings.TrimPrefix(file.Path, "/"), Mode: int64(file.Mode), Size: int64(len(file.Data)),
			// The engine's clock may be behind, and tar warns of a file from the future.
			ModTime: time.Now().Add(-time.Hour),
		}
		if err := writer.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := writer.Write(file.Data); err != nil {
			return nil, err
		}
	}
	return &archive, writer.Close()
}

// Untar returns the regular files of an archive by name.
func Untar(archive io.Reader) (map[string][]byte, error) {
	files := map[string][]byte{}
	reader := tar.NewReader(archive)
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		}
		if err != nil {
			return nil, err
		}
		if header.Typeflag == tar.TypeReg {
			if files[header.Name], err = io.ReadAll(reader); err != nil {
				return nil, err
			}
		}
	}
}

// WriteFiles also works on a container that is not running.
func (d *Client) WriteFiles(ctx context.Context, name string, files []node.File) error {
	if d.podman {
		return d.writeOnPodman(ctx, name, files)
	}
	archive, err := pack(files)
	if err != nil {
		return err
	}
	if d.prefersExec(ctx, name) && d.unpackByExec(ctx, name, bytes.NewReader(archive.Bytes())) == nil {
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
	if d.prefersExec(ctx, name) {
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
	if d.prefersExec(ctx, name) {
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
	files, err := Untar(archive)
	if err != nil {
		return nil, d.explain(err)
	}
	data, ok := files[stat.Name]
	if !ok {
		return nil, fmt.Errorf("%s in %s is not a regular file", path, name)
	}
	return data, nil
}
