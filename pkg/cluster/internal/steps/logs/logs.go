// Package logs saves what explains a cluster's state, without its secrets. It
// carries on after a failure, since the cluster is usually broken.
package logs

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/internal/redact"
	"github.com/kjoin/kjoin/pkg/node"
)

type exporter struct {
	backend.Backend
	cluster *state.Cluster
	dir     string
	secrets []string
}

// Export writes a cluster's logs into dir, with a folder for each container.
// What could not be read is listed in that folder's errors.txt.
func Export(ctx context.Context, b backend.Backend, cluster *state.Cluster, dir string) error {
	x := &exporter{Backend: b, cluster: cluster, dir: dir}
	host, err := json.MarshalIndent(b.Host, "", "  ")
	if err != nil {
		return err
	}
	if err := x.write("docker-info.json", host); err != nil {
		return err
	}
	if record, err := cluster.Record(ctx); err == nil {
		x.secrets = state.Secrets(record.Config)
		record.Config = record.Config.Redacted()
		file, err := record.File()
		if err != nil {
			return err
		}
		if err := x.write("cluster.json", file.Data); err != nil {
			return err
		}
	}
	var group errgroup.Group
	group.SetLimit(8)
	for _, container := range cluster.LongRunning() {
		group.Go(func() error {
			if missed := x.container(ctx, container); missed != nil {
				return x.write(filepath.Join(container.Name(), "errors.txt"), []byte(missed.Error()+"\n"))
			}
			return nil
		})
	}
	return group.Wait()
}

func (x *exporter) write(name string, data []byte) error {
	file := filepath.Join(x.dir, name)
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return os.WriteFile(file, redact.Bytes(data, x.secrets...), 0o644)
}

func (x *exporter) copy(name string, from io.Reader) error {
	data, err := io.ReadAll(from)
	return errors.Join(err, x.write(name, data))
}

func (x *exporter) container(ctx context.Context, container state.Container) error {
	details, err := container.Inspect(ctx)
	if err != nil {
		return err
	}
	missed := x.write(filepath.Join(container.Name(), "inspect.json"), indented(details.Raw))
	console, err := x.Engine.Logs(ctx, container.ID, time.Time{}, false)
	if err == nil {
		err = x.copy(filepath.Join(container.Name(), "serial.log"), console)
		_ = console.Close()
	}
	missed = errors.Join(missed, err)
	if !container.IsNode() {
		return missed
	}
	documents, err := container.ReadFile(ctx, distro.ConfigFile)
	if err == nil {
		err = x.write(filepath.Join(container.Name(), path.Base(distro.ConfigFile)), documents)
	}
	return errors.Join(missed, err, x.gather(ctx, container, details))
}

// indented lays out Docker's JSON, which is one line.
func indented(raw []byte) []byte {
	var text bytes.Buffer
	if json.Indent(&text, raw, "", "  ") != nil {
		return raw
	}
	return text.Bytes()
}

// gather runs the script gather on a node or, if that is stopped, in a container that mounts its /var.
func (x *exporter) gather(ctx context.Context, n state.Container, details engine.Details) error {
	on, args := n, nodefs.Script("gather")
	if details.Running() {
		args = append(args, "live")
		if n.Role == state.ControlPlane {
			args = append(args, "api")
		}
	} else {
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
		var err error
		if on, err = x.cluster.Create(ctx, x.Engine, spec, state.Tool); err != nil {
			return err
		}
		defer on.Remove(context.WithoutCancel(ctx)) //nolint:errcheck // it is labelled, and goes with the cluster at the latest
		if err := on.Start(ctx); err != nil {
			return err
		}
	}
	archive, writer := io.Pipe()
	defer archive.Close()
	go func() { writer.CloseWithError(on.Run(ctx, node.Command{Args: args, Stdout: writer})) }()
	for reader := tar.NewReader(archive); ; {
		header, err := reader.Next()
		if err == io.EOF { //nolint:errorlint // an error that wraps it is the engine hanging up
			return nil
		}
		if err == nil && header.Typeflag == tar.TypeReg && filepath.IsLocal(header.Name) {
			err = x.copy(filepath.Join(n.Name(), header.Name), reader)
		}
		if err != nil {
			return err
		}
	}
}
