package harness

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// ciScript returns the path of a script in hack/ci.
func ciScript(name string) string { return filepath.Join(Root(), "hack", "ci", name) }

// runScript runs a script in hack/ci, which must succeed, and returns its trimmed output.
func runScript(t testing.TB, name string, args ...string) string {
	t.Helper()
	result := run(exec.Command(ciScript(name), args...))
	if result.Code != 0 {
		t.Fatalf("hack/ci/%s %s: exit %d\n%s%s", name, strings.Join(args, " "), result.Code, result.Stdout, result.Stderr)
	}
	return strings.TrimSpace(result.Stdout)
}
