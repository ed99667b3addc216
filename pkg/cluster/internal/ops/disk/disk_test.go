package disk_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/disk"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/remove"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/snapshots"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/upgrade"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

func wantPruned(t *testing.T, w *fake.World, want ...string) {
	t.Helper()
	removed, err := disk.Prune(t.Context(), w.Backend)
	w.Must(err)
	var got []string
	for _, item := range removed {
		got = append(got, item.Kind+" "+strings.TrimPrefix(item.Name, nodeimage.CacheFolder()))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("pruned (-want +got):\n%s", diff)
	}
}

// build makes an image as a build from packages does.
func build(t *testing.T, w *fake.World, names ...string) {
	t.Helper()
	w.Must(w.Import(t.Context(), strings.NewReader(""), names[0], nil))
	for _, name := range names[1:] {
		w.Must(w.Tag(t.Context(), names[0], name))
	}
}

func TestPruneTakesOnlyWhatNothingNeeds(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		const used, unused = "kjoin.invalid/node:v1.34.1", "kjoin.invalid/node:v1.33.1"
		build(t, w, used)
		build(t, w, unused, "kjoin.invalid/base:v1.33.1-0123")
		build(t, w, "kjoin.invalid/base:renamed", "mine:v1")
		build(t, w, "kjoin.invalid/base:in-a-container")
		_, err := w.Create(t.Context(), engine.Spec{Name: "own", Image: "kjoin.invalid/base:in-a-container"})
		w.Must(err)
		cfg := fake.Config("demo", 1, 0)
		cfg.Nodes[0].Image, cfg.PullCache, cfg.Registries = used, &config.PullCache{ListedOnly: true}, []config.Registry{{Host: "a.test"}}
		w.MustMake(cfg)
		_, err = snapshots.Create(t.Context(), w.Backend, "demo", "saved")
		w.Must(err)
		w.Must(os.WriteFile(filepath.Join(nodeimage.CacheFolder(), "compiled"), []byte("x"), 0o644))

		// The pulled image stays, and its shared cache goes.
		wantPruned(t, w, "node image "+unused, "shared cache of kindest/node:v1.34.3", "build cache ")
		wantPruned(t, w)
		_, err = remove.Cluster(t.Context(), w.Backend, "demo", remove.ClusterOptions{})
		w.Must(err)
		wantPruned(t, w, "pull cache https://a.test")
		items, err := disk.List(t.Context(), w.Backend)
		w.Must(err)
		if listed := fmt.Sprint(items); !strings.Contains(listed, used+" 1 [snapshot saved]") {
			t.Errorf("the snapshot does not hold its node image: %s", listed)
		}
		for _, name := range []string{"kindest/node:v1.34.3", "registry:3", "mine:v1", "kjoin.invalid/base:in-a-container"} {
			_, err := w.Image(t.Context(), name)
			w.Must(err)
		}
	})
}

func TestPruneIsRefusedWhileACommandUsesImages(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		before, release := w.Snapshot(), nodeimage.Use()
		defer release()
		_, err := disk.Prune(t.Context(), w.Backend)
		w.WantError(err, failure.ErrBusy)
		w.WantSnapshot(before)
	})
}

func TestPruneKeepsANodeImageOfTheUsersBinaries(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		for _, name := range []string{"kjoin.invalid/node:v1.34.1", "kjoin.invalid/base:replaced"} {
			w.Must(w.Import(t.Context(), strings.NewReader(""), name, map[string]string{"io.kjoin.image.origin": "binaries"}))
		}
		wantPruned(t, w, "node image kjoin.invalid/base:replaced", "shared cache of kindest/node:v1.34.3")
	})
}

func TestPruneKeepsTheImageThatASnapshotWasUpgradedTo(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		const newer = "kjoin.invalid/node:v1.35.0"
		w.AddImage(newer, engine.Image{ID: "newer", Architecture: "amd64", Labels: map[string]string{fake.LabelVersion: "v1.35.0"}})
		w.MustMake(fake.Config("demo", 1, 0))
		_, err := upgrade.Cluster(t.Context(), w.Backend, "demo", upgrade.Options{To: nodeimage.Wanted{Image: newer}})
		w.Must(err)
		_, err = snapshots.Create(t.Context(), w.Backend, "demo", "saved")
		w.Must(err)
		_, err = remove.Cluster(t.Context(), w.Backend, "demo", remove.ClusterOptions{})
		w.Must(err)
		wantPruned(t, w)
	})
}

func TestPruneWithoutAHomeLeavesTheUsersTemporaryFiles(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		for name, value := range map[string]string{"HOME": "", "XDG_CACHE_HOME": "", "TMPDIR": t.TempDir()} {
			t.Setenv(name, value)
		}
		own := filepath.Join(os.TempDir(), "kjoin", "notes")
		w.Must(errors.Join(os.Mkdir(filepath.Dir(own), 0o755), os.WriteFile(own, []byte("x"), 0o644)))
		_, err := disk.Prune(t.Context(), w.Backend)
		w.Must(err)
		_, err = os.Stat(own)
		w.Must(err)
	})
}

func TestPruneSeesWhatAKilledSnapshotLeft(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 1, 0))
		before := w.Snapshot()
		_, err := w.Create(t.Context(), engine.Spec{
			Name: "helper", Image: w.Spec("demo-control-plane").Image, Labels: engine.WithTemporaryLabels(nil, true),
			Volumes: []engine.Mount{{Volume: "half", Target: "/snapshot", Labels: map[string]string{"io.kjoin.snapshot": "killed"}}},
		})
		w.Must(err)
		// Its command may be on another machine, and about to start it.
		wantPruned(t, w)
		time.Sleep(time.Hour)
		wantPruned(t, w, "leftover helper", "leftover half")
		w.WantSnapshot(before)
	})
}

func TestPruneStartsNoContainer(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 1, 0))
		_, err := snapshots.Create(t.Context(), w.Backend, "demo", "saved")
		w.Must(err)
		w.Intercept(func(_ context.Context, call fake.Call) error {
			if call.Op == "Create" {
				t.Error("prune needs a container, for which a full disk has no room")
			}
			return nil
		})
		wantPruned(t, w)
	})
}
