package harness

import (
	"os/exec"
	"testing"
)

// engineIsOurs reports whether the engine in use is the one that hack/ci/setup started.
func engineIsOurs() bool {
	if run(exec.Command(ciScript("engine"), "ours")).Code != 0 {
		return false
	}
	return TryDocker("info", "--format", "{{.DockerRootDir}}").Stdout == "/var/lib/kjoin-engine\n"
}

// RestartEngine restarts Docker. It skips the test unless the engine in use is
// the one that hack/ci/setup started.
func RestartEngine(t testing.TB) {
	t.Helper()
	if !engineIsOurs() {
		t.Skip("this engine was not started by hack/ci/setup, so it is not the tests' to restart")
	}
	if result := run(exec.Command(ciScript("engine"), "restart")); result.Code != 0 {
		t.Fatalf("restart the engine: %s", result.Stderr)
	}
}
