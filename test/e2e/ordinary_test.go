//go:build e2e

package e2e

import (
	"crypto/rsa"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/keyutil"

	"github.com/kjoin/kjoin/test/internal/harness"
)

const ordinaryConfig = `kind: Cluster
apiVersion: kjoin/v1alpha1
nodes:
- role: control-plane
  labels: {ingress-ready: "true", node-role.kubernetes.io/edge: ""}
- role: worker
  labels: {tier: backend, node-role.kubernetes.io/worker: ""}
  taints: [{key: tier, value: backend, effect: PreferNoSchedule}]
`

// TestOrdinary does to a cluster what scripts and clients do to kind's and kubeadm's.
func TestOrdinary(t *testing.T) {
	inLane(t)
	kind, network := harness.NewCLI(t).LinkedAsKind(t), harness.Name("ordinary")
	t.Cleanup(func() { harness.TryDocker("network", "rm", network) })
	kind.Env = []string{"KIND_EXPERIMENTAL_DOCKER_NETWORK=" + network}
	c := kind.Create(t, "ordinary", "--config", kind.WriteFile(t, "cluster.yaml", ordinaryConfig))

	harness.Stage(t, "keys are RSA", func(t *testing.T) {
		assertRSAKey(t, c.Kjoin(t, "get", "kubeconfig").Stdout)
		assertRSAKey(t, c.OnNode(t, "control-plane",
			"kubeadm kubeconfig user --client-name user --config /kind/kubeadm.conf 2>/dev/null"))
		assertRSAKeysIn(t, c, "control-plane")
		assertRSAKey(t, c.OnNode(t, "control-plane", "cat /etc/kubernetes/super-admin.conf"))
		assertRSAKey(t,
			c.OnNode(t, "control-plane", "kubeadm certs renew admin.conf >&2; cat /etc/kubernetes/admin.conf"))
	})
	harness.Stage(t, "kind's files", func(t *testing.T) {
		for _, node := range []string{"control-plane", "worker"} {
			harness.Contains(t, c.OnNode(t, node, "cat /kind/kubeadm.conf"),
				"podSubnet: 10.244.0.0/16", "kind: InitConfiguration", "kind: JoinConfiguration", "kind: KubeletConfiguration")
			harness.Equal(t, "the version", c.OnNode(t, node, "cat /kind/version"),
				c.NodeObject(t, node).Status.NodeInfo.KubeletVersion)
		}
	})
	harness.Stage(t, "the internal kubeconfig, with an address for the name", func(t *testing.T) {
		address := c.NodeObject(t, "control-plane").Status.Addresses[0].Address
		internal := c.Kjoin(t, "get", "kubeconfig", "--internal").Stdout
		assertServes(t, c, strings.ReplaceAll(internal, c.Node("control-plane"), address), address)
	})
	harness.Stage(t, "kubeadm plans an upgrade", func(t *testing.T) {
		// Its checks include a Job that runs the pause image with an argument.
		harness.Contains(t, c.OnNode(t, "control-plane", "kubeadm upgrade plan $(</kind/version) 2>&1"),
			"Running cluster health checks")
	})
	harness.Stage(t, "sed finds the tables of containerd's config", func(t *testing.T) {
		harness.Contains(t, c.OnNode(t, "worker", "cat /etc/containerd/config.toml"),
			`[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options]`)
	})
	harness.Stage(t, "the Corefile", func(t *testing.T) { checkCorefileEdits(t, c) })
	// The next stage restarts the worker, which brings back kube-proxy's rules too.
	harness.Stage(t, "names resolve again after a flush", func(t *testing.T) {
		c.OnNode(t, "worker", "iptables -t nat -F; systemctl start kjoin-mend; getent hosts "+c.Name()+"-api")
	})
	harness.Stage(t, "deleted Nodes come back as they were", func(t *testing.T) {
		checkDeletedNode(t, c, "control-plane", func() { c.OnNode(t, "control-plane", "systemctl restart kubelet") })
		checkDeletedNode(t, c, "worker", func() { harness.Docker(t, "restart", c.Node("worker")) })
	})
	harness.Stage(t, "a second control plane", func(t *testing.T) {
		c.Kjoin(t, "add", "node", "--role", "control-plane")
		assertServes(t, c, c.Kjoin(t, "get", "kubeconfig", "--internal").Stdout, c.Node("external-load-balancer"))
		assertRSAKeysIn(t, c, "control-plane2")
		harness.Contains(t, c.OnNode(t, "control-plane2", "cat /kind/kubeadm.conf"), "kind: ClusterConfiguration",
			"kind: JoinConfiguration")
	})
}

func assertRSAKey(t *testing.T, kubeconfig string) {
	t.Helper()
	config, err := clientcmd.Load([]byte(kubeconfig))
	harness.Check(t, err)
	key, err := keyutil.ParsePrivateKeyPEM(config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo].ClientKeyData)
	harness.Check(t, err)
	if _, ok := key.(*rsa.PrivateKey); !ok {
		t.Errorf("the kubeconfig's key is a %T", key)
	}
}

// assertRSAKeysIn checks the keys that users copy from a control plane.
func assertRSAKeysIn(t *testing.T, c *harness.Cluster, node string) {
	t.Helper()
	const keys = "{ca,sa,etcd/healthcheck-client}.key"
	kinds := c.OnNode(t, node, "head -qn 1 /etc/kubernetes/pki/"+keys+" | uniq -c | xargs")
	harness.Equal(t, "the keys of "+node, kinds, "3 -----BEGIN RSA PRIVATE KEY-----")
	assertRSAKey(t, c.OnNode(t, node, "cat /etc/kubernetes/admin.conf"))
}

// assertServes checks that a kubeconfig names a host, and works in another container.
func assertServes(t *testing.T, c *harness.Cluster, kubeconfig, host string) {
	t.Helper()
	harness.Contains(t, kubeconfig, "server: https://"+host+":6443\n")
	script := "cat >/tmp/kubeconfig <<'END'\n" + kubeconfig +
		"\nEND\nkubectl --kubeconfig /tmp/kubeconfig get --raw /livez/ping"
	harness.Equal(t, "the API's answer", c.OnNode(t, "worker", script), "ok")
}

func checkCorefileEdits(t *testing.T, c *harness.Cluster) {
	// change filters the Corefile into a new ConfigMap, and replaces CoreDNS's pods so that they read it at once.
	change := func(filter string) {
		c.OnNode(t, "control-plane", `kubectl() { command kubectl -n kube-system "$@"; }
			kubectl get configmap coredns -o jsonpath={.data.Corefile} | `+filter+` >/tmp/Corefile
			kubectl create configmap coredns --from-file /tmp/Corefile --dry-run=client -o yaml | kubectl replace -f -
			kubectl delete pods -l k8s-app=kube-dns --grace-period 1`)
	}
	resolve := func(names ...string) []string {
		return strings.Fields(c.Run(t,
			harness.Pod{Script: "retry resolve " + strings.Join(names, ".; retry resolve ") + "."}))
	}
	const host = "host.docker.internal"
	// This adds a name to the hosts block, or else makes one.
	const addHost = `{ text=$(cat); if [[ $text == *'hosts {'* ]]; then sed '/hosts {/a LINE'
		else sed '/^ *ready$/a hosts {\nLINE\nfallthrough\n}'; fi <<<"$text"; }`
	add := func(line string) string { return strings.ReplaceAll(addHost, "LINE", line) }

	change(add("192.0.2.1 one.test") + " | " + add("192.0.2.2 two.test") +
		` | sed '/^ *ready$/a rewrite name three.test one.test'`)
	c.OnNode(t, "control-plane", "kubectl create service externalname db --external-name "+host)
	gateway := strings.Fields(c.OnNode(t, "worker", "getent ahostsv4 "+host))[0]
	harness.Equal(t, "the addresses",
		resolve("one.test", "two.test", "three.test", host, "db.default.svc.cluster.local"),
		[]string{"192.0.2.1", "192.0.2.2", "192.0.2.1", gateway, gateway})

	// The user's own address for the host wins, and a zone of kjoin's name is no clash.
	change(add("192.0.2.3 "+host) +
		` | cat - <(printf '\ndocker.internal:53 {\nhosts {\n192.0.2.4 other.docker.internal\n}\n}\n')`)
	harness.Equal(t, "the addresses", resolve(host, "other.docker.internal"), []string{"192.0.2.3", "192.0.2.4"})
}

// checkDeletedNode deletes a Node, has its kubelet start again, and waits until the new Node is like the old.
func checkDeletedNode(t *testing.T, c *harness.Cluster, node string, restart func()) {
	t.Helper()
	type settings struct {
		Labels, Annotations map[string]string
		Spec                corev1.NodeSpec
	}
	of := func(node *corev1.Node) settings { return settings{node.Labels, node.Annotations, node.Spec} }
	nodes, before := c.Client(t).CoreV1().Nodes(), c.NodeObject(t, node)
	harness.Check(t, nodes.Delete(t.Context(), before.Name, metav1.DeleteOptions{}))
	restart()
	harness.Eventually(t, harness.Patience, func() error {
		after, err := nodes.Get(t.Context(), before.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if diff := cmp.Diff(of(before), of(after)); diff != "" {
			return fmt.Errorf("the Node %s (-before +after):\n%s", node, diff)
		}
		return nil
	})
}
