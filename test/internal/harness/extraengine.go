package harness

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// ExtraEngine is a further Docker engine, in a network namespace with no uplink.
type ExtraEngine struct {
	name string
	// enter is a script of hack/ci with its arguments. It runs a command in the engine's namespace.
	enter []string
	// peers names the other engines of its Swarm.
	peers []string
	// env holds further variables for Rerun.
	env []string
}

// NewExtraEngine starts an empty engine on the image store "overlay2" or "containerd".
// It skips the test unless the engine in use is the one that hack/ci/setup started.
func NewExtraEngine(t testing.TB, store string) ExtraEngine {
	t.Helper()
	e := reserveEngine(t)
	runScript(t, "extra-engine", "start", e.name, store)
	return e
}

// NewSmallEngine is NewExtraEngine on a file system of its own, which a test may fill. It returns that one's folder too.
func NewSmallEngine(t testing.TB, store, size string) (e ExtraEngine, folder string) {
	t.Helper()
	disk := filepath.Join(t.TempDir(), "disk")
	e = reserveEngine(t)
	// hack/ci/extra-engine keeps the engine's data here, and unmounts it with the engine.
	folder = "/var/lib/kjoin-extra-" + e.name
	const script = `PATH=$PATH:/usr/sbin; truncate -s "$2" "$0" && mkfs.ext4 -q -m 0 "$0" && mkdir "$1" && mount -o loop "$0" "$1"`
	if result := run(exec.Command("sh", "-c", script, disk, folder, size)); result.Code != 0 {
		t.Fatalf("make a small file system: %s", result.Stderr)
	}
	runScript(t, "extra-engine", "start", e.name, store)
	return e, folder
}

// NewPodman is NewExtraEngine for rootful Podman, which it installs if need be.
func NewPodman(t testing.TB) ExtraEngine {
	t.Helper()
	e := NewExtraEngine(t, "podman")
	e.env = []string{"KJOIN_TEST_PODMAN=/opt/kjoin-podman/bin/podman-remote"}
	return e
}

// NeedExtraEngines skips the test where no further engine can start.
func NeedExtraEngines(t testing.TB) {
	t.Helper()
	if !extraEnginesCanStart() {
		t.Skip("this engine was not started by hack/ci/setup, whose binaries a further engine needs")
	}
}

// extraEnginesCanStart asks the main engine only once, because a test may be restarting that engine later.
var extraEnginesCanStart = sync.OnceValue(engineIsOurs)

func reserveEngine(t testing.TB) ExtraEngine {
	t.Helper()
	NeedExtraEngines(t)
	name := Name("e2e")
	t.Cleanup(func() { runScript(t, "extra-engine", "remove", name) })
	return ExtraEngine{name: name, enter: []string{"extra-engine", "exec", name}}
}

// CopyImages brings images from the main engine, with docker save and docker load.
func (e ExtraEngine) CopyImages(t testing.TB, images ...string) {
	t.Helper()
	archive := filepath.Join(t.TempDir(), "images.tar")
	defer os.Remove(archive)
	Docker(t, append([]string{"save", "--output", archive}, images...)...)
	e.Load(t, archive)
}

// Load gives the engine, and the others of its Swarm, the images of an archive.
func (e ExtraEngine) Load(t testing.TB, archive string) {
	t.Helper()
	for _, name := range append([]string{e.name}, e.peers...) {
		runScript(t, "extra-engine", "exec", name, "docker", "load", "--input", archive)
	}
}

// Name returns the name that RestartExtraEngine takes.
func (e ExtraEngine) Name() string { return e.name }

// RestartExtraEngine stops a further engine and starts it again. A test that Rerun has started may call it.
func RestartExtraEngine(t testing.TB, name string) {
	t.Helper()
	runScript(t, "extra-engine", "stop", name)
	runScript(t, "extra-engine", "start", name)
}

// Rerun runs a top-level test again in a new process, in the engine's namespace
// and with its DOCKER_HOST, so that every helper uses that engine and reaches its
// published ports. The test tells the two runs apart by a variable, NAME=value.
func (e ExtraEngine) Rerun(t *testing.T, variable string) {
	t.Helper()
	self, err := os.Executable()
	Check(t, err)
	pattern := "^" + t.Name() + "$"
	if _, subtests, found := strings.Cut(flag.Lookup("test.run").Value.String(), "/"); found {
		pattern += "/" + subtests
	}
	args := slices.Concat(e.enter[1:], []string{self, "-test.v", "-test.run", pattern})
	if deadline, limited := t.Deadline(); limited {
		// The inner run times out first, so that this one can still remove the engine.
		args = append(args, "-test.timeout", (time.Until(deadline) * 9 / 10).String())
	}
	command := exec.Command(ciScript(e.enter[0]), args...)
	command.Env = slices.Concat(os.Environ(), e.env, []string{variable, "KJOIN_BINARY=" + Binary(t)})
	result := run(command)
	t.Logf("on the engine %s:\n%s%s", e.name, result.Stdout, result.Stderr)
	if result.Code != 0 || !strings.Contains(result.Stdout, "--- PASS: "+t.Name()+" ") {
		t.Fatalf("the test did not pass on the engine %s: exit %d", e.name, result.Code)
	}
}
