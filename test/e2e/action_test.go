//go:build e2e

package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kjoin/kjoin/test/internal/harness"
)

// TestAction runs the scripts of action.yml as a runner would, in two jobs that share a cache.
func TestAction(t *testing.T) {
	inLane(t)
	cli := harness.NewCLI(t)
	name, temp := cli.Reserve(t, "action"), t.TempDir()
	cli.WriteFile(t, "settings.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\n")
	env := []string{
		"RUNNER_TEMP=" + temp, "GITHUB_PATH=" + temp + "/path", "GITHUB_STATE=" + temp + "/state", "GITHUB_OUTPUT=" + temp + "/output",
		"INPUT_CLUSTER_NAME=" + name, "INPUT_WAIT=3m", "INPUT_KUBECONFIG=" + cli.Kubeconfig, "INPUT_LOG_DIR=my logs",
		"INPUT_CONFIG=" + cli.ConfigFile(t, "manifests: [settings.yaml]"), "INPUT_CACHE_DIR=cache", "INPUT_CACHE_FILES=settings.yaml\n",
		"INPUT_REGISTRY=false", "INPUT_INSTALL_ONLY=false", "INPUT_IGNORE_FAILED_CLEAN=false",
	}
	read := func(file string) string {
		text, err := os.ReadFile(filepath.Join(temp, file))
		harness.Check(t, errors.Join(err, os.Remove(filepath.Join(temp, file))))
		return strings.TrimSpace(string(text))
	}
	for _, hit := range []string{"false", "true"} {
		runIn(t, cli.Dir, env, filepath.Join(harness.Root(), "action", "create"))
		harness.Equal(t, "the output", read("output"), "cache-hit="+hit)
		runIn(t, cli.Dir, nil, filepath.Join(read("path"), "kjoin"), "exec", "--name", name, "control-plane", "--", "kubectl", "get", "configmap/settings")
		runIn(t, cli.Dir, append(slices.Clip(env), "STATE_"+read("state")), filepath.Join(harness.Root(), "action", "delete"))
		harness.AssertGone(t, name, cli.Kubeconfig)
		runIn(t, cli.Dir, nil, "test", "-s", "my logs/"+name+"-control-plane/kubelet.log")
	}
}
