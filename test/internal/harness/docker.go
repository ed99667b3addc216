package harness

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
)

// TryDocker runs the docker command, whatever comes of it.
func TryDocker(args ...string) Result { return run(exec.Command("docker", args...)) }

// Docker runs the docker command, which must succeed, and returns its trimmed output.
func Docker(t testing.TB, args ...string) string {
	t.Helper()
	result := TryDocker(args...)
	if result.Code != 0 {
		t.Fatalf("docker %s: exit %d\n%s%s", strings.Join(args, " "), result.Code, result.Stdout, result.Stderr)
	}
	return strings.TrimSpace(result.Stdout)
}

// podman, if set, is Podman's own client, and the engine is Podman.
var podman = os.Getenv("KJOIN_TEST_PODMAN")

// OnPodman reports whether the engine under test is Podman.
func OnPodman() bool { return podman != "" }

// Push pushes an image to a cluster's local registry, as a user of the engine would. Docker's client cannot push through Podman.
func Push(t testing.TB, image string) {
	t.Helper()
	if !OnPodman() {
		Docker(t, "push", image)
	} else if result := run(exec.Command(podman, "--url", os.Getenv("DOCKER_HOST"), "push", "--tls-verify=false", image)); result.Code != 0 {
		t.Fatalf("podman push %s: %s", image, result.Stderr)
	}
}

// AssertGone checks that nothing of a cluster is left in Docker, nor in some kubeconfig files.
func AssertGone(t testing.TB, name string, kubeconfigs ...string) {
	t.Helper()
	for _, list := range [][]string{{"container", "ls", "--all"}, {"volume", "ls"}, {"network", "ls"}} {
		for _, filter := range []string{"label=io.kjoin.cluster=" + name, "name=" + name} {
			if left := Docker(t, append(list, "--quiet", "--filter", filter)...); left != "" {
				t.Errorf("a %s with %s is left: %s", list[0], filter, left)
			}
		}
	}
	for _, path := range kubeconfigs {
		data, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			t.Error(err)
		}
		if bytes.Contains(data, []byte(name)) {
			t.Errorf("%s still mentions %s", path, name)
		}
	}
}

var probeImage = sync.OnceValues(func() (string, error) {
	server := TryDocker("version", "--format", "{{.Server.Arch}}")
	if server.Code != 0 {
		return "", errors.New(server.Stderr)
	}
	path, err := build("test/internal/probe", "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+strings.TrimSpace(server.Stdout))
	if err != nil {
		return "", err
	}
	program, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(program)
	ref := fmt.Sprintf("kjoin.invalid/probe:%x", sum[:6])
	if TryDocker("image", "inspect", ref).Code == 0 {
		return ref, nil
	}
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	headerErr := writer.WriteHeader(&tar.Header{Name: "probe", Mode: 0o755, Size: int64(len(program))})
	_, err = writer.Write(program)
	if err := errors.Join(headerErr, err, writer.Close()); err != nil {
		return "", err
	}
	command := exec.Command("docker", "import", "--change", `ENTRYPOINT ["/probe"]`, "-", ref)
	command.Stdin = &archive
	if result := run(command); result.Code != 0 {
		return "", errors.New(result.Stderr)
	}
	return ref, nil
})

// ProbeImage returns an image in the engine whose entrypoint is /probe, the
// program in test/internal/probe. It is kept for the next run.
func ProbeImage(t testing.TB) string {
	t.Helper()
	ref, err := probeImage()
	Check(t, err)
	return ref
}

// AppImage returns an image with a new name, in which the probe runs a script by default.
func AppImage(t testing.TB, script ...string) string {
	t.Helper()
	image := "kjoin.invalid/" + Name("app") + ":dev"
	source := Docker(t, append([]string{"create", ProbeImage(t)}, script...)...)
	defer TryDocker("rm", source)
	Docker(t, "commit", source, image)
	t.Cleanup(func() { TryDocker("rmi", image) })
	return image
}

// Container runs the probe in a plain container on a network until the test ends,
// and returns its name, which is its host name too.
func Container(t testing.TB, network, script string) string {
	t.Helper()
	name, image := Name("plain"), ProbeImage(t)
	t.Cleanup(func() { TryDocker("rm", "--force", name) })
	Docker(t, append([]string{"run", "--detach", "--pull=never", "--name", name, "--hostname", name, "--network", network, image}, words(script)...)...)
	return name
}

// words splits a script for the probe into its arguments.
func words(script string) []string { return strings.Fields(strings.ReplaceAll(script, ";", " ; ")) }

// NewNetwork makes a network that clusters can share, and returns the host's address in it.
func NewNetwork(t testing.TB) (name, gateway string) {
	t.Helper()
	name = Name("shared")
	// Docker picks a free subnet, but allows fixed addresses only in one that was given.
	Docker(t, "network", "create", name)
	subnet := Docker(t, "network", "inspect", "--format", "{{(index .IPAM.Config 0).Subnet}}", name)
	Docker(t, "network", "rm", name)
	Docker(t, "network", "create", "--subnet", subnet, name)
	t.Cleanup(func() { TryDocker("network", "rm", name) })
	return name, netip.MustParsePrefix(subnet).Addr().Next().String()
}
