//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster"
	"github.com/kjoin/kjoin/test/internal/harness"
)

// signalWhen starts a command, and signals it as soon as something holds for its process.
func signalWhen(t *testing.T, command *exec.Cmd, signal os.Signal, holds func(pid int) bool) {
	t.Helper()
	harness.Check(t, command.Start())
	for began := time.Now(); !holds(command.Process.Pid); time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > harness.Patience {
			t.Fatalf("%s never came to the moment for %s", command, signal)
		}
	}
	harness.Check(t, command.Process.Signal(signal))
	if command.Wait() == nil {
		t.Fatalf("%s ended before %s", command, signal)
	}
}

func helpersOf(t *testing.T, pid int) string {
	return harness.Docker(t, "ps", "--all", "--quiet", "--filter", "label=io.kjoin.temporary.pid="+strconv.Itoa(pid))
}

func checkKilledSnapshot(t *testing.T, c *harness.Cluster) {
	name := harness.Name("killed")
	volumes := func() string {
		return harness.Docker(t, "volume", "ls", "--quiet", "--filter", "label=io.kjoin.snapshot="+name)
	}
	command := c.CLI.Command(t.Context(), "create", "snapshot", name, "--name", c.Name())
	signalWhen(t, command, os.Kill, func(pid int) bool { return helpersOf(t, pid) != "" })
	c.Kjoin(t, "resume", "cluster")
	assertState(t, c, cluster.Running)
	harness.Equal(t, "the containers and volumes that are left", helpersOf(t, command.Process.Pid)+volumes(), "")
}

func checkKilledExport(t *testing.T, cli harness.CLI, snapshot string) {
	folder := t.TempDir()
	files := func() []string {
		found, err := filepath.Glob(filepath.Join(folder, "*"))
		harness.Check(t, err)
		return found
	}
	// The other scenarios' commands would remove a file that they knew of.
	cli.Env = []string{"XDG_CACHE_HOME=" + t.TempDir()}
	export := func(signal os.Signal) {
		command := cli.Command(t.Context(), "export", "snapshot", snapshot, filepath.Join(folder, "file"))
		signalWhen(t, command, signal, func(int) bool { return len(files()) > 0 })
	}
	// Under nohup, kjoin would inherit an ignored SIGHUP. It inherits no handler.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	export(syscall.SIGHUP)
	harness.Equal(t, "the files after SIGHUP", files(), nil)
	export(os.Kill)
	harness.Equal(t, "the files after SIGKILL", len(files()), 1)
	cli.Run(t, "delete", "snapshot", harness.Name("none"))
	harness.Equal(t, "the files after the next command", strings.Join(files(), " "), "")
}
