//go:build e2e

package slow

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kjoin/kjoin/test/internal/harness"
)

const idleClaim = `apiVersion: v1
kind: PersistentVolume
metadata: {name: idle}
spec: {capacity: {storage: 1Mi}, accessModes: [ReadWriteOnce], storageClassName: manual, hostPath: {path: /mnt/idle}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: idle}
spec: {resources: {requests: {storage: 1Mi}}, accessModes: [ReadWriteOnce], storageClassName: manual}
`

const workerMountsTmp = `kind: Cluster
apiVersion: kjoin/v1alpha1
nodes:
- {role: control-plane}
- {role: worker, extraMounts: [{hostPath: %q, containerPath: /tmp}]}
`

func bindIdleClaim(t *testing.T, c *harness.Cluster) {
	t.Helper()
	c.OnNode(t, "control-plane", "kubectl apply -f - <<<'"+idleClaim+"'; kubectl wait pvc/idle --for jsonpath={.status.phase}=Bound")
}

func TestStopsAndDeletesLoseNoWork(t *testing.T) {
	cli := harness.NewCLI(t)
	c := cli.Create(t, "work", "--config", cli.WriteFile(t, "cluster.yaml", fmt.Sprintf(workerMountsTmp, t.TempDir())))
	pod := c.Launch(t, harness.Pod{Node: "worker", Shell: "trap 'sleep 3; exit 0' TERM; sleep 3600 & wait", Edit: func(pod *corev1.Pod) {
		pod.Spec.RestartPolicy, pod.Spec.TerminationGracePeriodSeconds = corev1.RestartPolicyOnFailure, new(int64(20))
	}})
	const kubeletState = `ps -o state= -p "$(pgrep -ox kubelet)"`
	awaitRerun := func(t *testing.T, since time.Time) {
		harness.Eventually(t, time.Minute, func() error {
			now, err := c.Client(t).CoreV1().Pods(pod.Namespace).Get(t.Context(), pod.Name, metav1.GetOptions{})
			harness.Check(t, err)
			if running := now.Status.ContainerStatuses[0].State.Running; running == nil || running.StartedAt.Time.Before(since) {
				return fmt.Errorf("the pod does not run again: %s, %v", now.Status.Phase, now.Status.ContainerStatuses[0].State)
			}
			return nil
		})
	}

	harness.Stage(t, "a killed stop", func(t *testing.T) {
		began, command := time.Now(), c.CLI.Command(t.Context(), "stop", "cluster", "--name", c.Name())
		harness.Check(t, command.Start())
		c.OnNode(t, "worker", "timeout 20 bash -c 'until [[ $("+kubeletState+") == T ]]; do sleep 0.05; done'")
		harness.Check(t, command.Process.Kill())
		_ = command.Wait() // it was killed
		c.Kjoin(t, "start", "cluster")
		harness.Equal(t, "the kubelet is frozen", c.OnNode(t, "worker", kubeletState) == "T", false)
		awaitRerun(t, began)
	})
	harness.Stage(t, "a pod that exits with 0 on its stop signal has not finished", func(t *testing.T) {
		began := time.Now()
		c.Kjoin(t, "stop", "cluster")
		c.Kjoin(t, "start", "cluster")
		awaitRerun(t, began)
	})
	harness.Stage(t, "one node's mount on /tmp costs no other node its files", func(t *testing.T) {
		c.OnNode(t, "control-plane", "echo kept >/tmp/file")
		c.Kjoin(t, "stop", "cluster")
		c.Kjoin(t, "start", "cluster")
		harness.Equal(t, "the file", c.OnNode(t, "control-plane", "cat /tmp/file"), "kept")
	})
	harness.Stage(t, "a claim that no pod uses", func(t *testing.T) {
		bindIdleClaim(t, c)
		c.OnNode(t, "worker", "mkdir /mnt/idle; echo kept >/mnt/idle/file")
		harness.Contains(t, c.CLI.Fail(t, 1, "delete", "node", "worker", "--name", c.Name()).Stderr, "the claim default/idle")
	})
}
