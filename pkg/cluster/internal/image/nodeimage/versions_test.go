package nodeimage_test

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

func TestCandidates(t *testing.T) {
	for _, test := range []struct {
		source      nodeimage.Source
		asked, want string
	}{
		{nodeimage.Registry, "", "v1.37.0"},
		{nodeimage.Packages, "", "v1.34.3"},
		{"", "", "v1.37.0 v1.34.3"},
		{nodeimage.Registry, "v1.34", "v1.34.11"},
		{nodeimage.Packages, "v1.36", "v1.36.3"},
		{"", "v1.36", "v1.36.4 v1.36.3"},
		{"", "v1.28", "v1.28.15"},
		{nodeimage.Packages, "v1.38.0-rc.1", "v1.38.0-rc.1"},
	} {
		candidates, err := test.source.Candidates(test.asked)
		var got []string
		for _, release := range candidates {
			got = append(got, release.Version)
		}
		if err != nil || strings.Join(got, " ") != test.want {
			t.Errorf("%q from %q: got %v, %v; want %s", test.asked, test.source, got, err, test.want)
		}
	}
}

func TestUnknownVersionNamesTheNearest(t *testing.T) {
	for _, test := range []struct {
		source      nodeimage.Source
		asked, want string
		kind        error
	}{
		{nodeimage.Packages, "v1.28", ": v1.29.4", failure.ErrInvalid},
		{nodeimage.Registry, "v1.40", ": v1.37.0", failure.ErrInvalid},
		{nodeimage.Registry, "v1.34.7", ": v1.34.3 or v1.34.11", failure.ErrNotFound},
		{nodeimage.Registry, "v1.36.99", ": v1.36.4 or v1.37.0", failure.ErrNotFound},
		// The version is right, so another one is no advice.
		{nodeimage.Registry, "v1.36", "", failure.ErrNotFound},
	} {
		run(t, func(t *testing.T, _ *fake.World, b nodeimage.Builder) {
			b.Source = test.source
			_, err := b.ForVersion(t.Context(), test.asked)
			if fix := failure.Describe(err).Fix; !errors.Is(err, test.kind) || !strings.HasSuffix(fix, test.want) || test.want == "" && fix != "" {
				t.Errorf("%s: got %v, with the advice %q", test.asked, err, fix)
			}
		})
	}
}

func TestKnownReleases(t *testing.T) {
	pinned := regexp.MustCompile(`^kindest/node:(v[0-9.]+)@sha256:[0-9a-f]{64}$`)
	for _, release := range nodeimage.Registry.Known() {
		if found := pinned.FindStringSubmatch(release.From()); found == nil || found[1] != release.Version {
			t.Errorf("%s comes from %s", release.Version, release.From())
		}
	}
	for version, want := range map[string]string{"v1.34.3": "conda-forge", "v1.34.4": "Go modules", "v1.35.0-rc.1": "Go modules", "v1.29.14": "conda-forge"} {
		if got := (nodeimage.Release{Version: version, Source: nodeimage.Packages}).From(); got != want {
			t.Errorf("%s comes from %s, want %s", version, got, want)
		}
	}
}

func TestDefaultIsPulledByItsDigest(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		b := w.Backend.Images
		b.Source = ""
		w.Registry["kindest/node:v1.37.0"] = engine.Image{ID: "newest", Architecture: "amd64"}
		// The engine has an older kindest/node image, which must not hold the default back.
		for range 2 {
			image, err := b.ForVersion(t.Context(), "")
			if w.Must(err); image.ID != "newest" || image.Ref != nodeimage.DefaultName("v1.37.0") {
				t.Errorf("got %+v", image)
			}
		}
		if pulls := w.Calls("Pull"); len(pulls) != 1 || !strings.Contains(pulls[0].Detail, "kindest/node:v1.37.0@sha256:a1ed56cf") {
			t.Errorf("pulled %q", pulls)
		}
	})
}

func TestImageFromPackagesSparesThePullOfItsOwnVersion(t *testing.T) {
	run(t, func(t *testing.T, w *fake.World, b nodeimage.Builder) {
		b.Source = ""
		addFromPackages(w)
		image, err := b.ForVersion(t.Context(), version)
		if w.Must(err); image.Ref != nodeimage.DefaultName(version) {
			t.Errorf("got %+v", image)
		}
		wantCalls(t, w, 0, 1)
		present := slices.DeleteFunc(b.Source.Known(), func(release nodeimage.Release) bool {
			has, err := b.Has(t.Context(), release)
			w.Must(err)
			return !has
		})
		if want := (nodeimage.Release{Version: version, Source: nodeimage.Packages}); len(present) != 1 || present[0] != want {
			t.Errorf("the engine has %v", present)
		}
	})
}
