// Package logs saves what explains a cluster's state, without its secrets. It
// carries on after a failure, since the cluster is usually broken.
package logs

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/distro/known"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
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
func Export(ctx context.Context, b backend.Backend, cluster *state.Cluster, dir string) error {
	gaps, err := Save(ctx, b, cluster, dir, 0)
	if len(gaps) > 0 && ctx.Err() == nil {
		b.Events.Warnf("%s", DescribeGaps(gaps))
	}
	return err
}

// Save is Export, but returns the containers that have an errors.txt. It saves what tells most
// first. If viewsWithin is not 0, it gives up the views of running nodes that long after its start.
// It hides some secrets, and those of the cluster's config.
func Save(
	ctx context.Context, b backend.Backend, cluster *state.Cluster, dir string, viewsWithin time.Duration, secrets ...string,
) (gaps []string, err error) {
	x := &exporter{Backend: b, cluster: cluster, dir: dir, secrets: secrets}
	host, err := json.MarshalIndent(b.Host, "", "  ")
	if err != nil {
		return nil, err
	}
	if err := x.write("docker-info.json", host); err != nil {
		return nil, err
	}
	if record, err := cluster.Record(ctx); err == nil {
		x.secrets = slices.Concat(secrets, state.Secrets(record.Config))
		record.Config = record.Config.Redacted()
		file, err := record.File()
		if err != nil {
			return nil, err
		}
		if err := x.write("cluster.json", file.Data); err != nil {
			return nil, err
		}
	}
	containers := cluster.LongRunning()
	missed := map[string]error{}
	var mu sync.Mutex
	each := func(ctx context.Context, containers []state.Container, what string, save func(context.Context, state.Container) error) {
		var group errgroup.Group
		group.SetLimit(8)
		for _, container := range containers {
			group.Go(func() error {
				if err := deadline.WithCause(ctx, save(ctx, container)); err != nil {
					mu.Lock()
					defer mu.Unlock()
					missed[container.Name()] = errors.Join(missed[container.Name()], fmt.Errorf("%s: %w", what, err))
				}
				return nil
			})
		}
		_ = group.Wait() // no call returns an error
	}
	// On a host that is short of CPU, the time may not be enough for everything.
	began := time.Now()
	each(ctx, cluster.With(state.ControlPlane), "the journal and the pods' logs", x.nodeLogs)
	each(ctx, containers, "Docker's view, the console and the config", x.container)
	each(ctx, cluster.With(state.Worker), "the journal and the pods' logs", x.nodeLogs)
	if viewsWithin > 0 {
		var cancel context.CancelFunc
		ctx, cancel = deadline.Within(ctx, max(0, viewsWithin-time.Since(began)).Round(time.Second))
		defer cancel()
	}
	each(ctx, cluster.Nodes(), "the views of the running node", x.views)

	for _, container := range containers {
		name := filepath.Join(container.Name(), "errors.txt")
		if missed[container.Name()] == nil {
			// An earlier export into the same folder may have left one.
			_ = os.Remove(filepath.Join(dir, name))
			continue
		}
		if err := x.write(name, []byte(missed[container.Name()].Error()+"\n")); err != nil {
			return nil, err
		}
		gaps = append(gaps, container.Name())
	}
	return gaps, nil
}

// DescribeGaps says whose logs are incomplete.
func DescribeGaps(gaps []string) string {
	return fmt.Sprintf("the saved logs of %s are incomplete; errors.txt in each one's folder says what is missing", strings.Join(gaps, ", "))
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
	console, err := container.Engine.Logs(ctx, container.ID, time.Time{}, false)
	if err == nil {
		err = x.copy(filepath.Join(container.Name(), "serial.log"), console)
		_ = console.Close()
	}
	missed = errors.Join(missed, err)
	if !container.IsNode() {
		return missed
	}
	// The cluster's record may be unreadable, and a node has the file of one distribution.
	for _, kind := range known.All() {
		var documents []byte
		if documents, err = container.ReadFile(ctx, kind.ConfigFile()); err == nil {
			return errors.Join(missed, x.write(filepath.Join(container.Name(), path.Base(kind.ConfigFile())), documents))
		}
	}
	return errors.Join(missed, err)
}

// indented lays out Docker's JSON, which is one line.
func indented(raw []byte) []byte {
	var text bytes.Buffer
	if json.Indent(&text, raw, "", "  ") != nil {
		return raw
	}
	return text.Bytes()
}
