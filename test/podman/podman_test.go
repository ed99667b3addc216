//go:build e2e

// Package podman tests how kjoin finds Podman. hack/podman/run runs it with Podman's socket
// as DOCKER_HOST, on a machine where Docker answers at its default socket.
package podman

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/kjoin/kjoin/test/internal/harness"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }

// withoutNamedEngine returns a CLI that knows Podman's socket as Podman's own client does.
func withoutNamedEngine(t *testing.T) harness.CLI {
	t.Helper()
	cli := harness.NewCLI(t)
	cli.Env = []string{"DOCKER_HOST=", "CONTAINER_HOST=" + os.Getenv("DOCKER_HOST")}
	return cli
}

func TestPodmanIsFoundWhenNoDockerAnswers(t *testing.T) {
	cli := withoutNamedEngine(t)
	harness.Contains(t, cli.Run(t, "doctor").Stdout, "Docker 2", "/var/run/docker.sock")

	// Only this command's own mounts hide Docker's socket.
	kjoin := cli.Path
	cli.Path = "unshare"
	hidden := []string{"--mount", "sh", "-c", `mount --bind /dev/null /var/run/docker.sock && exec "$@"`, "sh", kjoin, "doctor"}
	found := cli.Run(t, hidden...)
	harness.Contains(t, found.Stdout, "Podman 5.", os.Getenv("DOCKER_HOST"))
	harness.Contains(t, found.Stdout+found.Stderr, "does not answer")

	cli.Env = append(cli.Env, "CONTAINER_HOST=unix://"+cli.Dir+"/none.sock", "PATH="+os.Getenv("PATH")+":"+filepath.Dir(os.Getenv("KJOIN_TEST_PODMAN")))
	harness.Contains(t, cli.Fail(t, 1, hidden...).Stdout, "Podman does not answer", "systemctl enable --now podman.socket")
}

func TestPodmanIsKindsProviderBesideDocker(t *testing.T) {
	kind := withoutNamedEngine(t).LinkedAsKind(t)
	onDocker := kind
	kind.Env = append(kind.Env, "KIND_EXPERIMENTAL_PROVIDER=podman")
	t.Cleanup(func() { harness.TryDocker("network", "rm", "kind") })

	name := kind.Reserve(t, "provider")
	kind.Run(t, "create", "cluster", "--name", name, "--wait", "2m")
	harness.Equal(t, "the node on Podman", harness.Docker(t, "ps", "--format", "{{.Names}}", "--filter", "label=io.x-k8s.kind.cluster="+name), name+"-control-plane")
	harness.Equal(t, "the clusters on Podman", kind.Run(t, "get", "clusters").Stdout, name+"\n")
	harness.Equal(t, "its nodes on Docker", onDocker.Try(t, "get", "nodes", "--name", name).Stdout, "")
	kind.Run(t, "delete", "cluster", "--name", name)
	harness.AssertGone(t, name, kind.Kubeconfig)
}
