//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kjoin/kjoin/test/internal/harness"
)

// runIn runs a program in a folder, and it must succeed.
func runIn(t *testing.T, dir string, env []string, program string, args ...string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir, command.Env = dir, append(os.Environ(), env...)
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
}

func TestDailyStandsInForKindUnderE2EFramework(t *testing.T) {
	inLane(t)
	kind := harness.NewCLI(t).LinkedAsKind(t)
	client := kind
	client.Path = filepath.Join(t.TempDir(), "e2eframework")
	client.Env = []string{"PATH=" + filepath.Dir(kind.Path) + string(os.PathListSeparator) + os.Getenv("PATH"), "TMPDIR=" + t.TempDir()}
	runIn(t, filepath.Join(harness.Root(), "test", "e2eframework"), nil, "go", "build", "-buildvcs=false", "-o", client.Path, ".")
	if harness.TryDocker("network", "inspect", "kind").Code != 0 {
		t.Cleanup(func() { harness.TryDocker("network", "rm", "kind") })
	}
	name, image, logs := kind.Reserve(t, "framework"), harness.Name("app")+":v1", t.TempDir()
	buildApp(t, image, "loaded")

	client.Run(t, name, image, logs)
	assertLogged(t, logs, map[string]string{
		name + "-control-plane/pods/default_loaded_*/loaded/0.log": "loaded",
		name + "-control-plane/inspect.json":                       `"io.x-k8s.kind.cluster": "` + name + `"`,
		"cluster.json":                                             `"kind": true`,
	})
	harness.AssertGone(t, name, kind.Kubeconfig)
}

func TestDailyKindModeLeavesKindsOwnClusters(t *testing.T) {
	kind, name := harness.NewCLI(t).LinkedAsKind(t), harness.Name("real")
	node := name + "-control-plane"
	t.Cleanup(func() { harness.TryDocker("rm", "--force", node) })
	id := harness.Docker(t, "run", "--detach", "--pull=never", "--name", node, "--network", "none",
		"--label", "io.x-k8s.kind.cluster="+name, "--label", "io.x-k8s.kind.role=control-plane", harness.ProbeImage(t), "sleep")
	entries := strings.ReplaceAll("apiVersion: v1\nkind: Config\ncontexts: [{name: kind-NAME, context: {cluster: kind-NAME}}]\n", "NAME", name)
	kind.WriteFile(t, "kubeconfig", entries)
	if harness.TryDocker("network", "inspect", "kind").Code != 0 {
		t.Cleanup(func() { harness.TryDocker("network", "rm", "kind") })
	}

	harness.Contains(t, kind.Fail(t, 1, "delete", "cluster", "--name", name).Stderr, "was not made by kjoin")
	kind.Fail(t, 1, "delete", "clusters", name)
	// A create that fails on the name must not clean up what has it.
	kind.Fail(t, 1, "create", "cluster", "--name", name)

	harness.Equal(t, "kind's node", harness.Docker(t, "inspect", "--format", "{{.Id}} {{.State.Status}}", node), id+" running")
	kept, err := os.ReadFile(kind.Kubeconfig)
	harness.Check(t, err)
	harness.Equal(t, "the kubeconfig", string(kept), entries)
}
