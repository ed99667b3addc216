// Package operator checks that the module of examples/operator can import kjoin, and keeps its own versions.
package operator

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var all = flag.Bool("all", false, "build with every release, and run the operator's test on real clusters")

// release is what an operator's go.mod says.
type release struct {
	goVersion, controllerRuntime, clientGo string
	// edge marks the oldest and the newest.
	edge bool
}

// There is one release for each minor of client-go.
var releases = []release{
	{goVersion: "1.24.0", controllerRuntime: "v0.22.0", clientGo: "v0.34.0", edge: true},
	{goVersion: "1.25.0", controllerRuntime: "v0.23.0", clientGo: "v0.35.0"},
	{goVersion: "1.26.0", controllerRuntime: "v0.24.0", clientGo: "v0.36.0"},
	{goVersion: "1.26.0", controllerRuntime: "v0.25.3", clientGo: "v0.37.2", edge: true},
}

var (
	kubernetesModule = regexp.MustCompile(`^(sigs\.)?k8s\.io/`)
	firstOfAMinor    = regexp.MustCompile(`^1\.\d+(\.0)?$`)
)

func TestAnOperatorAddsKjoin(t *testing.T) {
	for _, r := range releases {
		t.Run(r.clientGo, func(t *testing.T) {
			operator := newOperator(t, r)
			before := operator.versions(t)
			if got := before["k8s.io/client-go"]; got != r.clientGo {
				t.Fatalf("the operator starts with client-go %s", got)
			}

			operator.addKjoin(t)
			after := operator.versions(t)
			for path, version := range after {
				// A cluster file's manifests may be kustomizations.
				addsKustomize := before[path] == "" && strings.HasPrefix(path, "sigs.k8s.io/kustomize/")
				if kubernetesModule.MatchString(path) && version != before[path] && !addsKustomize {
					t.Errorf("kjoin changes %s from %q to %s", path, before[path], version)
				}
			}
			if !firstOfAMinor.MatchString(after["go"]) {
				t.Errorf("kjoin asks for Go %s, a patch release", after["go"])
			}

			switch {
			case *all && r.edge:
				t.Log(operator.run(t, "test", "-vet=off", "-count=1", "-v", "./..."))
			case *all || r.edge:
				// This links the tests and runs each package's init, but makes no cluster.
				operator.run(t, "test", "-vet=off", "-run=^$", "./...")
			}
		})
	}
}

// module is the folder of a Go module.
type module string

func newOperator(t *testing.T, r release) module {
	t.Helper()
	m := module(t.TempDir())
	m.write(t, "go.mod", fmt.Sprintf("module example.com/website\n\ngo %s\n", r.goVersion))
	m.copyExample(t, func(path string) bool { return !isForTests(path) })
	m.run(t, "mod", "edit", "-require=sigs.k8s.io/controller-runtime@"+r.controllerRuntime)
	m.run(t, "mod", "edit", "-require=k8s.io/client-go@"+r.clientGo)
	m.run(t, "mod", "tidy")
	return m
}

// addKjoin imports every public package, and then does what docs/go.md says.
func (m module) addKjoin(t *testing.T) {
	t.Helper()
	checkout, err := filepath.Abs("../..")
	check(t, err)
	imports := "package main\n"
	for path := range strings.FieldsSeq(module(checkout).run(t, "list", "./pkg/...")) {
		if !strings.Contains(path+"/", "/internal/") {
			imports += fmt.Sprintf("import _ %q\n", path)
		}
	}
	m.write(t, "imports_test.go", imports)
	m.copyExample(t, isForTests)
	m.run(t, "mod", "edit", "-replace=github.com/kjoin/kjoin="+checkout)
	m.run(t, "mod", "tidy")
}

// versions returns the version of each module in the build list, and under "go" that of the go line.
func (m module) versions(t *testing.T) map[string]string {
	t.Helper()
	versions := map[string]string{}
	for line := range strings.Lines(m.run(t, "list", "-m", "-f={{.Path}} {{.Version}}", "all", "go")) {
		path, version, _ := strings.Cut(strings.TrimSpace(line), " ")
		versions[path] = version
	}
	return versions
}

// isForTests reports whether a file of the example comes with its author's use of kjoin.
func isForTests(path string) bool {
	return strings.HasSuffix(path, "_test.go") || strings.HasPrefix(path, "internal/testenv/")
}

// copyExample copies some of the example operator's files, but never those that hold its versions.
func (m module) copyExample(t *testing.T, wanted func(path string) bool) {
	t.Helper()
	example := os.DirFS("../../examples/operator")
	check(t, fs.WalkDir(example, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || path == "go.mod" || path == "go.sum" || !wanted(path) {
			return err
		}
		data, err := fs.ReadFile(example, path)
		m.write(t, path, string(data))
		return err
	}))
}

func (m module) write(t *testing.T, name, text string) {
	t.Helper()
	path := filepath.Join(string(m), name)
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(text), 0o644))
}

// run runs the go command in the module, and returns its output.
func (m module) run(t *testing.T, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	command := exec.CommandContext(t.Context(), "go", args...)
	command.Dir, command.Stderr = string(m), &stderr
	out, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", command, err, out, &stderr)
	}
	return string(out)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
