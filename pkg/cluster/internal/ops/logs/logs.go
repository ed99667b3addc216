// Package logs saves what explains a cluster's state, without its secrets. It
// takes what it can get: a cluster whose logs are wanted is seldom whole.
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
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/internal/redact"
)

type exporter struct {
	backend.Backend
	cluster *state.Cluster
	dir     string
	secrets []string
}

// Export writes a cluster's logs into dir, with a folder for each container.
// What could not be read is listed in that folder's errors.txt.
func Export(ctx context.Context, site backend.Backend, cluster *state.Cluster, dir string) error {
	x := &exporter{Backend: site, cluster: cluster, dir: dir}
	host, err := json.MarshalIndent(site.Host, "", "  ")
	if err != nil {
		return err
	}
	if err := x.write("docker-info.json", host); err != nil {
		return err
	}
	if record, err := cluster.Record(ctx, site.Engine); err == nil {
		x.secrets = record.Secrets()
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
	for _, container := range cluster.Services() {
		group.Go(func() error {
			if missed := x.container(ctx, container); missed != nil {
				return x.write(filepath.Join(container.Name, "errors.txt"), []byte(missed.Error()+"\n"))
			}
			return nil
		})
	}
	return group.Wait()
}

func (x *exporter) write(name string, data []byte) error {
	path := filepath.Join(x.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, redact.Bytes(data, x.secrets...), 0o644)
}

func (x *exporter) copy(name string, from io.Reader) error {
	data, err := io.ReadAll(from)
	return errors.Join(err, x.write(name, data))
}

func (x *exporter) container(ctx context.Context, container state.Container) error {
	details, err := x.Engine.Inspect(ctx, container.ID)
	if err != nil {
		return err
	}
	missed := x.write(filepath.Join(container.Name, "inspect.json"), indented(details.Raw))
	console, err := x.Engine.Logs(ctx, container.ID, time.Time{}, false)
	if err == nil {
		err = x.copy(filepath.Join(container.Name, "serial.log"), console)
		_ = console.Close()
	}
	missed = errors.Join(missed, err)
	if !container.IsNode() {
		return missed
	}
	documents, err := x.Engine.ReadFile(ctx, container.ID, "/etc/kjoin/kubeadm.yaml")
	if err == nil {
		err = x.write(filepath.Join(container.Name, "kubeadm.yaml"), documents)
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

// gather runs a node's own script, in a stand-in container if the node is stopped.
func (x *exporter) gather(ctx context.Context, node state.Container, details engine.Details) error {
	id, args := node.ID, nodefs.Script("gather")
	if details.Running() {
		args = append(args, "live")
		if node.Role == state.ControlPlane {
			args = append(args, "api")
		}
	} else {
		spec := engine.Spec{Name: fmt.Sprintf("%s-logs-%.6s", node.Name, rand.Text()), Image: details.ImageID, Command: []string{"sleep", "600"}}
		if volume := details.Volumes["/var"]; volume != "" {
			spec.Volumes = []engine.Mount{{Volume: volume, Target: "/var", ReadOnly: true, NoCopy: true}}
		}
		// The user may have put the logs, or all of /var, on the host.
		for target, source := range details.Binds {
			if target == "/var" || strings.HasPrefix(target+"/", "/var/log/") {
				spec.Binds = append(spec.Binds, engine.Bind{Source: source, Target: target, Options: []string{"ro"}})
			}
		}
		x.cluster.Label(&spec, state.Tool)
		var err error
		if id, err = x.Engine.Create(ctx, spec); err != nil {
			return err
		}
		defer x.Engine.Remove(context.WithoutCancel(ctx), id) //nolint:errcheck // it is labelled, and goes with the cluster at the latest
		if err := x.Engine.Start(ctx, id); err != nil {
			return err
		}
	}
	archive, writer := io.Pipe()
	defer archive.Close()
	go func() { writer.CloseWithError(x.Engine.Exec(ctx, id, engine.Command{Args: args, Stdout: writer})) }()
	for reader := tar.NewReader(archive); ; {
		header, err := reader.Next()
		if err == io.EOF { //nolint:errorlint // an error that wraps it is the engine hanging up
			return nil
		}
		if err == nil && header.Typeflag == tar.TypeReg && filepath.IsLocal(header.Name) {
			err = x.copy(filepath.Join(node.Name, header.Name), reader)
		}
		if err != nil {
			return err
		}
	}
}
