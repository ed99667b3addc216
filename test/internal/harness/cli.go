package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

var binary = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("KJOIN_BINARY"); path != "" {
		return filepath.Abs(path)
	}
	return build("cmd/kjoin")
})

// build compiles one of the checkout's programs. On a machine without Go, the folder KJOIN_TEST_PROGRAMS has it compiled.
func build(folder string, env ...string) (string, error) {
	if compiled := os.Getenv("KJOIN_TEST_PROGRAMS"); compiled != "" {
		return filepath.Join(compiled, filepath.Base(folder)), nil
	}
	if scratch == "" {
		return "", errors.New("TestMain must call harness.Main")
	}
	path := filepath.Join(scratch, filepath.Base(folder))
	command := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", path, "./"+folder)
	command.Dir, command.Env = Root(), append(os.Environ(), env...)
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", folder, err, output)
	}
	return path, nil
}

// Binary returns the path of kjoin: KJOIN_BINARY, or else one built from the checkout.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := binary()
	Check(t, err)
	return path
}

// CLI runs the real kjoin with a kubeconfig and a working folder of its own.
type CLI struct {
	// Path is the program, Dir its working folder and Kubeconfig its KUBECONFIG.
	Path, Dir, Kubeconfig string
	// Env holds further variables, each NAME=value.
	Env   []string
	Stdin io.Reader
}

// NewCLI returns a CLI whose kubeconfig does not exist yet.
func NewCLI(t testing.TB) CLI {
	t.Helper()
	dir := t.TempDir()
	return CLI{Path: Binary(t), Dir: dir, Kubeconfig: filepath.Join(dir, "kubeconfig")}
}

// LinkedAsKind returns a CLI that runs kjoin through a link named kind.
func (c CLI) LinkedAsKind(t testing.TB) CLI {
	t.Helper()
	link := filepath.Join(t.TempDir(), "kind")
	Check(t, os.Symlink(c.Path, link))
	c.Path = link
	return c
}

// AsRelease returns a CLI that runs one of the releases that hack/ci/release lists.
func (c CLI) AsRelease(t testing.TB, release string) CLI {
	t.Helper()
	c.Path = runScript(t, "release", "binary", release)
	return c
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	// Code is -1 if it did not start, or if a signal ended it.
	Code int
	Took time.Duration
}

// Command returns a command that has not started, for a test that signals it.
func (c CLI) Command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, c.Path, withDistribution(args)...)
	command.Dir, command.Stdin = c.Dir, c.Stdin
	command.Env = slices.Concat(os.Environ(), []string{"KUBECONFIG=" + c.Kubeconfig}, c.Env)
	return command
}

// Try runs kjoin, whatever comes of it. It may be called from any goroutine, and in a clean-up.
func (c CLI) Try(t testing.TB, args ...string) Result {
	t.Helper()
	result := run(c.Command(context.WithoutCancel(t.Context()), args...))
	t.Logf("kjoin %s: exit %d after %.1fs", strings.Join(args, " "), result.Code, result.Took.Seconds())
	return result
}

// Run runs kjoin, which must succeed.
func (c CLI) Run(t testing.TB, args ...string) Result {
	t.Helper()
	return c.Fail(t, 0, args...)
}

// Fail runs kjoin, which must exit with a code.
func (c CLI) Fail(t testing.TB, code int, args ...string) Result {
	t.Helper()
	result := c.Try(t, args...)
	if result.Code != code {
		t.Fatalf("want exit %d; the output:\n%s%s", code, result.Stdout, result.Stderr)
	}
	return result
}

// Reserve returns an unused name, and deletes the cluster of that name after the test.
func (c CLI) Reserve(t testing.TB, prefix string) string {
	name := Name(prefix)
	c.Stdin = nil
	t.Cleanup(func() { c.Run(t, "delete", "cluster", "--name", name) })
	return name
}

// WriteFile puts a file in the working folder, and returns its path.
func (c CLI) WriteFile(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(c.Dir, name)
	Check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func run(command *exec.Cmd) Result {
	var stdout, stderr strings.Builder
	command.Stdout, command.Stderr = &stdout, &stderr
	began := time.Now()
	if err := command.Run(); command.ProcessState == nil {
		stderr.WriteString(err.Error())
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: command.ProcessState.ExitCode(), Took: time.Since(began)}
}
