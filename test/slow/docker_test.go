//go:build e2e

package slow

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kjoin/kjoin/pkg/cluster"
	"github.com/kjoin/kjoin/test/internal/harness"
)

// overlap runs two commands, the second some time after the first has begun.
func overlap(t *testing.T, cli harness.CLI, lag time.Duration, first, second []string) (a, b harness.Result) {
	var running sync.WaitGroup
	running.Go(func() { a = cli.Try(t, first...) })
	time.Sleep(lag)
	b = cli.Try(t, second...)
	running.Wait()
	t.Logf("the first said:\n%sthe second said:\n%s", a.Stderr, b.Stderr)
	return a, b
}

// refusal runs a command that must fail, and checks what it says.
func refusal(t *testing.T, cli harness.CLI, args []string, words ...string) {
	t.Helper()
	result := cli.Fail(t, 1, args...)
	t.Log(result.Stderr)
	harness.Contains(t, result.Stderr, words...)
}

// TestOrdinaryDockerUse does to one cluster what users do with docker, and with two commands at once.
func TestOrdinaryDockerUse(t *testing.T) {
	t.Parallel()
	cli := harness.NewCLI(t)
	name := cli.Reserve(t, "docker")
	command := func(args ...string) []string { return append(args, "--name", name) }
	ensure := command("create", "cluster", "--if-absent", "--workers", "1")
	a, b := overlap(t, cli, 0, ensure, ensure)
	harness.Equal(t, "the exit codes of two creates", []int{a.Code, b.Code}, []int{0, 0})
	harness.Equal(t, "how many found the cluster", strings.Count(a.Stderr+b.Stderr, "exists"), 1)
	c := cli.Open(t, name)
	worker := c.Node("worker")

	t.Run("another config", func(t *testing.T) {
		result := cli.Fail(t, 1,
			command("create", "cluster", "--if-absent", "--workers", "2", "--kubernetes-version", "v1.33.1")...)
		harness.Contains(t, result.Stderr, "is not as asked", "not v1.33.1", "worker nodes is 1, not 2")
	})
	t.Run("a flooded console", func(t *testing.T) {
		c.OnNode(t, "worker", `head -c 12000000 /dev/zero | tr '\0' x | fold -w 4000 >/dev/console`)
		c.Kjoin(t, "start", "cluster", "--wait", "30s")
	})
	t.Run("pause", func(t *testing.T) {
		harness.Docker(t, "pause", worker)
		harness.Equal(t, "the worker's state", c.Describe(t).Nodes[1].State, cluster.Paused)
		refusal(t, cli, []string{"exec", "--name", name, "worker", "--", "true"}, "is paused", "start node")
		c.Kjoin(t, "start", "node", "worker", "--wait", "1m")
		harness.Docker(t, "pause", worker, c.Node("control-plane"))
		harness.Equal(t, "the cluster's state", c.Describe(t).State, cluster.Paused)
		c.Kjoin(t, "start", "cluster", "--wait", "1m")
		c.AssertNodes(t, "control-plane", "worker")
	})
	t.Run("a restart off the network", func(t *testing.T) {
		c.Kjoin(t, "disconnect", "node", "worker")
		harness.Docker(t, "restart", worker)
		restarted := time.Now()
		c.Kjoin(t, "reconnect", "node", "worker")
		harness.Eventually(t, time.Minute, func() error {
			lease, err := c.Client(t).CoordinationV1().Leases("kube-node-lease").Get(t.Context(), worker, metav1.GetOptions{})
			if err == nil && (lease.Spec.RenewTime.Time.Before(restarted) || !harness.IsReady(*c.NodeObject(t, "worker"))) {
				err = errors.New("the worker has not reported Ready since its restart")
			}
			return err
		})
		c.OnNode(t, "worker", "getent hosts "+c.Node("api")+" && /usr/local/lib/kjoin/await-dns 0.1 40")
	})
	t.Run("a create beside a stop", func(t *testing.T) {
		a, b := overlap(t, cli, 500*time.Millisecond, command("stop", "cluster"), ensure)
		harness.Equal(t, "the exit codes", []int{a.Code, b.Code}, []int{0, 0})
		harness.Equal(t, "the state", c.Describe(t).State, cluster.Running)
	})
	t.Run("a pruned network", func(t *testing.T) {
		c.Kjoin(t, "add", "port", "30080")
		c.Kjoin(t, "stop", "cluster")
		harness.Docker(t, "network", "rm", "kjoin-"+name)
		harness.Contains(t, c.Kjoin(t, "start", "cluster", "--wait", "2m").Stderr, "made again")
		c.AssertNodes(t, "control-plane", "worker")
	})
	t.Run("a removed worker", func(t *testing.T) {
		harness.Docker(t, "rm", "--force", worker)
		listing := cli.Run(t, "get", "clusters", "-o", "wide")
		harness.Equal(t, "the state", c.Describe(t).State, cluster.Degraded)
		harness.Contains(t, listing.Stderr, worker+" was removed", "delete node")
		refusal(t, cli, command("start", "node", "worker"), worker+" was removed", "delete node")
		c.Kjoin(t, "delete", "node", "worker")
		harness.Equal(t, "the state after the fix", c.Describe(t).State, cluster.Running)
	})
	t.Run("a delete during an add", func(t *testing.T) {
		a, b := overlap(t, cli, 500*time.Millisecond, command("add", "node", "--wait", "40s"), command("delete", "cluster"))
		harness.Equal(t, "the exit codes", []int{a.Code, b.Code}, []int{1, 0})
		harness.Contains(t, a.Stderr, "is gone")
		harness.AssertGone(t, name)
	})
}

// TestTheEarlyAPIRuleFollowsTheControlPlanes boots a node whose first control plane has been
// deleted. kube-proxy is kept off that node, so that only the early rule leads to the API.
func TestTheEarlyAPIRuleFollowsTheControlPlanes(t *testing.T) {
	t.Parallel()
	c := harness.NewCLI(t).Create(t, "rule", "--control-planes", "2", "--workers", "1")
	nodes := c.Describe(t).Nodes
	c.Kjoin(t, "delete", "node", "control-plane")
	c.OnNode(t, "control-plane2", `kubectl -n kube-system patch daemonset kube-proxy -p '{"spec":{"template":{"spec":{"nodeSelector":{"no":"where"}}}}}'
		kubectl -n kube-system wait --for delete pod -l k8s-app=kube-proxy --timeout 60s`)
	harness.Contains(t, c.OnNode(t, "worker", "grep -rh -e '-A KJOIN-API' /etc/kjoin"), nodes[0].Addresses[0]+":6443")
	harness.Docker(t, "restart", c.Node("worker"))
	time.Sleep(3 * time.Second) // a command that comes too early disturbs the boot
	leadsToAPI := func() error {
		result := c.CLI.Try(t, "exec", "--name", c.Name(), "worker", "--", "bash", "-c", "iptables -w -t nat -S KJOIN-API; timeout 2 bash -c ': </dev/tcp/10.96.0.1/443'")
		if result.Code != 0 || !strings.Contains(result.Stdout, nodes[1].Addresses[0]+":6443") {
			return fmt.Errorf("exit %d: %s%s", result.Code, result.Stdout, result.Stderr)
		}
		return nil
	}
	harness.Eventually(t, time.Minute, leadsToAPI)
	harness.Equal(t, "await-dns's exit code", c.OnNode(t, "worker", "/usr/local/lib/kjoin/await-dns 0.1 1 || echo $?"), "124")
	harness.Check(t, leadsToAPI())
}
