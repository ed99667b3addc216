package logs

import (
	"archive/tar"
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/internal/tarfile"
	"github.com/kjoin/kjoin/pkg/node"
)

// nodeLogs reads a node's logs in the node or, if that is stopped or paused, in a container that mounts its /var.
func (x *exporter) nodeLogs(ctx context.Context, n state.Container) error {
	details, err := n.Inspect(ctx)
	if err != nil {
		return err
	}
	if details.Running() {
		return x.gather(ctx, n, n.Name())
	}
	spec := engine.Spec{Name: fmt.Sprintf("%s-logs-%.6s", n.Name(), rand.Text()), Image: details.ImageID, Command: []string{"sleep", "600"}}
	if volume := details.Volumes["/var"]; volume != "" {
		spec.Volumes = []engine.Mount{{Volume: volume, Target: "/var", ReadOnly: true, NoCopy: true}}
	}
	// The user may have put the logs, or all of /var, on the host.
	for target, source := range details.Binds {
		if target == "/var" || strings.HasPrefix(target+"/", "/var/log/") {
			spec.Binds = append(spec.Binds, engine.Bind{Source: source, Target: target, Options: []string{"ro"}})
		}
	}
	tool, err := x.cluster.Create(ctx, n.Engine, spec, state.Tool)
	if err != nil {
		return err
	}
	defer engine.RemoveAnyway(ctx, tool.Engine, tool.ID) //nolint:errcheck // it is labelled, and goes with the cluster at the latest
	if err := tool.Start(ctx); err != nil {
		return err
	}
	return x.gather(ctx, tool, n.Name())
}

// views saves what only a node that runs can tell.
func (x *exporter) views(ctx context.Context, n state.Container) error {
	switch {
	case !n.Running():
		return nil
	case n.Role == state.ControlPlane:
		return x.gather(ctx, n, n.Name(), "live", "api")
	}
	return x.gather(ctx, n, n.Name(), "live")
}

// gather runs the script of that name, and saves each file in a folder as it arrives.
func (x *exporter) gather(ctx context.Context, on node.Node, folder string, args ...string) error {
	output, writer := io.Pipe()
	defer output.Close()
	go func() {
		writer.CloseWithError(on.Run(ctx, node.Command{Args: nodefs.Script("gather", args...), Stdout: writer}))
	}()
	for archives := bufio.NewReader(output); ; {
		if _, err := archives.Peek(1); err == io.EOF { // an error that wraps it is the engine hanging up
			return nil
		} else if err != nil {
			return err
		}
		if err := x.unpack(archives, folder); err != nil {
			return err
		}
	}
}

func (x *exporter) unpack(archive io.Reader, folder string) error {
	return tarfile.Walk(archive, func(header *tar.Header, body io.Reader) error {
		if header.Typeflag != tar.TypeReg || !filepath.IsLocal(header.Name) {
			return nil
		}
		return x.copy(filepath.Join(folder, header.Name), body)
	})
}
