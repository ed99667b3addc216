//go:build e2e

package e2e

import (
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kjoin/kjoin/test/internal/harness"
)

func TestCreateTimesOut(t *testing.T) {
	inLane(t)
	cli := harness.NewCLI(t)
	name := cli.Reserve(t, "slow")
	config := cli.WriteFile(t, "slow.yaml", `{kind: Cluster, apiVersion: kjoin/v1alpha1, hooks: {preKubeadm: ["sleep 600"]}}`)
	result := cli.Fail(t, 1, "create", "cluster", "--name", name, "--config", config, "--wait", "5s")
	logs := "kjoin-" + name + "-logs"
	harness.Contains(t, result.Stderr, "error: preKubeadm hook "+name+"-control-plane: timed out after 5s", logs)
	harness.AssertGone(t, name, cli.Kubeconfig)

	var saved []string
	harness.Check(t, filepath.WalkDir(filepath.Join(cli.Dir, logs), func(path string, _ fs.DirEntry, err error) error {
		saved = append(saved, path)
		return err
	}))
	harness.Contains(t, strings.Join(saved, "\n"), filepath.Join(name+"-control-plane", "journal"))
}

func TestCreateRetainsAFailedCluster(t *testing.T) {
	inLane(t)
	cli := harness.NewCLI(t)
	name := cli.Reserve(t, "kept")
	const hook = `echo evidence >/left; echo out $((6*7)); echo err $((7*7)) >&2; exit 3`
	config := clusterFile(t, cli, "hooks: {preKubeadm: ['"+hook+"']}")
	result := cli.Fail(t, 1, "create", "cluster", "--name", name, "--config", config, "--retain")
	harness.Contains(t, result.Stderr, "error: preKubeadm hook "+name+"-control-plane", "kjoin delete cluster --name "+name)
	harness.Contains(t, result.Stderr, "exited with 3", "out 42", "err 49")
	c := cli.Open(t, name)
	assertState(t, c, "incomplete")
	harness.Equal(t, "the hook's file", c.OnNode(t, "control-plane", "cat /left"), "evidence")
	c.Kjoin(t, "delete", "cluster")
	harness.AssertGone(t, name, cli.Kubeconfig)
}
