//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kjoin/kjoin/test/internal/harness"
)

// saver is a pod that needs 5 s after SIGTERM, and then DNS and its sidecar, to save. It logs to a file in a folder of its node.
type saver struct {
	cluster   *harness.Cluster
	node, log string
}

// gracefulEnd is what a saver logs from its start until it has ended.
const gracefulEnd = "started hook saved sidecar"

func newSaver(t *testing.T, c *harness.Cluster, node, parent string) saver {
	t.Helper()
	folder := parent + "/" + harness.Name("saver")
	untilTerm := func(last string) string {
		return "trap '" + last + "; exit' TERM; while :; do busybox sleep 0.2; done"
	}
	save := "busybox sleep 5; busybox nslookup kubernetes.default.svc.cluster.local && echo saved >>/data/log"
	c.Launch(t, harness.Pod{Node: node, Shell: "echo started >>/data/log; " + untilTerm(save), Edit: func(pod *corev1.Pod) {
		spec, main := &pod.Spec, &pod.Spec.Containers[0]
		spec.TerminationGracePeriodSeconds = new(int64(20))
		spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: folder}}}}
		main.VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}
		sidecar := *main
		sidecar.Name, sidecar.RestartPolicy = "sidecar", new(corev1.ContainerRestartPolicyAlways)
		sidecar.Command = []string{"sh", "-c", untilTerm("echo sidecar >>/data/log")}
		spec.InitContainers = []corev1.Container{sidecar}
		hook := &corev1.ExecAction{Command: []string{"sh", "-c", "echo hook >>/data/log"}}
		main.Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Exec: hook}}
	}})
	return saver{c, node, folder + "/log"}
}

// check waits until the pod runs again after a stop, and checks what it had logged. It leaves only the new start in the log.
func (s saver) check(t *testing.T, want string) {
	t.Helper()
	log := s.cluster.OnNode(t, s.node, "log="+s.log+`
		for _ in {1..300}; do (($(grep -c started $log) < 2)) || break; sleep 0.2; done
		cat $log; echo started >$log`)
	harness.Equal(t, "the pod's log", strings.Join(strings.Fields(log), " "), want+" started")
}

// dnsIsSpread fails unless CoreDNS is ready on two nodes.
func dnsIsSpread(t *testing.T, c *harness.Cluster) error {
	t.Helper()
	pods, err := c.Client(t).CoreV1().Pods(metav1.NamespaceSystem).List(t.Context(), metav1.ListOptions{LabelSelector: "k8s-app=kube-dns"})
	harness.Check(t, err)
	var nodes []string
	for _, pod := range pods.Items {
		if statuses := pod.Status.ContainerStatuses; pod.DeletionTimestamp == nil && len(statuses) > 0 && statuses[0].Ready {
			nodes = append(nodes, pod.Spec.NodeName)
		}
	}
	if len(nodes) != 2 || nodes[0] == nodes[1] {
		return fmt.Errorf("CoreDNS is ready on %q, not on two nodes", nodes)
	}
	return nil
}

func assertDNSIsSpread(t *testing.T, c *harness.Cluster) {
	t.Helper()
	harness.Check(t, dnsIsSpread(t, c))
}

// checkDNSWithout stops a node, and has a pod on another resolve a name many times with no retry.
func checkDNSWithout(t *testing.T, c *harness.Cluster, stopped, asking string) {
	t.Helper()
	pod := c.Launch(t, harness.Pod{Node: asking, Shell: "trap exit TERM; while :; do busybox sleep 0.2; done"})
	id := strings.TrimPrefix(pod.Status.ContainerStatuses[0].ContainerID, "containerd://")
	c.Kjoin(t, "stop", "node", stopped)
	c.OnNode(t, asking, "for _ in {1..8}; do crictl exec "+id+" busybox timeout 2 busybox nslookup kubernetes.default.svc.cluster.local; done")
	c.Kjoin(t, "start", "node", stopped)
	assertDNSIsSpread(t, c)
}
