//go:build e2e

package engines

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kjoin/kjoin/pkg/cluster"
	"github.com/kjoin/kjoin/test/internal/harness"
)

// moveEtcdLeader moves etcd's leadership to a control plane. The loss of the leader stops all writes until an election.
func moveEtcdLeader(t *testing.T, c *harness.Cluster, node string) {
	t.Helper()
	type status struct {
		Header struct {
			MemberID string `json:"member_id"`
		}
		Leader string
	}
	id := harness.AskEtcd[status](t, c, node, "maintenance/status", "{}").Header.MemberID
	// Each member but the present leader refuses this request.
	for _, member := range sixNodes[:3] {
		harness.AskEtcd[struct{}](t, c, member, "maintenance/transfer-leadership", `{"targetID": "`+id+`"}`)
	}
	harness.Equal(t, "etcd's leader", harness.AskEtcd[status](t, c, node, "maintenance/status", "{}").Leader, id)
}

// allReady goes by the nodes' leases, since a Node stays Ready for a while after it has gone.
func allReady(t *testing.T, c *harness.Cluster) error {
	if state := c.Describe(t).State; state != cluster.Running {
		return fmt.Errorf("the cluster is %s", state)
	}
	leases, err := c.Client(t).CoordinationV1().Leases(corev1.NamespaceNodeLease).List(t.Context(), metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, lease := range leases.Items {
		if time.Since(lease.Spec.RenewTime.Time) > 11*time.Second || !harness.IsReady(*c.NodeObject(t, strings.TrimPrefix(lease.Name, c.Node("")))) {
			return fmt.Errorf("%s is not Ready", lease.Name)
		}
	}
	return nil
}

func swarm(t *testing.T, args ...string) {
	t.Helper()
	run(t, filepath.Join(harness.Root(), "hack", "ci", "swarm"), args...)
}

func run(t *testing.T, program string, args ...string) {
	t.Helper()
	if output, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s %s: %v\n%s", program, args, err, output)
	}
}

// bytesSent returns how many have left this machine.
func bytesSent(t *testing.T) int {
	t.Helper()
	table, err := os.ReadFile("/proc/net/dev")
	harness.Check(t, err)
	_, counters, _ := strings.Cut(string(table), " eth0:")
	sent, err := strconv.Atoi(strings.Fields(counters)[8])
	harness.Check(t, err)
	return sent
}

func assertGone(t *testing.T, name string) {
	t.Helper()
	harness.AssertGoneFromSwarm(t, name, strings.Split(all, ",")...)
}
