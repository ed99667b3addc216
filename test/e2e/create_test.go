//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster"
	"github.com/kjoin/kjoin/test/internal/harness"
)

var fourNodes = []string{"control-plane", "worker", "worker2", "worker3"}

// TestFourNodes follows a cluster from create to delete. It is not the shared
// one, because what create promises must hold the moment that it returns.
func TestFourNodes(t *testing.T) {
	inFirstLane(t)
	cli := harness.NewCLI(t)
	harness.ProbeImage(t)
	name := cli.Reserve(t, "four")
	progress := cli.Run(t, "create", "cluster", "--name", name, "--workers", "3").Stderr
	harness.Contains(t, progress, "Kubernetes v1.", "1 control plane and 3 workers", "join 3 workers: done in", "kubectl cluster-info")
	if strings.Count(progress, "\n") > 15 {
		t.Errorf("a piped create prints more than 15 lines:\n%s", progress)
	}
	c := cli.Open(t, name)
	c.AssertNodes(t, fourNodes...)
	assertDNSIsSpread(t, c)
	harness.Stage(t, "usable", func(t *testing.T) { checkUsable(t, c) })
	harness.Stage(t, "systemd keeps the devices cgroup that the kubelet makes for a pod", func(t *testing.T) {
		// One of three workers has no CoreDNS, whose container would keep it too.
		for _, worker := range fourNodes[1:] {
			harness.Equal(t, "cgroups on "+worker, c.OnNode(t, worker, `systemctl start kubelet-kubepods-burstable-check.slice; cd /sys/fs/cgroup
				[[ -f cgroup.controllers ]] || cd devices; ls -d kubelet.slice/*/*/*-check.slice | wc -l`), "1")
		}
	})
	harness.Stage(t, "the engine leaves a node unrestricted", func(t *testing.T) {
		harness.Equal(t, "the restrictions of /var", c.OnNode(t, "worker", `findmnt -no VFS-OPTIONS /var | { grep -Eo 'nosuid|nodev|noexec' || true; }`), "")
		if limit := c.OnNode(t, "worker", `cd /sys/fs/cgroup; cat pids.max 2>/dev/null || cat pids/pids.max`); limit == "2048" {
			t.Error("a node has Podman's default limit of processes")
		}
	})
	harness.Stage(t, "if absent", func(t *testing.T) {
		before := containerIDs(t, c)
		harness.Contains(t, cli.Fail(t, 1, "create", "cluster", "--name", c.Name()).Stderr, "already exists")
		c.Kjoin(t, "create", "cluster", "--if-absent", "--workers", "3")
		other := cli.Fail(t, 1, "create", "cluster", "--name", c.Name(), "--if-absent", "--workers", "2", "--registry")
		harness.Contains(t, other.Stderr, "worker nodes is 3, not 2", "differs in localRegistry")
		harness.Equal(t, "containers", containerIDs(t, c), before)
	})

	witness, before := newWitness(t, c, "worker"), c.Describe(t)
	harness.Stage(t, "stop", func(t *testing.T) {
		c.Kjoin(t, "stop", "cluster")
		assertState(t, c, cluster.Stopped)
		for _, node := range before.Nodes {
			// systemd exits with 0 or, where it may, halts, which the kernel reports as SIGINT.
			if code := harness.Docker(t, "inspect", "--format", "{{.State.ExitCode}}", node.Name); code != "0" && code != "130" {
				t.Errorf("%s did not halt by itself: its exit code is %s", node.Name, code)
			}
		}
		stopped := cli.Fail(t, 1, "create", "cluster", "--name", c.Name(), "--if-absent", "--workers", "3")
		harness.Contains(t, stopped.Stderr, "kjoin start cluster")
	})

	other := cli.Create(t, "single")
	harness.Stage(t, "a single node takes pods", func(t *testing.T) {
		other.AssertNodes(t, "control-plane")
		other.AssertDNS(t, "")
	})
	otherWitness := newWitness(t, other, "control-plane")
	harness.Stage(t, "the engine restarts", func(t *testing.T) {
		saving.Wait()
		harness.RestartEngine(t)
		assertState(t, c, cluster.Stopped)
		assertState(t, other, cluster.Running)
		awaitRecovery(t, other)
		otherWitness.check(t)
	})
	harness.Stage(t, "kjointest reuses a cluster", func(t *testing.T) { checkReuse(t, other) })
	harness.Stage(t, "start beside another cluster", func(t *testing.T) {
		c.Kjoin(t, "start", "cluster")
		harness.Check(t, heartbeatsAreFresh(t, c))
		c.AssertNodes(t, fourNodes...)
		// The kubelet must have restarted after the API server began, or its back-offs can delay pods by 10 s.
		harness.Contains(t, c.OnNode(t, "control-plane", "pgrep --newest --list-name --exact 'kubelet|kube-apiserver'"), "kubelet")
		witness.check(t)
		assertState(t, c, cluster.Running)
		harness.Equal(t, "addresses and ports", c.Describe(t), before)
		other.AssertNodes(t, "control-plane")
	})
	harness.Stage(t, "delete leaves nothing", func(t *testing.T) {
		other.Kjoin(t, "delete", "cluster")
		harness.AssertGone(t, other.Name(), cli.Kubeconfig)
		c.AssertNodes(t, fourNodes...)
		c.Kjoin(t, "delete", "cluster")
		harness.AssertGone(t, c.Name(), cli.Kubeconfig)
		again := c.Kjoin(t, "delete", "cluster")
		harness.Contains(t, again.Stdout+again.Stderr, c.Name())
	})
}

func containerIDs(t *testing.T, c *harness.Cluster) []string {
	t.Helper()
	return strings.Fields(harness.Docker(t, "ps", "--all", "--quiet", "--filter", "label=io.kjoin.cluster="+c.Name()))
}
