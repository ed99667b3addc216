package snapshots_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/create"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/disk"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/lifecycle"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/remove"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/snapshots"
	"github.com/kjoin/kjoin/pkg/cluster/internal/snapshot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/boot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/rebuild"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/node"
)

// Each node has these two files: one in its volume, and one in its container.
var marked = []string{"/var/lib/mark", "/etc/mark"}

func open(w *fake.World, name string) []state.Container {
	cluster, err := w.Backend.Open(context.Background(), name)
	w.Must(err)
	return cluster.Nodes()
}

func mark(w *fake.World, text string) {
	for _, n := range open(w, "demo") {
		for _, path := range marked {
			w.Must(n.WriteFiles(context.Background(), node.File{Path: path, Data: []byte(text)}))
		}
	}
}

// marks returns the different texts that a cluster's nodes were marked with.
func marks(w *fake.World, name string) string {
	var texts []string
	for _, n := range open(w, name) {
		for _, path := range marked {
			texts = append(texts, w.File(n.ID, path))
		}
	}
	return strings.Join(slices.Compact(texts), ",")
}

func save(ctx context.Context, w *fake.World) error {
	_, err := snapshots.Create(ctx, w.Backend, "demo", "saved")
	return err
}

func withSource(ctx context.Context, w *fake.World, from string, use func(*snapshot.Source) error) error {
	source, err := snapshot.Open(ctx, w, "amd64", from)
	if err != nil {
		return err
	}
	return errors.Join(use(source), source.Close(ctx))
}

func restore(ctx context.Context, w *fake.World, name string) error {
	return withSource(ctx, w, "saved", func(source *snapshot.Source) error {
		return snapshots.Restore(ctx, w.Backend, source, name, boot.Options{})
	})
}

func clone(ctx context.Context, w *fake.World, from, name string) error {
	return withSource(ctx, w, from, func(source *snapshot.Source) error {
		cfg, err := rebuild.Config(source, name, "")
		if err != nil {
			return err
		}
		return create.Clone(ctx, w.Backend, source, cfg, create.Options{LogDir: w.LogDir})
	})
}

// prepare makes a cluster and its snapshot, and changes the cluster.
func prepare(w *fake.World, controlPlanes int) {
	w.MustMake(fake.Config("demo", controlPlanes, 1))
	mark(w, "saved")
	w.Must(save(context.Background(), w))
	mark(w, "changed")
}

// outliveLock lets the lock of a command that was killed run out.
func outliveLock() { time.Sleep(2 * time.Hour) }

func TestRestoreBringsBackTheNodesOfThen(t *testing.T) {
	for _, controlPlanes := range []int{1, 3} {
		fake.Run(t, func(t *testing.T, w *fake.World) {
			prepare(w, controlPlanes)
			containers, nodes, kubeconfig := w.Names("container"), w.Names("node"), w.Spec("demo-control-plane").Ports
			_, err := w.Add(t.Context(), "demo", config.Worker, 1)
			w.Must(err)
			w.Must(restore(t.Context(), w, "demo"))
			w.Want("container", containers...)
			w.Want("node", nodes...)
			if got := marks(w, "demo"); got != "saved" {
				t.Errorf("the nodes are marked %q", got)
			}
			if ports := w.Spec("demo-control-plane").Ports; !slices.Equal(ports, kubeconfig) {
				t.Errorf("the API moved from %v to %v", kubeconfig, ports)
			}
		})
	}
}

func TestAFaultLeavesTheOldStateOrTheNew(t *testing.T) {
	var containers []string
	var volumes int
	fake.Sweep(t, func(w *fake.World) {
		prepare(w, 1)
		containers, volumes = w.Names("container"), len(w.Names("volume"))
	}, func(ctx context.Context, w *fake.World) error {
		return restore(ctx, w, "demo")
	}, func(t *testing.T, w *fake.World, _ fake.Fault, result fake.Outcome) {
		left := marks(w, "demo")
		if left != "saved" && (left != "changed" || result.Err == nil) {
			t.Errorf("the nodes are marked %q after the error %v", left, result.Err)
		}
		outliveLock()
		w.Must(lifecycle.Start(t.Context(), w.Backend, "demo", nil, lifecycle.StartOptions{}))
		if after := marks(w, "demo"); after != left {
			t.Errorf("a start changed the marks from %q to %q", left, after)
		}
		w.Want("container", containers...)
		if got := w.Names("volume"); len(got) != volumes {
			t.Errorf("there were %d volumes, and now these: %q", volumes, got)
		}
		mark(w, "changed")
	})
}

func TestAFaultLeavesAWholeSnapshotOrNone(t *testing.T) {
	var before []string
	fake.Sweep(t, func(w *fake.World) {
		w.MustMake(fake.Config("demo", 1, 0))
		before = w.Snapshot()
	}, save, func(t *testing.T, w *fake.World, kind fake.Fault, result fake.Outcome) {
		if kind != fake.Kill && !result.Failed.Has("Unpause") && !result.Failed.Has("Inspect") && open(w, "demo")[0].Paused() {
			t.Error("the cluster stays paused")
		}
		outliveLock()
		w.Must(lifecycle.Start(t.Context(), w.Backend, "demo", nil, lifecycle.StartOptions{}))
		if err := withSource(t.Context(), w, "saved", func(*snapshot.Source) error { return nil }); err != nil && (result.Err == nil || !errors.Is(err, failure.ErrNotFound)) {
			t.Errorf("after the error %v, opening the snapshot gives %v", result.Err, err)
		}
		_, err := snapshot.Delete(t.Context(), w, "saved")
		w.Must(err)
		w.WantSnapshot(before)
	})
}

func TestAClusterIsPausedOnlyWhileItIsCopied(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 1, 1))
		w.Forget()
		w.Must(save(t.Context(), w))
		for _, name := range []string{"demo-control-plane", "demo-worker"} {
			w.WantOrder("Pause "+name, "snapshot save", "Unpause "+name, "snapshot sync")
		}
		w.WantError(save(t.Context(), w), failure.ErrExists, `"saved" already exists`)
	})
}

func TestClonesHaveTheirOwnAddressesAndPorts(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		prepare(w, 1)
		file := filepath.Join(t.TempDir(), "saved.tar.zst")
		w.Must(snapshot.Export(t.Context(), w, "amd64", "saved", file))
		w.Must(clone(t.Context(), w, "saved", "second"))
		w.Must(clone(t.Context(), w, file, "third"))
		addresses, ports := map[string]bool{}, map[int]bool{}
		for name, want := range map[string]string{"demo": "changed", "second": "saved", "third": "saved"} {
			if got := marks(w, name); got != want {
				t.Errorf("%s is marked %q", name, got)
			}
			spec := w.Spec(name + "-control-plane")
			addresses[spec.Endpoint.Addresses[0].String()], ports[spec.Ports[0].HostPort] = true, true
		}
		if len(addresses) != 3 || len(ports) != 3 {
			t.Errorf("three clusters have the addresses %v and the ports %v", addresses, ports)
		}
		w.Must(restore(t.Context(), w, "second"))
	})
}

func TestACloneTakesAnotherPortIfTheEngineRefusesOne(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		refused := 0
		w.Intercept(func(_ context.Context, call fake.Call) error {
			if !call.Has("Start demo-control-plane ") || refused != 0 {
				return nil
			}
			refused = w.Spec("demo-control-plane").Ports[0].HostPort
			return failure.Errorf(engine.ErrPortInUse, "Bind for 127.0.0.1:%d failed: port is already allocated", refused)
		})
		w.Must(clone(t.Context(), w, "testdata/format1.tar.zst", "demo"))
		if port := w.Spec("demo-control-plane").Ports[0].HostPort; refused == 0 || port == refused || marks(w, "demo") != "saved" {
			t.Errorf("the engine refused the port %d, and the clone has %d and the marks %q", refused, port, marks(w, "demo"))
		}
	})
}

// A release must open the files of every earlier one. Add a file for each new format, and change none.
func TestStoredFilesOpen(t *testing.T) {
	if path := os.Getenv("KJOIN_WRITE_FIXTURE"); path != "" {
		fake.Run(t, func(t *testing.T, w *fake.World) {
			prepare(w, 1)
			w.Must(snapshot.Export(t.Context(), w, "amd64", "saved", path))
		})
	}
	for format := 1; format <= snapshot.Format; format++ {
		fake.Run(t, func(t *testing.T, w *fake.World) {
			w.Must(clone(t.Context(), w, fmt.Sprintf("testdata/format%d.tar.zst", format), "stored"))
			w.Want("node", "demo-control-plane", "demo-worker")
			if got := marks(w, "stored"); got != "saved" {
				t.Errorf("the nodes of format %d are marked %q", format, got)
			}
		})
	}
}

func TestAFileOutlivesItsNodeImage(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		const built = "kjoin.invalid/node:v1.34.1"
		w.Must(w.Import(t.Context(), strings.NewReader(""), built, nil))
		cfg, file := fake.Config("demo", 1, 0), filepath.Join(t.TempDir(), "saved.tar.zst")
		cfg.Nodes[0].Image = built
		w.MustMake(cfg)
		mark(w, "saved")
		w.Must(save(t.Context(), w))
		w.Must(snapshot.Export(t.Context(), w, "amd64", "saved", file))
		_, clusterErr := remove.Cluster(t.Context(), w.Backend, "demo", remove.ClusterOptions{})
		_, snapshotErr := snapshot.Delete(t.Context(), w, "saved")
		_, pruneErr := disk.Prune(t.Context(), w.Backend)
		w.Must(errors.Join(clusterErr, snapshotErr, pruneErr))
		_, err := w.Image(t.Context(), built)
		w.WantError(err, failure.ErrNotFound)
		w.Must(clone(t.Context(), w, file, "again"))
		if got := marks(w, "again"); got != "saved" {
			t.Errorf("the nodes are marked %q", got)
		}
	})
}

func TestAStoppedClusterIsFrozenAndStoppedAgain(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 1, 0))
		w.Must(w.Stop(t.Context(), "demo-control-plane", 0))
		w.Forget()
		w.Must(save(t.Context(), w))
		w.WantOrder("Start demo-control-plane", "Pause demo-control-plane", "save-layer save", "Stop demo-control-plane")
	})
}

func TestNoSnapshotIsTakenOfANodeThatRuns(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 1, 0))
		before := w.Snapshot()
		w.Intercept(func(ctx context.Context, call fake.Call) error {
			if call.Has("save-layer save") {
				return w.Unpause(ctx, "demo-control-plane")
			}
			return nil
		})
		if err := save(t.Context(), w); err == nil || !strings.Contains(err.Error(), "demo-control-plane is running and not paused") {
			t.Errorf("got the error %v", err)
		}
		w.WantSnapshot(before)
	})
}

func TestRefusalsChangeNothing(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		prepare(w, 3)
		w.MustMake(fake.Config("other", 1, 0))
		file := filepath.Join(t.TempDir(), "saved.tar.zst")
		w.Must(snapshot.Export(t.Context(), w, "amd64", "saved", file))
		before := w.Snapshot()
		w.WantError(clone(t.Context(), w, "saved", "second"), failure.ErrRefused, "several control planes")
		w.WantError(clone(t.Context(), w, "saved", "other"), failure.ErrExists)
		w.WantError(clone(t.Context(), w, "svaed", "second"), failure.ErrNotFound, "the snapshots are: saved")
		w.WantError(restore(t.Context(), w, "other"), failure.ErrRefused, "was not taken of")
		w.WantSnapshot(before)

		// Its addresses are free now.
		_, err := remove.Cluster(t.Context(), w.Backend, "demo", remove.ClusterOptions{})
		w.Must(err)
		before = w.Snapshot()
		whole, err := os.ReadFile(file)
		w.Must(errors.Join(err, os.WriteFile(file, whole[:len(whole)-10], 0o600)))
		w.WantError(clone(t.Context(), w, file, "second"), failure.ErrInvalid, "truncated")
		w.WantSnapshot(before)
		w.Must(clone(t.Context(), w, "saved", "second"))
	})
}
