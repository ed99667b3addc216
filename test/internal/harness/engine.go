package harness

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// RestartEngine restarts Docker. It skips the test unless the engine in use is
// the one that hack/ci/setup started.
func RestartEngine(t testing.TB) {
	t.Helper()
	script := filepath.Join(Root(), "hack", "ci", "engine")
	if run(exec.Command(script, "ours")).Code != 0 || Docker(t, "info", "--format", "{{.DockerRootDir}}") != "/var/lib/kjoin-engine" {
		t.Skip("this engine was not started by hack/ci/setup, so it is not the tests' to restart")
	}
	if result := run(exec.Command(script, "restart")); result.Code != 0 {
		t.Fatalf("restart the engine: %s", result.Stderr)
	}
}
