//go:build e2e

// Package engines tests one cluster on three engines. hack/engines/run starts those, and runs
// it on the machine of the first. Its own engine is none of them, as a laptop's would not be.
// The contexts one, two and three reach them over SSH, and those that end in -tcp over TCP.
package engines

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kjoin/kjoin/pkg/cluster"
	"github.com/kjoin/kjoin/test/internal/harness"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }

const all = "one,two,three"

var sixNodes = []string{"control-plane", "control-plane2", "control-plane3", "worker", "worker2", "worker3"}

func TestThreeEngines(t *testing.T) {
	cli := harness.NewCLI(t)
	c := cli.Create(t, "spread", "--config", cli.InClear(t), "--engines", all,
		"--control-planes", "3", "--workers", "3")
	c.AssertNodes(t, sixNodes...)
	// on names each engine's nodes by role.
	on := map[string]string{}
	for _, n := range c.Describe(t).Nodes {
		short := strings.TrimPrefix(n.Name, c.Node(""))
		on[n.Engine+" "+string(n.Role)] = short
		harness.Equal(t, "the zone of "+short, c.NodeObject(t, short).Labels[corev1.LabelTopologyZone], n.Engine)
		harness.Equal(t, "the container on "+n.Engine, harness.Docker(t, "--context", n.Engine, "inspect", "--format", "{{.State.Status}}", n.Name), "running")
	}
	restarter := harness.Docker(t, "--context", "two", "exec", c.Node("restarter-two"),
		"grep", "-E", "CapBnd|NoNewPrivs", "/proc/1/status")
	harness.Equal(t, "the restarter's rights",
		strings.Fields(restarter), []string{"CapBnd:", "0000000000000000", "NoNewPrivs:", "1"})
	harness.Equal(t, "the pairs of an engine and a role", len(on), 6)

	server, client := c.Listen(t, on["three worker"]), c.Listen(t, on["two worker"])
	c.Expose(t, "web", server, corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer})
	ask, direct := c.AskFromPod(t, client), server.Status.PodIP+":8080"
	reached := func() error {
		return errors.Join(ask.Reaches("tcp", direct, server), ask.Reaches("udp", "web.default.svc.cluster.local.:80", server))
	}
	harness.Stage(t, "traffic crosses engines", func(t *testing.T) {
		balanced := c.AwaitIngress(t, "web")[0] + ":80"
		harness.Soon(t, "a pod and a Service", reached, func() error { return ask.Reaches("tcp", balanced, server) })
		large := "fetch http://" + direct + "/" + strings.Repeat("x", 20_000)
		harness.Contains(t, c.Run(t, harness.Pod{Node: on["one worker"], Script: large}), server.Name)
	})
	harness.Stage(t, "a policy", func(t *testing.T) {
		policies := c.Client(t).NetworkingV1().NetworkPolicies(metav1.NamespaceDefault)
		_, err := policies.Create(t.Context(), &networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Name: "deny"}}, metav1.CreateOptions{})
		harness.Check(t, err)
		harness.Soon(t, "dropped", func() error { return ask.IsDropped("tcp", direct) })
		harness.Check(t, policies.Delete(t.Context(), "deny", metav1.DeleteOptions{}))
		harness.Soon(t, "allowed", reached)
	})
	published := strings.TrimSpace(c.Kjoin(t, "add", "port", "80", "--service", "web").Stdout)
	fromHost := func() error { return harness.Asker(harness.AskFromHost).Reaches("tcp", published, server) }
	harness.Soon(t, "a published port", fromHost)

	harness.Stage(t, "an image crosses to each engine once", func(t *testing.T) {
		const size = 100 << 20
		image, before := harness.RandomImage(t, size), bytesSent(t)
		c.Kjoin(t, "load", "docker-image", image)
		harness.Equal(t, "added", c.Kjoin(t, "add", "node", "--engine", "three").Stdout, c.Node("worker4")+"\n")
		harness.Equal(t, "copies that have left this machine", (bytesSent(t)-before)/size, 2)
		for _, n := range append(sixNodes, "worker4") {
			c.OnNode(t, n, "crictl inspecti "+image+"; [[ -z $(ls /usr/share/kjoin/relay) ]]")
		}
		harness.Equal(t, "the zone", c.NodeObject(t, "worker4").Labels[corev1.LabelTopologyZone], "three")
		c.AssertDNS(t, "worker4")
		c.Kjoin(t, "delete", "node", "worker4")
	})
	harness.Stage(t, "a node that was stopped stays so", func(t *testing.T) {
		harness.Docker(t, "--context", "two", "kill", c.Node(on["two worker"]))
		// A restarter looks every 5 s.
		time.Sleep(7 * time.Second)
		harness.Equal(t, "the state", c.Describe(t).State, cluster.Degraded)
		c.Kjoin(t, "start", "node", on["two worker"])
	})
	harness.Stage(t, "logs, and what is refused", func(t *testing.T) {
		dir := t.TempDir()
		c.Kjoin(t, "export", "logs", dir)
		for _, n := range sixNodes {
			console, err := os.ReadFile(filepath.Join(dir, c.Node(n), "serial.log"))
			harness.Check(t, err)
			harness.Contains(t, string(console), "kjoin: node is up")
		}
		harness.Contains(t, c.CLI.Fail(t, 1, "create", "snapshot", "none", "--name", c.Name()).Stderr, "runs on several engines")
	})
	recovers := func(t *testing.T) {
		t.Helper()
		harness.Eventually(t, 3*time.Minute, func() error { return allReady(t, c) })
		harness.Soon(t, "the published port", fromHost)
		// After a restart, the pod may start before its node's kube-proxy.
		harness.Equal(t, "the API's address", c.Run(t, harness.Pod{Node: on["two worker"], Script: "retry resolve kubernetes.default"}), "10.96.0.1")
	}
	harness.Stage(t, "an engine's link is cut", func(t *testing.T) {
		moveEtcdLeader(t, c, on["two control-plane"])
		c.AssertWritesResume(t, func() { swarm(t, "cut", "two") })
		began := time.Now()
		listed := c.Kjoin(t, "get", "nodes")
		t.Logf("get nodes took %.1fs", time.Since(began).Seconds())
		harness.Equal(t, "the nodes listed", len(strings.Fields(listed.Stdout)), 6)
		harness.Contains(t, listed.Stderr, "the engine two, with "+c.Node(on["two control-plane"])+", "+c.Node(on["two worker"])+", is out of reach")
		harness.Equal(t, "the state", c.Describe(t).State, cluster.Degraded)
		harness.Contains(t, c.CLI.Fail(t, 1, "delete", "node", on["two worker"], "--name", c.Name()).Stderr, "out of reach")
		harness.Contains(t, c.CLI.Fail(t, 1, "pause", "cluster", "--name", c.Name()).Stderr, "out of reach")
		harness.Contains(t, c.Run(t, harness.Pod{Node: on["one worker"], Script: "retry fetch http://" + direct}), server.Name)
		swarm(t, "mend", "two")
		recovers(t)
	})
	harness.Stage(t, "that engine restarts", func(t *testing.T) {
		swarm(t, "restart", "two")
		recovers(t)
	})
	harness.Stage(t, "the first engine is down", func(t *testing.T) {
		swarm(t, "stop", "one")
		harness.Contains(t, c.Kjoin(t, "get", "nodes").Stderr, "the engine one, with "+c.Node("control-plane")+", "+c.Node(on["one worker"])+", is out of reach")
		for _, command := range []string{"stop cluster", "get kubeconfig", "get ports"} {
			harness.Contains(t, c.CLI.Fail(t, 1, append(strings.Fields(command), "--name", c.Name())...).Stderr, "the cluster's first engine has", "the engine one is out of reach")
		}
		harness.Equal(t, "a write", c.OnNode(t, on["three control-plane"], "kubectl create configmap without-one"), "configmap/without-one created")
	})
	harness.Stage(t, "nodes that Docker could not attach come back", func(t *testing.T) {
		// Without a manager, no node of this engine gets on the overlay.
		swarm(t, "restart", "two")
		harness.Equal(t, "the worker", harness.Docker(t, "--context", "two", "inspect", "--format", "{{.State.Status}}", c.Node(on["two worker"])), "exited")
		// By now a restarter that did not wait for a manager would be blocking requests about the nodes.
		time.Sleep(7 * time.Second)
		c.Kjoin(t, "get", "nodes")
		harness.Equal(t, "the restarter's log", harness.Docker(t, "--context", "two", "logs", "--since", "7s", c.Node("restarter-two")), "")
		swarm(t, "restart", "one")
		recovers(t)
		harness.Contains(t, harness.Docker(t, "--context", "two", "logs", c.Node("restarter-two")), "starting "+c.Node(on["two worker"])+" again")
	})
	harness.Stage(t, "stop, prune the overlay, and start", func(t *testing.T) {
		c.Kjoin(t, "stop", "cluster")
		harness.Equal(t, "the state", c.Describe(t).State, cluster.Stopped)
		harness.Equal(t, "what runs on two", harness.Docker(t, "--context", "two", "ps", "--quiet"), "")
		harness.Soon(t, "pruned", func() error {
			if pruned := harness.Docker(t, "--context", "one", "network", "prune", "--force"); !strings.Contains(pruned, c.Name()) {
				return errors.New("the overlay is still in use")
			}
			return nil
		})
		harness.Contains(t, c.Kjoin(t, "start", "cluster").Stderr, "was made again")
		harness.Equal(t, "the MTU", c.OnNode(t, "worker", "cat /sys/class/net/eth0/mtu"), "1450")
		recovers(t)
	})
	harness.Stage(t, "delete finishes when it is run again", func(t *testing.T) {
		swarm(t, "cut", "three")
		harness.Contains(t, c.CLI.Fail(t, 1, "delete", "cluster", "--name", c.Name()).Stderr, "the engine three", "are left")
		harness.Equal(t, "what runs on two", harness.Docker(t, "--context", "two", "ps", "--all", "--quiet", "--filter", "name="+c.Name()), "")
		swarm(t, "mend", "three")
		c.Kjoin(t, "delete", "cluster")
		assertGone(t, c.Name())
	})
}
