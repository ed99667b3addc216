package stack

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

func TestAnEntryMovesOnlyAsFarAsItMust(t *testing.T) {
	entries := []*entry{
		{name: "app"}, {name: "seed", after: []string{"migrate"}}, {name: "migrate", after: []string{"db", "app"}},
		{name: "db"}, {name: "cache"},
	}
	var got []string
	for _, e := range inOrder(entries) {
		got = append(got, e.name)
	}
	if diff := cmp.Diff([]string{"app", "db", "migrate", "seed", "cache"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestCheckNamesEveryProblem(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("PATH", folder)
	broken := filepath.Join(folder, "broken.yaml")
	if err := os.WriteFile(broken, []byte("a: 1\nb: [\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	err := Check(&config.Cluster{
		Images:    []string{filepath.Join(folder, "app.tar")},
		Manifests: []config.Manifest{{Path: broken}, {Path: filepath.Join(folder, "deploy")}, {Path: "https://a.invalid/m.yaml"}},
		Charts:    []config.Chart{{Name: "db", Chart: "known/db"}},
	})
	for _, want := range []string{
		"4 problems", "images[0]: there is no archive", "broken.yaml:2", "manifests[1]: there is no file", "needs helm on PATH",
	} {
		if !errors.Is(err, failure.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAClusterStoresNoToken(t *testing.T) {
	cfg := config.Cluster{Manifests: []config.Manifest{{Path: "https://a.invalid/m.yaml?token=1"}}}
	if got := ForRecord(cfg).Manifests[0].Path; got != "https://a.invalid/m.yaml" || got == cfg.Manifests[0].Path {
		t.Errorf("got %s from %s", got, cfg.Manifests[0].Path)
	}
}
