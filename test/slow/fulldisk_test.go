//go:build e2e

package slow

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster"
	"github.com/kjoin/kjoin/test/internal/harness"
)

// fillDisk leaves some megabytes free on a folder's file system, until free is called.
func fillDisk(t *testing.T, folder, megabytes string) (free func()) {
	t.Helper()
	const script = `fallocate -l $(($(stat -f -c '%a * %S' .) - ($0 + 8 << 20))) filler && truncate -s 0 rest &&
		{ [ "$0" != 0 ] || ! cat /dev/zero >rest; }`
	command := exec.CommandContext(t.Context(), "bash", "-c", script, megabytes)
	command.Dir = folder
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("fill the disk: %v: %s", err, output)
	}
	return func() {
		harness.Check(t, os.Remove(filepath.Join(folder, "filler")))
		harness.Check(t, os.Remove(filepath.Join(folder, "rest")))
	}
}

func TestFullDisk(t *testing.T) {
	const variable = "KJOIN_TEST_SMALL_DISK"
	cli := harness.NewCLI(t)
	folder, base, inner := strings.Cut(os.Getenv(variable), " ")
	if !inner {
		base = strings.TrimSpace(cli.Run(t, "build", "node-image").Stdout)
		engine, folder := harness.NewSmallEngine(t, "overlay2", "5G")
		engine.CopyImages(t, base)
		engine.Rerun(t, variable+"="+folder+" "+base)
		return
	}
	cli.Env = []string{"XDG_CACHE_HOME=" + t.TempDir()}
	c := cli.Create(t, "full", "--image", base)
	wantState := func(t *testing.T, want cluster.State) {
		t.Helper()
		harness.Equal(t, "the state", c.Describe(t).State, want)
	}
	c.Kjoin(t, "create", "snapshot", "kept")
	c.OnNode(t, "control-plane", "yes | head -c 200M >/var/large")

	harness.Stage(t, "the disk fills during a snapshot", func(t *testing.T) {
		defer fillDisk(t, folder, "50")()
		harness.Contains(t, cli.Fail(t, 1, "create", "snapshot", "large", "--name", c.Name()).Stderr, "disk is full", "free some space")
		wantState(t, cluster.Running)
		harness.Equal(t, "what is left", harness.Docker(t, "volume", "ls", "--quiet", "--filter", "label=io.kjoin.snapshot=large"), "")
	})
	harness.Stage(t, "a stop has no room for /tmp", func(t *testing.T) {
		defer fillDisk(t, folder, "50")()
		c.OnNode(t, "control-plane", "yes | head -c 100M >/tmp/large")
		harness.Contains(t, cli.Fail(t, 1, "stop", "cluster", "--name", c.Name()).Stderr, "/tmp", "--force")
		c.OnNode(t, "control-plane", "rm /tmp/large")
	})
	harness.Stage(t, "the disk is full", func(t *testing.T) {
		harness.Docker(t, "pause", c.Node("control-plane"))
		defer fillDisk(t, folder, "0")()
		harness.Contains(t, cli.Run(t, "get", "disk").Stdout, "snapshot kept")
		cli.Run(t, "prune")
		// Docker goes on listing the node as paused.
		harness.Docker(t, "unpause", c.Node("control-plane"))
	})
	harness.Stage(t, "the disk has room again", func(t *testing.T) {
		wantState(t, cluster.Running)
		c.Kjoin(t, "start", "cluster")
		c.Kjoin(t, "create", "snapshot", "large")
		c.Kjoin(t, "restore", "snapshot", "large")
		harness.Equal(t, "the file's size", c.OnNode(t, "control-plane", "stat -c %s /var/large"), "209715200")
	})
	harness.Stage(t, "a snapshot is deleted from a full disk", func(t *testing.T) {
		defer fillDisk(t, folder, "0")()
		cli.Run(t, "delete", "snapshot", "large")
	})
}
