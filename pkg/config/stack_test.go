package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTheStacksPathsStartAtItsFile(t *testing.T) {
	folder := t.TempDir()
	in := func(name string) string { return filepath.Join(folder, name) }
	if err := os.Mkdir(in("db"), 0o700); err != nil {
		t.Fatal(err)
	}
	writeFile(t, in("cluster.yaml"), ownHead+`
addons: [metrics, Gateway, metrics]
images: ["app:dev", "app:1.tar", app.tar]
manifests: [deploy/, {path: "https://a.test/m.yaml?token=1", after: [deploy/]}]
charts: [{name: a, chart: db, values: [v.yaml]}, {name: b, chart: known/db, version: 1.10}]`)
	read, err := ReadFile(in("cluster.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	resolved, _, err := read.Resolve()
	if err != nil {
		t.Fatal(err)
	}
	want := *resolved
	want.Addons, want.Images = []string{"gateway", "metrics"}, []string{"app:dev", "app:1.tar", in("app.tar")}
	want.Manifests = []Manifest{
		{Path: in("deploy"), Name: "deploy/"},
		{Path: "https://a.test/m.yaml?token=1", Name: "https://a.test/m.yaml", After: []string{"deploy/"}},
	}
	want.Charts = []Chart{
		{Name: "a", Chart: in("db"), Values: []string{in("v.yaml")}}, {Name: "b", Chart: "known/db", Version: "1.10"},
	}
	if diff := cmp.Diff(&want, resolved); diff != "" {
		t.Error(diff)
	}
}

func TestBadStacks(t *testing.T) {
	for body, want := range map[string]string{
		"addons: [metric]":                                          `did you mean "metrics"`,
		"images: [App]":                                             "images[0]",
		"manifests: [http://a.test/m.yaml]":                         "use https",
		"manifests: [https://me:hunter@a.test/m.yaml]":              "has a login",
		"manifests: [a, a]":                                         "has the same name as manifests[0]",
		"manifests: [{path: a, after: [b]}]":                        `names no entry "b"`,
		"manifests: [{path: a, after: [b]}, {path: b, after: [a]}]": "come after itself",
		"charts: [{name: A, chart: a}]":                             "a release's name",
		"charts: [{name: a}]":                                       "chart: is required",
		"charts: [{name: a, chart: a, repo: known}]":                "must be a URL",
		"charts: [{name: a, chart: a, values: [pw=hunter]}]":        "not a setting",
	} {
		_, err := Read(strings.NewReader(ownHead + body))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s: got %v, want %q", body, err, want)
		}
	}
}
