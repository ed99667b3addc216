//go:build e2e

package slow

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kjoin/kjoin/test/internal/harness"
)

// reader runs the shell blocks of one page of the manual.
type reader struct {
	harness.CLI
	// unread has the blocks that have not run yet, by their heading.
	unread map[string][]string
	// renames has pairs: a text of the page, and what takes its place.
	// The engine may have its user's clusters, images and ports under the page's names.
	renames []string
}

var (
	shellBlock = regexp.MustCompile("(?ms)^```sh\n(.*?)^```$")
	heading    = regexp.MustCompile(`(?m)^##? `)
)

// newReader fails the test, at its end, if one of the page's blocks has not run.
// bin has kjoin. The reader's default cluster has a new name, which it returns.
func newReader(t *testing.T, page, bin string) (r *reader, cluster string) {
	text, err := os.ReadFile(filepath.Join(harness.Root(), page))
	harness.Check(t, err)
	r = &reader{CLI: harness.NewCLI(t), unread: map[string][]string{}}
	for _, section := range heading.Split(string(text), -1) {
		title, _, _ := strings.Cut(section, "\n")
		for _, block := range shellBlock.FindAllStringSubmatch(section, -1) {
			r.unread[title] = append(r.unread[title], block[1])
		}
	}
	t.Cleanup(func() {
		if left := slices.Concat(slices.Collect(maps.Values(r.unread))...); len(left) > 0 && !t.Failed() {
			t.Errorf("no test runs these blocks of %s: %q", page, left)
		}
	})
	cluster = r.Reserve(t, "manual")
	kubectl := filepath.Dir(harness.FromConda(t, "kubectl", "kubernetes-client=1.34"))
	r.Env = []string{"KJOIN_CLUSTER_NAME=" + cluster, "PATH=" + bin + ":" + kubectl + ":" + os.Getenv("PATH")}
	r.rename("app:dev", harness.AppImage(t, "serve", "80"))
	return r, cluster
}

func (r *reader) rename(text, with string) { r.renames = append(r.renames, text, with) }

// next runs the next block under a heading, without the lines that start with one of leftOut. It returns the output.
func (r *reader) next(t *testing.T, title string, leftOut ...string) string {
	t.Helper()
	blocks := r.unread[title]
	if len(blocks) == 0 {
		t.Fatalf("there is no further block under %q", title)
	}
	r.unread[title] = blocks[1:]
	lines := slices.DeleteFunc(slices.Collect(strings.Lines(blocks[0])), func(line string) bool {
		return slices.ContainsFunc(leftOut, func(start string) bool { return strings.HasPrefix(line, start) })
	})
	return r.shell(t, strings.NewReplacer(r.renames...).Replace(strings.Join(lines, "")))
}

// shell runs a script, each command of which must succeed, and returns its trimmed output.
func (r *reader) shell(t *testing.T, script string) string {
	t.Helper()
	return strings.TrimSpace(r.bash().Run(t, "-euo", "pipefail", "-c", script).Stdout)
}

func (r *reader) bash() harness.CLI {
	bash := r.CLI
	bash.Path = "bash"
	return bash
}

func TestTheReadmesCommands(t *testing.T) {
	gopath := t.TempDir()
	r, name := newReader(t, "README.md", filepath.Join(gopath, "bin"))
	r.Env = append(r.Env, "GOMODCACHE="+r.shell(t, "go env GOMODCACHE"), "GOPATH="+gopath, "GOBIN=")
	r.rename("go install", "go install -C '"+harness.Root()+"'")
	snapshot := harness.Name("prepared")
	r.rename("prepared", snapshot)
	t.Cleanup(func() { r.Try(t, "delete", "snapshot", snapshot) })

	r.next(t, "kjoin", "make test")
	r.Open(t, name).AssertNodes(t, "control-plane", "worker", "worker2", "worker3")
	r.rename("~/.local", gopath)
	r.next(t, "kjoin")
	harness.Contains(t, r.shell(t, "kind get nodes --name "+name), name+"-worker3")
	harness.Contains(t, r.next(t, "Use"), name+"-worker3")
	harness.AssertGone(t, name, r.Kubeconfig)
}
