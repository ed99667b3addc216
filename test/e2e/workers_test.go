//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kjoin/kjoin/pkg/cluster"
	"github.com/kjoin/kjoin/test/internal/harness"
)

// A worker of this cluster fails, once it has joined, while the folder %q holds a file "fail".
const workersConfig = `kind: Cluster
apiVersion: kjoin/v1alpha1
nodes:
- role: control-plane
- role: worker
  labels: {model: first}
  extraMounts: [{hostPath: %q, containerPath: /switches}]
  hooks: {postKubeadm: ["test ! -e /switches/fail"]}
`

func TestWorkersComeAndGo(t *testing.T) {
	inLane(t)
	cli, switches := harness.NewCLI(t), t.TempDir()
	c := cli.Create(t, "workers", "--wait", "0", "--config", cli.WriteFile(t, "cluster.yaml", fmt.Sprintf(workersConfig, switches)))
	harness.Stage(t, "wait 0 returns when the nodes have joined", func(t *testing.T) {
		harness.Equal(t, "the worker's label", c.NodeObject(t, "worker").Labels["model"], "first")
		harness.Eventually(t, harness.Patience, func() error { return dnsIsSpread(t, c) })
		c.Kjoin(t, "create", "cluster", "--if-absent", "--config", filepath.Join(cli.Dir, "cluster.yaml"))
		c.AssertNodes(t, "control-plane", "worker")
	})
	witness := newWitness(t, c, "worker")

	harness.Stage(t, "a failed join is rolled back", func(t *testing.T) {
		before, fail := containerIDs(t, c), filepath.Join(switches, "fail")
		harness.Check(t, os.WriteFile(fail, nil, 0o600))
		refused(t, c, "add node", "postKubeadm hook "+c.Node("worker2"))
		harness.Check(t, os.Remove(fail))
		c.AssertNodes(t, "control-plane", "worker")
		harness.Equal(t, "containers", containerIDs(t, c), before)
		assertNoToken(t, c)
	})
	harness.Stage(t, "labels and taints", func(t *testing.T) {
		c.Kjoin(t, "add", "node", "--count", "2", "--label", "pool=extra", "--label", "node-role.kubernetes.io/extra=", "--taint", "pool=extra:NoSchedule")
		c.AssertNodes(t, fourNodes...)
		for _, name := range []string{"worker2", "worker3"} {
			node := c.NodeObject(t, name)
			_, role := node.Labels["node-role.kubernetes.io/extra"]
			harness.Equal(t, "labels", fmt.Sprintln(node.Labels["model"], node.Labels["pool"], role), "first extra true\n")
			harness.Equal(t, "taints", node.Spec.Taints, []corev1.Taint{{Key: "pool", Value: "extra", Effect: corev1.TaintEffectNoSchedule}})
		}
		c.AssertDNS(t, "worker3")
	})
	harness.Stage(t, "disconnect and reconnect", func(t *testing.T) { checkDisconnect(t, c) })
	harness.Stage(t, "stop and start a node", func(t *testing.T) {
		saver := newSaver(t, c, "worker", "/var")
		harness.Docker(t, "stop", c.Node("worker"))
		c.Kjoin(t, "start", "node", "worker", "--wait", "0")
		saver.check(t, gracefulEnd)

		c.Kjoin(t, "stop", "node", c.Node("worker"), "--force")
		assertState(t, c, cluster.Degraded)
		refused(t, c, "delete node worker", "no controller would make the pod default/probe")
		c.Kjoin(t, "start", "node", c.Node("worker"))
		saver.check(t, "started")
		harness.Check(t, heartbeatsAreFresh(t, c))
		assertState(t, c, cluster.Running)
		witness.check(t)
	})
	harness.Stage(t, "a pod that no controller owns blocks, and a disruption budget", func(t *testing.T) {
		pod := c.Launch(t, harness.Pod{Node: "worker3", Script: "sleep"})
		refused(t, c, "delete node worker3", "no controller would make the pod default/"+pod.Name, "--force")
		budget := protect(t, c, pod)
		refused(t, c, "delete node worker3", budget, "--force")
		harness.Equal(t, "cordoned", c.NodeObject(t, "worker3").Spec.Unschedulable, false)
		c.Kjoin(t, "delete", "node", "worker3", "--force")
		c.AssertNodes(t, "control-plane", "worker", "worker2")
	})
	harness.Stage(t, "two commands at once", func(t *testing.T) {
		results := make([]harness.Result, 2)
		var commands sync.WaitGroup
		for i := range results {
			commands.Go(func() { results[i] = cli.Try(t, "add", "node", "--name", c.Name()) })
		}
		commands.Wait()
		slices.SortFunc(results, func(a, b harness.Result) int { return a.Code - b.Code })
		harness.Equal(t, "exit codes", []int{results[0].Code, results[1].Code}, []int{0, 1})
		harness.Contains(t, results[1].Stderr, "another command")
		c.AssertNodes(t, fourNodes...)
	})
	harness.Stage(t, "a name that is used again works like a new one", func(t *testing.T) {
		node := c.NodeObject(t, "worker3")
		if _, labelled := node.Labels["pool"]; labelled || len(node.Spec.Taints) > 0 || node.Spec.Unschedulable {
			t.Errorf("the node has its predecessor's settings: %v %v", node.Labels, node.Spec)
		}
		server := c.Launch(t, harness.Pod{Node: "worker3", Script: "resolve kubernetes.default; serve 80"})
		harness.Equal(t, "answer", c.Run(t, harness.Pod{Node: "worker", Script: "fetch http://" + server.Status.PodIP}), server.Name)
	})
	harness.Stage(t, "a stopped and a vanished node are deleted", func(t *testing.T) {
		c.Kjoin(t, "stop", "node", "worker2")
		harness.Docker(t, "rm", "--force", c.Node("worker3"))
		c.Kjoin(t, "delete", "node", c.Node("worker2"), c.Node("worker3"))
		c.AssertNodes(t, "control-plane", "worker")
		volumes := harness.Docker(t, "volume", "ls", "--quiet", "--filter", "label=io.kjoin.cluster="+c.Name())
		harness.Equal(t, "volumes", len(strings.Fields(volumes)), 2)
		assertDNSIsSpread(t, c)
		witness.check(t)
	})
	harness.Stage(t, "a local volume blocks", func(t *testing.T) {
		refused(t, c, "delete node worker", "default/"+witness.claim, "--force")
		c.AssertNodes(t, "control-plane", "worker")
		harness.Contains(t, c.Kjoin(t, "delete", "node", "worker", "--force").Stderr, "default/"+witness.claim)
		c.AssertNodes(t, "control-plane")
		c.AssertDNS(t, "")
	})
	harness.Stage(t, "DNS spreads to a second node", func(t *testing.T) {
		c.Kjoin(t, "add", "node")
		assertDNSIsSpread(t, c)
	})
	slowStage(t, "the pods of a paused cluster get their grace period, and keep their files in /tmp", func(t *testing.T) {
		saver := newSaver(t, c, "worker", "/tmp")
		c.Kjoin(t, "pause", "cluster")
		c.Kjoin(t, "stop", "cluster")
		c.Kjoin(t, "start", "cluster")
		saver.check(t, gracefulEnd)
	})
	harness.Stage(t, "a program joins a worker again through package actions", func(t *testing.T) {
		checkRejoin(t, c, "worker")
	})
}

func checkDisconnect(t *testing.T, c *harness.Cluster) {
	server := c.Launch(t, harness.Pod{Node: "worker2", Script: "serve 80"})
	routes := func() string {
		return c.OnNode(t, "worker2", `ip route | sed 's/ dev eth[0-9]*//' | grep -v veth | sort`)
	}
	fetch := "curl -s --noproxy '*' --max-time 1 http://" + server.Status.PodIP + " || echo nothing"
	before, routesBefore := c.Describe(t), routes()

	c.Kjoin(t, "disconnect", "node", c.Node("worker2"))
	assertState(t, c, cluster.Degraded)
	harness.Equal(t, "the answer to another node", c.OnNode(t, "worker", fetch), "nothing")
	harness.Equal(t, "the answer to its own node", c.OnNode(t, "worker2", fetch), server.Name)

	c.Kjoin(t, "reconnect", "node", c.Node("worker2"))
	harness.Equal(t, "the cluster", c.Describe(t), before)
	harness.Equal(t, "routes", routes(), routesBefore)
	harness.Equal(t, "the answer to another node", c.OnNode(t, "worker", fetch), server.Name)
	c.AssertDNS(t, "worker2")
}

// protect gives a pod a disruption budget that allows no eviction, and returns its name.
func protect(t *testing.T, c *harness.Cluster, pod *corev1.Pod) string {
	t.Helper()
	budget, err := c.Client(t).PolicyV1().PodDisruptionBudgets(pod.Namespace).Create(t.Context(), &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: harness.Name("budget")},
		Spec:       policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt32(1)), Selector: &metav1.LabelSelector{MatchLabels: pod.Labels}},
	}, metav1.CreateOptions{})
	harness.Check(t, err)
	return budget.Name
}
