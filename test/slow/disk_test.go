//go:build e2e

package slow

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster"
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
	cli.Env = []string{"XDG_CACHE_HOME=" + t.TempDir()}
	sizes := func(args ...string) map[string]int64 {
		var items []cluster.DiskItem
		harness.Check(t, json.Unmarshal([]byte(cli.Run(t, append(args, "-o", "json")...).Stdout), &items))
		byKind := map[string]int64{}
		for _, item := range items {
			byKind[item.Kind] += item.Size
		}
		return byKind
	}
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
		harness.Equal(t, "a "+kind+" takes over 1 MB", sizes("get", "disk")[kind] > 1e6, true)
	}
	c.Kjoin(t, "delete", "cluster")
	harness.Equal(t, "what is pruned beside a snapshot", sizes("prune"), map[string]int64{})
	c.Kjoin(t, "restore", "snapshot", "kept")
	cli.Run(t, "export", "snapshot", "kept", "kept.tar.zst")
	c.Kjoin(t, "delete", "cluster")
	cli.Run(t, "delete", "snapshot", "kept")

	planned := sizes("prune", "--dry-run")
	harness.Equal(t, "what is left after a dry run", sizes("get", "disk"), planned)
	harness.Equal(t, "what is pruned", sizes("prune"), planned)
	harness.Equal(t, "the volumes that are left", harness.Docker(t, "volume", "ls", "--quiet"), "")
	harness.Equal(t, "the base is left", harness.TryDocker("image", "inspect", base).Code == 0, false)
	harness.Docker(t, "image", "inspect", "mine:v1")
	cli.Create(t, "again", "--from-snapshot", "kept.tar.zst").Run(t, harness.Pod{Script: "resolve kubernetes.default"})
}
