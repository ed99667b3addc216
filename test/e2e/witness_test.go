//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/kjoin/kjoin/pkg/cluster"
	"github.com/kjoin/kjoin/test/internal/harness"
)

// witness is a ConfigMap and a file on a volume, which must outlast whatever
// happens to their cluster. Its name is also what both hold.
type witness struct {
	cluster     *harness.Cluster
	name, claim string
}

func newWitness(t *testing.T, c *harness.Cluster, node string) witness {
	t.Helper()
	w := witness{cluster: c, name: harness.Name("witness"), claim: c.Claim(t)}
	_, err := c.Client(t).CoreV1().ConfigMaps("default").Create(t.Context(),
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: w.name}, Data: map[string]string{"value": w.name}}, metav1.CreateOptions{})
	harness.Check(t, err)
	c.Run(t, harness.Pod{Node: node, Claim: w.claim, Script: "write /data/file " + w.name})
	return w
}

// check reads both, the file from a new pod that must resolve a name at its first try.
func (w witness) check(t *testing.T) {
	t.Helper()
	found, err := w.cluster.Client(t).CoreV1().ConfigMaps("default").Get(t.Context(), w.name, metav1.GetOptions{})
	harness.Check(t, err)
	harness.Equal(t, "the ConfigMap", found.Data["value"], w.name)
	output := w.cluster.Run(t, harness.Pod{Claim: w.claim, Script: "read /data/file; resolve kubernetes.default"})
	harness.Equal(t, "the file and the API's address", output, w.name+"\n10.96.0.1")
}

// assertState checks a cluster's row in `get clusters -o wide`.
func assertState(t *testing.T, c *harness.Cluster, want cluster.State) {
	t.Helper()
	table := c.CLI.Run(t, "get", "clusters", "-o", "wide").Stdout
	for line := range strings.Lines(table) {
		if row := strings.Fields(line); slices.Contains(row, c.Name()) && slices.Contains(row, string(want)) {
			return
		}
	}
	t.Errorf("%s is not listed as %s:\n%s", c.Name(), want, table)
}

// heartbeatsAreFresh fails unless each node has said that it is Ready since its container started.
func heartbeatsAreFresh(t *testing.T, c *harness.Cluster) error {
	t.Helper()
	nodes, err := c.Client(t).CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, node := range nodes.Items {
		started, err := time.Parse(time.RFC3339Nano, harness.Docker(t, "inspect", "--format", "{{.State.StartedAt}}", node.Name))
		harness.Check(t, err)
		if ready := readyCondition(&node); ready.Status != corev1.ConditionTrue || ready.LastHeartbeatTime.Time.Before(started.Truncate(time.Second)) {
			return fmt.Errorf("%s started at %s, and its condition is %v", node.Name, started, ready)
		}
	}
	return nil
}

func readyCondition(node *corev1.Node) corev1.NodeCondition {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition
		}
	}
	return corev1.NodeCondition{}
}

// awaitRecovery waits for a cluster to come back with no help from kjoin.
func awaitRecovery(t *testing.T, c *harness.Cluster) {
	t.Helper()
	harness.Eventually(t, harness.Patience, func() error { return heartbeatsAreFresh(t, c) })
	// The Service may list a replica that is gone beside one that is back.
	c.Run(t, harness.Pod{Script: strings.Repeat("retry resolve kubernetes.default; ", 8) + "echo"})
}

func assertNoToken(t *testing.T, c *harness.Cluster) {
	t.Helper()
	secrets, err := c.Client(t).CoreV1().Secrets("kube-system").List(t.Context(), metav1.ListOptions{FieldSelector: "type=" + string(corev1.SecretTypeBootstrapToken)})
	harness.Check(t, err)
	harness.Equal(t, "bootstrap tokens", len(secrets.Items), 0)

	admin, err := c.RESTConfig(t.Context())
	harness.Check(t, err)
	config := rest.AnonymousClientConfig(admin)
	config.BearerToken = "abcdef.0123456789abcdef"
	client, err := kubernetes.NewForConfig(config)
	harness.Check(t, err)
	// The API server remembers a good token for 10 s.
	harness.Eventually(t, 20*time.Second, func() error {
		if _, err := client.Discovery().ServerVersion(); !apierrors.IsUnauthorized(err) {
			return errors.Join(errors.New("the well-known token is not refused"), err)
		}
		return nil
	})
}

type etcdMember struct {
	Name      string
	IsLearner bool
}

// etcdVoters returns the short names of etcd's members, as a control plane knows
// them. A member that does not vote is "learner".
func etcdVoters(t *testing.T, c *harness.Cluster, via string) []string {
	t.Helper()
	reply := harness.AskEtcd[struct{ Members []etcdMember }](t, c, via, "cluster/member/list", "{}")
	var names []string
	for _, member := range reply.Members {
		if member.IsLearner {
			member.Name = "learner"
		}
		names = append(names, strings.TrimPrefix(member.Name, c.Node("")))
	}
	slices.Sort(names)
	return names
}

// refused runs a command that must fail, and checks its reason.
func refused(t *testing.T, c *harness.Cluster, command string, reason ...string) {
	t.Helper()
	harness.Contains(t, c.CLI.Fail(t, 1, append(strings.Fields(command), "--name", c.Name())...).Stderr, reason...)
}
