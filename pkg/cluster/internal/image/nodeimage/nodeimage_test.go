package nodeimage_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

const (
	version  = config.DefaultKubernetesVersion
	official = "kindest/node:" + version
)

// run runs a test on an engine without images. Its host has no tools to build from packages.
func run(t *testing.T, test func(*testing.T, *fake.World, nodeimage.Builder)) {
	synctest.Test(t, func(t *testing.T) {
		w := fake.New(t)
		test(t, w, w.Backend.Images)
	})
}

func wantCalls(t *testing.T, w *fake.World, pulls, fills int) {
	t.Helper()
	if len(w.Calls("Pull")) != pulls || len(w.Calls("Run")) != fills {
		t.Errorf("got %q and %q, want %d pulls and %d fills of a store", w.Calls("Pull"), w.Calls("Run"), pulls, fills)
	}
	w.WantSnapshot(nil)
	w.Forget()
}

func TestBaseIsPulledAndInspectedOnce(t *testing.T) {
	run(t, func(t *testing.T, w *fake.World, b nodeimage.Builder) {
		first, err := b.ForVersion(t.Context(), version)
		if w.Must(err); first.Version != version || first.Pause != "pause:1" || first.ID != w.Registry[official].ID {
			t.Errorf("got %+v", first)
		}
		wantCalls(t, w, 1, 1)
		for _, name := range []string{official, nodeimage.DefaultName(version)} {
			first.Ref = name
			if named, err := b.Named(t.Context(), name); err != nil || named != first {
				t.Errorf("%s: got %+v, %v", name, named, err)
			}
		}
		wantCalls(t, w, 0, 0)
	})
}

func TestRemovedVolumeIsMadeAgain(t *testing.T) {
	run(t, func(t *testing.T, w *fake.World, b nodeimage.Builder) {
		first, err := b.ForVersion(t.Context(), version)
		w.Must(err)
		for _, volume := range []string{first.Store, first.Store + "-facts"} {
			w.Must(w.RemoveVolume(t.Context(), volume))
			w.Forget()
			if again, err := b.ForVersion(t.Context(), version); err != nil || again != first {
				t.Errorf("without %s: got %+v, %v", volume, again, err)
			}
			wantCalls(t, w, 0, 1)
		}
	})
}

func TestNodeImageOfFormat1ServesAsTheDefault(t *testing.T) {
	run(t, func(t *testing.T, w *fake.World, b nodeimage.Builder) {
		b.Source = nodeimage.Packages
		w.AddImage(nodeimage.DefaultName(version), engine.Image{Architecture: "amd64", Labels: map[string]string{"io.kjoin.image.origin": "packages-0123456789ab"}})
		_, err := b.ForVersion(t.Context(), version)
		w.Must(err)
		wantCalls(t, w, 0, 1)
	})
}

func TestImageIsFoundAfterItsNameHasMoved(t *testing.T) {
	run(t, func(t *testing.T, w *fake.World, b nodeimage.Builder) {
		w.AddImage("mine", engine.Image{Architecture: "amd64"})
		old, err := b.Named(t.Context(), "mine")
		if w.Must(err); nodeimage.NameOf(t.Context(), w, old) != "mine" {
			t.Errorf("the image is named %s", nodeimage.NameOf(t.Context(), w, old))
		}
		w.AddImage("mine", engine.Image{Architecture: "amd64"})
		rebuilt, err := b.Named(t.Context(), "mine")
		if w.Must(err); nodeimage.NameOf(t.Context(), w, old) != old.ID || rebuilt.Store == old.Store {
			t.Errorf("the old image is named %s, and the stores are %s and %s", nodeimage.NameOf(t.Context(), w, old), old.Store, rebuilt.Store)
		}
	})
}

func TestBuildSparesRunningNodes(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 1, 0))
		before := w.Snapshot()
		_, err := w.Backend.Images.Build(t.Context(), nodeimage.Request{Version: version, Name: "mine"})
		w.Must(err)
		w.WantSnapshot(before)
	})
}

func TestSources(t *testing.T) {
	for _, test := range []struct {
		source nodeimage.Source
		pulls  int
		words  []string
	}{
		{nodeimage.Registry, 2, []string{"no such host"}},
		{nodeimage.Packages, 0, []string{"building from packages needs"}},
		{"", 2, []string{"no such host", "building from packages needs"}},
	} {
		run(t, func(t *testing.T, w *fake.World, b nodeimage.Builder) {
			b.Source = test.source
			w.Fail(errOffline, "Pull")
			_, err := b.ForVersion(t.Context(), version)
			w.WantError(err, nil, test.words...)
			wantCalls(t, w, test.pulls, 0)
			_, err = b.Companion(t.Context(), nodeimage.HAProxy())
			w.WantError(err, nil, test.words...)
			wantCalls(t, w, test.pulls, 0)
			_, err = b.Named(t.Context(), "mine")
			w.WantError(err, nil)
			wantCalls(t, w, test.pulls, 0)
		})
	}
	if _, err := nodeimage.ParseSource("hub"); !errors.Is(err, failure.ErrInvalid) {
		t.Errorf("got %v", err)
	}
}

func TestPackagesDoesNotTakeAnImageFromTheRegistry(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.Backend.Images.Source = nodeimage.Packages
		_, err := w.Backend.Images.ForVersion(t.Context(), version)
		w.WantError(err, nil, "building from packages needs")
	})
}

func TestALoadedBaseIsTheUsersWhereItCannotBeBuilt(t *testing.T) {
	run(t, func(t *testing.T, _ *fake.World, b nodeimage.Builder) {
		image := engine.ImageUsage{Labels: map[string]string{"io.kjoin.image.origin": "packages"}}
		if image.Names = []string{nodeimage.DefaultName(version)}; b.Owns(t.Context(), image) {
			t.Error("prune would remove a loaded base")
		}
		if image.Names = append(image.Names, "kjoin.invalid/base:"+version); !b.Owns(t.Context(), image) {
			t.Error("prune would keep a base that was built here")
		}
	})
}

func TestUnfitBases(t *testing.T) {
	run(t, func(t *testing.T, w *fake.World, b nodeimage.Builder) {
		w.AddImage("arm", engine.Image{Architecture: "arm64"})
		_, err := b.Named(t.Context(), "arm")
		w.WantError(err, nil, "arm is for the architecture arm64, but the engine runs amd64")

		w.AddImage("plain", engine.Image{Architecture: "amd64", Labels: map[string]string{fake.LabelRefused: "it has no kubeadm"}})
		_, err = b.Named(t.Context(), "plain")
		w.WantError(err, nil, "plain is not a node image: it has no kubeadm")
		w.Fail(errors.New(`exec: "/bin/bash": no such file`), "Run")
		_, err = b.Named(t.Context(), "plain")
		w.WantError(err, nil, "plain is not a node image")
		wantCalls(t, w, 0, 2)
	})
}

func TestBuildThatIsKilledAtAnyCall(t *testing.T) {
	for last, done := int32(0), false; !done && !t.Failed(); last++ {
		run(t, func(t *testing.T, w *fake.World, b nodeimage.Builder) {
			var calls atomic.Int32
			w.Intercept(func(context.Context, fake.Call) error {
				if calls.Add(1) > last {
					return errors.New("killed")
				}
				return nil
			})
			_, err := b.ForVersion(t.Context(), version)
			done = err == nil
			w.Intercept(nil)
			image, err := b.ForVersion(t.Context(), version)
			if w.Must(err); image.Version != version || image.Helper == "" {
				t.Errorf("after %d calls, the next build gives %+v", last, image)
			}
			_, err = b.Build(t.Context(), nodeimage.Request{Version: version})
			w.Must(err)
			w.WantSnapshot(nil)
		})
	}
}
