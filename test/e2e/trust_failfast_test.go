//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kjoin/kjoin/test/internal/harness"
)

const faultLimit = 30 * time.Second

// failsFast checks that a create, whose fault is there from the start, ends with some words and leaves nothing.
func failsFast(t *testing.T, cli harness.CLI, args []string, words ...string) {
	t.Helper()
	failsAfter(t, cli, args, func(*underWay, string) {}, words...)
}

// failsAfter is failsFast for a fault that is there once fault has returned.
func failsAfter(t *testing.T, cli harness.CLI, args []string, fault func(create *underWay, name string), words ...string) {
	t.Helper()
	direct := cli
	direct.Env = nil
	name := direct.Reserve(t, "fault")
	create := begin(t, cli, append([]string{"create", "cluster", "--name", name}, args...)...)
	fault(create, name)
	_, message, _ := strings.Cut(create.ends(t, 1, faultLimit), "error: ")
	t.Log(message)
	harness.Contains(t, message, words...)
	harness.AssertGone(t, name, cli.Kubeconfig)
}

func TestTrustEngineFaults(t *testing.T) {
	inLane(t)
	t.Run("no engine", func(t *testing.T) {
		cli := harness.NewCLI(t)
		cli.Env = []string{"DOCKER_HOST=unix://" + cli.Dir + "/none.sock"}
		failsFast(t, cli, nil, "the Docker engine does not answer", "none.sock", "fix: start Docker")
	})
	t.Run("no permission", func(t *testing.T) {
		// A socket's path must be short.
		socket := filepath.Join(os.TempDir(), harness.Name("locked")+".sock")
		listener, err := net.Listen("unix", socket)
		harness.Check(t, err)
		defer listener.Close()
		harness.Check(t, os.Chmod(socket, 0o600))
		job := startJob(t, harness.NewCLI(t), "--network", "none", "--user", "nobody", "--volume", socket+":/var/run/docker.sock")
		result := job("timeout", fmt.Sprint(faultLimit.Seconds()), "kjoin", "create", "cluster")
		harness.Equal(t, "exit code", result.Code, 1)
		harness.Contains(t, result.Stderr, "no permission to use the Docker engine", "fix: join the docker group")
	})
	t.Run("no privileged containers", func(t *testing.T) {
		proxy := startEngineProxy(t, func(w http.ResponseWriter, r *http.Request) bool {
			starts := strings.Contains(r.URL.Path, "/containers/") && strings.HasSuffix(r.URL.Path, "/start")
			if starts {
				// The words of Docker 20.10 on a host that lacks a capability.
				http.Error(w, "OCI runtime create failed: unable to start container process: unable to apply caps: operation not permitted: unknown", http.StatusBadRequest)
			}
			return starts
		})
		cli := harness.NewCLI(t)
		cli.Env = []string{"DOCKER_HOST=" + proxy.host}
		failsFast(t, cli, nil, "the engine cannot run privileged containers", "fix: ")
		harness.Contains(t, cli.Fail(t, 1, "doctor").Stdout, "the engine cannot run privileged containers")
	})
	for _, step := range []string{"boot", "init", "upload config"} {
		t.Run("the engine dies after "+step, func(t *testing.T) {
			cli, proxy := harness.NewCLI(t), startEngineProxy(t, nil)
			name, proxied := cli.Reserve(t, "orphan"), cli
			proxied.Env = []string{"DOCKER_HOST=" + proxy.host}
			create := begin(t, proxied, "create", "cluster", "--name", name).until(t, step+" done")
			proxy.cut()
			output := create.ends(t, 1, faultLimit)
			_, message, _ := strings.Cut(output, "error: ")
			harness.Contains(t, message, "the Docker engine does not answer")
			harness.Contains(t, output, "kjoin delete cluster --name "+name)
			cli.Run(t, "delete", "cluster", "--name", name)
			harness.AssertGone(t, name, cli.Kubeconfig)
		})
	}
}

func TestTrustBadPortsAndImages(t *testing.T) {
	inLane(t)
	cli := harness.NewCLI(t)
	t.Run("a port in use", func(t *testing.T) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		harness.Check(t, err)
		defer listener.Close()
		file := clusterFile(t, cli, fmt.Sprintf("networking: {apiServerPort: %d}", listener.Addr().(*net.TCPAddr).Port))
		failsFast(t, cli, []string{"--config", file}, listener.Addr().String()+"/tcp is in use", "fix: ")
	})
	t.Run("not a node image", func(t *testing.T) {
		failsFast(t, cli, []string{"--image", harness.ProbeImage(t)}, "is not a node image")
	})
	t.Run("another architecture", func(t *testing.T) {
		image := harness.Name("mainframe")
		harness.Docker(t, "import", "--platform", "linux/s390x", cli.WriteFile(t, "empty.tar", strings.Repeat("\x00", 1024)), image)
		defer harness.TryDocker("image", "rm", image)
		failsFast(t, cli, []string{"--image", image}, "is for the architecture s390x")
	})
}

func TestTrustNodeFaults(t *testing.T) {
	// A crash counts from when the program is first started.
	initialised := func(t *testing.T) func(*underWay, string) {
		return func(create *underWay, _ string) { create.until(t, "init done") }
	}
	t.Run("a mistyped API server flag", func(t *testing.T) {
		t.Parallel()
		cli := harness.NewCLI(t)
		file := clusterFile(t, cli, `kubeadmConfigPatches: ['{kind: ClusterConfiguration, apiServer: {extraArgs: {audit-log-maxagee: "1"}}}']`)
		failsAfter(t, cli, []string{"--config", file}, initialised(t), "kube-apiserver keeps exiting", "unknown flag: --audit-log-maxagee", "fix: ")
	})
	t.Run("a mistyped kubelet flag", func(t *testing.T) {
		t.Parallel()
		cli := harness.NewCLI(t)
		file := clusterFile(t, cli, `kubeadmConfigPatches: ['{kind: InitConfiguration, nodeRegistration: {kubeletExtraArgs: {max-podz: "1"}}}']`)
		failsAfter(t, cli, []string{"--config", file}, initialised(t), "kubelet keeps exiting", "unknown flag: --max-podz", "fix: ")
	})
	t.Run("a node that exits", func(t *testing.T) {
		failsAfter(t, harness.NewCLI(t), nil, func(create *underWay, name string) {
			create.until(t, "init done")
			harness.Docker(t, "kill", name+"-control-plane")
		}, "-control-plane: its container exited with code 137")
	})
	t.Run("out of memory", func(t *testing.T) {
		t.Parallel()
		failsFast(t, harness.NewCLI(t), []string{"--memory", "100Mi"}, "ran out of memory", "fix: ")
	})
	t.Run("a full disk", func(t *testing.T) {
		t.Parallel()
		cli := harness.NewCLI(t)
		file := clusterFile(t, cli, fmt.Sprintf("nodes: [{extraMounts: [{hostPath: %q, containerPath: /var}]}]", smallDisk(t, "40m")))
		failsFast(t, cli, []string{"--config", file}, "no space left on device", "fix: free some space")
	})
}

// smallDisk returns the path on the host of a file system of some size, which Docker mounts for as long as the test runs.
func smallDisk(t *testing.T, size string) string {
	t.Helper()
	name := harness.Name("disk")
	harness.Docker(t, "volume", "create", "--opt", "type=tmpfs", "--opt", "device=tmpfs", "--opt", "o=size="+size, name)
	t.Cleanup(func() {
		harness.TryDocker("rm", "--force", name)
		harness.Docker(t, "volume", "rm", name)
	})
	harness.Docker(t, "run", "--detach", "--pull=never", "--name", name, "--network", "none", "--volume", name+":/disk", harness.ProbeImage(t), "sleep")
	return harness.Docker(t, "volume", "inspect", "--format", "{{.Mountpoint}}", name)
}
