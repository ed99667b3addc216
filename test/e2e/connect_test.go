//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kjoin/kjoin/test/internal/harness"
)

// connected is a cluster with a pod behind a LoadBalancer Service.
type connected struct {
	*harness.Cluster
	pod     *corev1.Pod
	service *corev1.Service
}

func serveIn(t *testing.T, c *harness.Cluster, node string) *connected {
	pod := c.Listen(t, node)
	return &connected{c, pod, c.Expose(t, pod.Name, pod, corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer})}
}

// current returns the pod with the address that it has now.
func (c *connected) current(t *testing.T) *corev1.Pod {
	pod, err := c.Client(t).CoreV1().Pods(c.pod.Namespace).Get(t.Context(), c.pod.Name, metav1.GetOptions{})
	harness.Check(t, err)
	return pod
}

// ask has the cluster's pod connect to an address, and returns the answer or what went wrong.
func (c *connected) ask(t *testing.T, network, host, port string) string {
	url := fmt.Sprintf("http://%s:8080/ask?network=%s&address=%s:%s", c.current(t).Status.PodIP, network, host, port)
	return c.OnNode(t, c.pod.Spec.NodeName, "curl -sS -m 10 '"+url+"' 2>&1 || true")
}

// assertReach checks both directions.
func assertReach(t *testing.T, a, b *connected) {
	t.Helper()
	for _, way := range [][2]*connected{{a, b}, {b, a}} {
		from, to := way[0], way[1]
		harness.Soon(t, from.Name()+" reaches "+to.Name(), func() error {
			want := to.pod.Name + " " + from.current(t).Status.PodIP
			for _, network := range []string{"tcp", "udp"} {
				if got := from.ask(t, network, to.current(t).Status.PodIP, "8080"); !strings.HasPrefix(got, want) {
					return fmt.Errorf("the pod answers %q over %s, want %q", got, network, want)
				}
			}
			for _, address := range append(to.AwaitIngress(t, to.service.Name), to.service.Spec.ClusterIP) {
				if got := from.ask(t, "tcp", address, "80"); !strings.HasPrefix(got, to.pod.Name) {
					return fmt.Errorf("%s answers %q", address, got)
				}
			}
			return nil
		})
	}
}

func assertApart(t *testing.T, from, to *connected) {
	t.Helper()
	harness.Contains(t, from.ask(t, "tcp", to.current(t).Status.PodIP, "8080"), "error: ")
}

func TestConnectedClusters(t *testing.T) {
	inLongLane(t)
	cli := harness.NewCLI(t)
	east := serveIn(t, cli.Create(t, "east"), "control-plane")
	started := east.OnNode(t, "control-plane", "pgrep -l '^(kube|etcd)'")
	west := serveIn(t, cli.Create(t, "west", "--workers", "1", "--connect", east.Name()), "worker")
	listed := applyNodes("") + "connect: [" + east.Name() + "]\n"

	harness.Stage(t, "pods reach pods and Services", func(t *testing.T) {
		assertReach(t, west, east)
		harness.Equal(t, "east's processes", east.OnNode(t, "control-plane", "pgrep -l '^(kube|etcd)'"), started)
		harness.Contains(t, east.Kjoin(t, "status").Stdout, "connected to", west.Name())
	})
	harness.Stage(t, "the internal kubeconfig works from the other cluster", func(t *testing.T) {
		kubeconfig := east.Kjoin(t, "get", "kubeconfig", "--internal").Stdout
		harness.Contains(t, west.OnNode(t, "worker", "kubectl --kubeconfig <(cat <<'END'\n"+kubeconfig+"END\n) get nodes"), east.Node("control-plane"))
		west.Run(t, harness.Pod{Script: "resolve " + east.Name() + "-api."})
	})
	harness.Stage(t, "a policy applies", func(t *testing.T) {
		policy := `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: only}, spec: {podSelector: {}, ingress: [{from: [{ipBlock: {cidr: %s/32}}]}]}}`
		ask := func(want string) func() error {
			return func() error {
				if got := west.ask(t, "tcp", east.pod.Status.PodIP, "8080"); !strings.Contains(got, want) {
					return errors.New(got)
				}
				return nil
			}
		}
		east.Apply(t, "---\n"+fmt.Sprintf(policy, "192.0.2.1"))
		harness.Soon(t, "the policy drops west's pod", ask("timeout"))
		east.Apply(t, "---\n"+fmt.Sprintf(policy, west.pod.Status.PodIP))
		harness.Soon(t, "the policy admits it", ask(east.pod.Name))
		east.OnNode(t, "control-plane", "kubectl delete networkpolicy only")
	})
	harness.Stage(t, "an apply disconnects and connects", func(t *testing.T) {
		harness.Contains(t, west.ApplyConfig(t, 0, listed).Stderr, "Nothing has changed")
		harness.Contains(t, west.ApplyConfig(t, 0, applyNodes("")).Stderr, "disconnect from the cluster "+east.Name())
		assertApart(t, west, east)
		assertApart(t, east, west)
		west.ApplyConfig(t, 0, listed)
		assertReach(t, west, east)
	})
	harness.Stage(t, "ranges that overlap are refused", func(t *testing.T) {
		file := cli.ConfigFile(t, "networking: {podSubnet: 10.244.0.0/16}")
		refusal := cli.Fail(t, 1, "create", "cluster", "--name", cli.Reserve(t, "overlap"), "--config", file, "--connect", west.Name())
		harness.Contains(t, refusal.Stderr, "pod range 10.244.0.0/16", east.Name())
	})
	slowStage(t, "it lasts through a restart, a restore and a new node", func(t *testing.T) {
		east.Kjoin(t, "stop", "cluster")
		east.Kjoin(t, "start", "cluster")
		west.Kjoin(t, "restore", "snapshot", west.Snapshot(t))
		assertReach(t, west, east)
		west.Kjoin(t, "add", "node")
		assertReach(t, serveIn(t, west.Cluster, "worker2"), east)
	})
	slowStage(t, "a third cluster reaches only those that it names", func(t *testing.T) {
		north := serveIn(t, cli.Create(t, "north", "--connect", east.Name()), "control-plane")
		assertReach(t, north, east)
		assertApart(t, north, west)
		north.ApplyConfig(t, 0, fmt.Sprintf("connect: [%s, %s]", east.Name(), west.Name()))
		assertReach(t, north, west)
	})
	harness.Stage(t, "a deleted cluster leaves nothing in the other", func(t *testing.T) {
		west.Kjoin(t, "delete", "cluster")
		const traces = "{ ip route; iptables -t nat -S; cat /etc/kjoin/{routes,rules.v4,cluster.json}; } | grep -cE 'kjoin-peer|west|10\\.1[2-9][0-9]\\.' || true"
		harness.Equal(t, "the traces in east's node", east.OnNode(t, "control-plane", traces), "0")
		harness.Equal(t, "east's router", harness.Docker(t, "ps", "--all", "--quiet", "--filter", "name="+east.Node("router")), "")
		east.AssertDNS(t, "control-plane")
	})
}
