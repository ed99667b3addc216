package addon_test

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/kjoin/kjoin/pkg/internal/addon"
	"github.com/kjoin/kjoin/pkg/internal/manifest"
)

func TestEachFolderIsWhole(t *testing.T) {
	addons := addon.Named(addon.Names()...)
	if len(addons) < 2 || len(addons) != len(addon.Names()) {
		t.Fatalf("the folders %v have the add-ons %v", addon.Names(), addons)
	}
	for _, a := range addons {
		text := a.Objects("an-image")
		if _, err := manifest.Parse(a.Name, text); err != nil || !strings.Contains(string(text), "image: an-image") {
			t.Errorf("%s does not run its image: %v", a.Name, err)
		}
		if !strings.Contains(a.Image, "@sha256:") {
			t.Errorf("the image of %s has no digest", a.Name)
		}
		if _, err := fs.Stat(a.Module(), "go.mod.in"); (err == nil) == (a.Conda != "") {
			t.Errorf("%s needs either a conda package or a module", a.Name)
		}
	}
}
