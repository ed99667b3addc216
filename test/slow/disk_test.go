//go:build e2e

package slow

import (
	"os"
	"strings"
	"testing"

	"github.com/kjoin/kjoin/test/internal/harness"
)

// TestPrune runs on an engine and a cache folder of its own, since it empties both.
func TestPrune(t *testing.T) {
	const baseVariable = "KJOIN_TEST_PRUNED_BASE"
	cli, base := harness.NewCLI(t), os.Getenv(baseVariable)
	if base == "" {
		base = strings.TrimSpace(cli.Run(t, "build", "node-image").Stdout)
		engine := harness.NewExtraEngine(t, "overlay2")
		engine.CopyImages(t, base, harness.RandomImage(t, 1<<20))
		engine.Rerun(t, baseVariable+"="+base)
		return
	}
	cli = cli.WithOwnCache(t)
	// The other image is the user's from now on.
	for name := range strings.FieldsSeq(harness.Docker(t, "images", "--format", "{{.Repository}}:{{.Tag}}", "kjoin.invalid/random-*")) {
		harness.Docker(t, "tag", name, "mine:v1")
	}
	c := cli.Create(t, "disk", "--image", base)
	harness.Contains(t, cli.Fail(t, 1, "load", "docker-image", "mine:v2", "--name", c.Name()).Stderr, "did you mean mine:v1?")
	harness.Docker(t, "tag", "mine:v1", "mine:latest")
	harness.Contains(t, c.Kjoin(t, "load", "docker-image", "mine").Stderr, "warning: Kubernetes pulls docker.io/library/mine:latest again")
	c.Kjoin(t, "create", "snapshot", "kept")
	for _, kind := range []string{"cluster", "snapshot", "node image", "shared cache"} {
		harness.Equal(t, "a "+kind+" takes over 1 MB", cli.DiskSizes(t, "get", "disk")[kind] > 1e6, true)
	}
	c.Kjoin(t, "delete", "cluster")
	harness.Equal(t, "what is pruned beside a snapshot", cli.DiskSizes(t, "prune"), map[string]int64{})
	c.Kjoin(t, "restore", "snapshot", "kept")
	cli.Run(t, "export", "snapshot", "kept", "kept.tar.zst")
	c.Kjoin(t, "delete", "cluster")
	cli.Run(t, "delete", "snapshot", "kept")

	cli.AssertPruneTakesAll(t, base)
	harness.Docker(t, "image", "inspect", "mine:v1")
	cli.Create(t, "again", "--from-snapshot", "kept.tar.zst").Run(t, harness.Pod{Script: "resolve kubernetes.default"})
}
