//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kjoin/kjoin/test/internal/harness"
)

// startJob runs a container that has kjoin and kubectl, with further flags for
// `docker run`. It returns a function that runs a command in it.
func startJob(t *testing.T, cli harness.CLI, flags ...string) func(command ...string) harness.Result {
	t.Helper()
	cli.Run(t, "build", "node-image")
	name := harness.Name("job")
	t.Cleanup(func() { harness.TryDocker("rm", "--force", name) })
	harness.Docker(t, slices.Concat(
		[]string{"run", "--detach", "--pull=never", "--name", name, "--volume", cli.Path + ":/bin/kjoin:ro", "--workdir", "/tmp"},
		[]string{"--env", "KUBECONFIG=/tmp/kubeconfig", "--env", "KJOIN_IMAGE_SOURCE=" + os.Getenv("KJOIN_IMAGE_SOURCE")}, flags,
		[]string{"--entrypoint", "sleep", strings.TrimSpace(cli.Run(t, "build", "node-image").Stdout), "infinity"})...)
	return func(command ...string) harness.Result {
		return harness.TryDocker(append([]string{"exec", name}, command...)...)
	}
}

func TestDailyDockerIsElsewhere(t *testing.T) {
	inLane(t)
	cli, mount := harness.NewCLI(t), engineSocket(t)+":/var/run/docker.sock"
	closed, exposed := cli.Reserve(t, "socket"), cli.Reserve(t, "remote")

	// The other machine is a container that reaches the engine only as tcp://engine.test,
	// through a relay on its own loopback. With its own /etc/hostname, it does not look like a container.
	relay := harness.Name("relay")
	t.Cleanup(func() { harness.TryDocker("rm", "--force", relay) })
	harness.Docker(t, "run", "--detach", "--pull=never", "--name", relay, "--network", "none", "--add-host", "engine.test:127.0.0.1",
		"--volume", mount, harness.ProbeImage(t), "relay", "2375", "/var/run/docker.sock")
	remote := startJob(t, cli, "--network", "container:"+relay, "--env", "DOCKER_HOST=tcp://engine.test:2375",
		"--volume", cli.WriteFile(t, "hostname", "laptop")+":/etc/hostname")

	t.Run("a job container with the socket mounted", func(t *testing.T) {
		job := startJob(t, cli, "--volume", mount)
		mustSucceed(t, job("kjoin", "create", "cluster", "--name", closed))
		nodes := job("kubectl", "get", "nodes")
		harness.Contains(t, nodes.Stdout+nodes.Stderr, closed+"-control-plane   Ready")

		harness.Contains(t, remote("kjoin", "export", "kubeconfig", "--name", closed).Stderr,
			"warning: the API is published on the loopback of engine.test", "--api-server-address 0.0.0.0", "ssh -N -L")

		mustSucceed(t, job("kjoin", "delete", "cluster", "--name", closed), job("true"))
		harness.AssertGone(t, closed)
	})
	t.Run("another machine", func(t *testing.T) {
		created := remote("kjoin", "create", "cluster", "--name", exposed, "--api-server-address", "0.0.0.0", "-v", "9")
		mustSucceed(t, created)
		c := cli.Open(t, exposed)
		port := c.Describe(t).API.HostPort
		settings, err := clientcmd.RESTConfigFromKubeConfig([]byte(remote("cat", "/tmp/kubeconfig").Stdout))
		harness.Check(t, err)
		harness.Equal(t, "server", settings.Host, fmt.Sprintf("https://engine.test:%d", port))
		// This machine is the one that engine.test stands for.
		settings.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, strings.Replace(address, "engine.test", "127.0.0.1", 1))
		}
		client, err := kubernetes.NewForConfig(settings)
		harness.Check(t, err)
		_, err = client.CoreV1().Nodes().Get(t.Context(), c.Node("control-plane"), metav1.GetOptions{})
		harness.Check(t, err)

		// An API that is exposed gets a warning, and a random token that nothing shows.
		harness.Contains(t, created.Stderr, "warning: ", "0.0.0.0")
		_, secret, _ := strings.Cut(c.OnNode(t, "control-plane", `grep -m 1 -oE 'token: \S+' /etc/kjoin/kubeadm.yaml`), ".")
		if len(secret) != 16 || strings.HasSuffix(publicToken, secret) {
			t.Fatalf("the token's secret is %q", secret)
		}
		logs := t.TempDir()
		c.Kjoin(t, "export", "logs", logs)
		assertNoSecrets(t, "the output", created.Stdout+created.Stderr, secret)
		assertLogsClean(t, logs, secret)
	})
}

func checkDockerContext(t *testing.T, c *harness.Cluster) {
	proxy, settings := startEngineProxy(t, nil), t.TempDir()
	harness.Docker(t, "--config", settings, "context", "create", "proxied", "--docker", "host="+proxy.host)
	harness.Docker(t, "--config", settings, "context", "use", "proxied")
	cli := c.CLI
	cli.Env = []string{"DOCKER_CONFIG=" + settings, "DOCKER_HOST=", "DOCKER_CONTEXT="}
	harness.Equal(t, "host name", cli.Run(t, "exec", "--name", c.Name(), "worker", "--", "cat", "/etc/hostname").Stdout, c.Node("worker")+"\n")
	proxy.cut()
	harness.Contains(t, cli.Fail(t, 1, "get", "clusters").Stderr, "does not answer at "+proxy.host)
}
