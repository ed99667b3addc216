//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kjoin/kjoin/test/internal/harness"
)

// encryption has the resources to encrypt at rest, and the key's name.
const encryption = `---
{apiVersion: apiserver.config.k8s.io/v1, kind: EncryptionConfiguration, resources: [{resources: [%s],
  providers: [{secretbox: {keys: [{name: %s, secret: MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=}]}}]}]}`

func resetFile(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", "reset", name))
	harness.Check(t, err)
	return string(text)
}

// KJOIN_TEST_ENCRYPTED='"*.*"' encrypts every resource.
func TestReset(t *testing.T) {
	inLane(t)
	cli, encrypted := harness.NewCLI(t), cmp.Or(os.Getenv("KJOIN_TEST_ENCRYPTED"), "secrets, pods")
	cli.WriteFile(t, "encryption.yaml", fmt.Sprintf(encryption, encrypted, "first"))
	config := cli.WriteFile(t, "cluster.yaml", resetFile(t, "encrypted.yaml"))
	c := cli.Create(t, "reset", harness.ByDistribution([]string{"--config", config}, []string{"--workers", "1"})...)

	harness.Stage(t, "the first checkpoint is the new cluster", func(t *testing.T) { checkFirstCheckpoint(t, c) })
	c.OnNode(t, "worker", "mkdir /mnt/old; touch /mnt/old/file")
	installStack(t, c)
	c.Kjoin(t, "create", "checkpoint")
	contents := c.Contents(t)
	slowStage(t, "pods that have just started stay stopped", func(t *testing.T) { checkYoungPods(t, c) })
	harness.Stage(t, "what is encrypted at rest stays so", func(t *testing.T) {
		if harness.ByDistribution(true, false) {
			c.OnNode(t, "control-plane", "! grep -ra not-in-the-clear /var/lib/etcd")
		}
	})
	harness.Stage(t, "a volume has its data back", func(t *testing.T) { checkVolumeReset(t, c) })
	slowStage(t, "a pod in a crash loop is replaced", func(t *testing.T) { checkCrashLoopReset(t, c) })
	harness.Stage(t, "a new volume takes only a new folder with it", func(t *testing.T) { checkStaticVolumes(t, c) })
	harness.Stage(t, "random changes", func(t *testing.T) { checkRandomChanges(t, c, contents) })
	harness.Stage(t, "a killed reset finishes when it is run again", func(t *testing.T) { checkKilledReset(t, c, contents) })
	harness.Stage(t, "a refusal changes nothing", func(t *testing.T) { checkResetRefusals(t, c, contents) })
	slowStage(t, "after a stop and a start", func(t *testing.T) {
		c.OnNode(t, "control-plane", "kubectl -n stack delete service/web secret/password")
		c.Kjoin(t, "stop", "cluster")
		refused(t, c, "reset cluster", "stopped", c.Node("worker"), "start cluster")
		c.Kjoin(t, "start", "cluster")
		resetToStack(t, c)
		c.AssertContents(t, contents)
	})
	slowStage(t, "a clone keeps the checkpoint", func(t *testing.T) {
		c.OnNode(t, "worker", "echo changed >"+dbFolder+"/rows")
		clone := cli.Create(t, "clone", "--from-snapshot", c.Snapshot(t))
		clone.OnNode(t, "control-plane", "kubectl -n stack delete deployment/web secret/password")
		resetToStack(t, clone)
		clone.OnNode(t, "control-plane", "kubectl -n stack get secret/password")
		clone.AssertDNS(t, "")
	})
	slowStage(t, "nodes are not rewound", func(t *testing.T) { checkResetWithOtherNodes(t, c) })
	slowStage(t, "without the last worker", func(t *testing.T) { checkResetWithoutWorkers(t, cli) })
}

// reset runs the command, which must have no warning.
func reset(t *testing.T, c *harness.Cluster) {
	t.Helper()
	began := time.Now()
	if output := c.Kjoin(t, "reset", "cluster", "--wait", "90s").Stderr; strings.Contains(output, "warning") {
		t.Error(output)
	}
	t.Logf("the reset took %s", time.Since(began))
}

// podUIDs returns those of all pods, by name.
func podUIDs(t *testing.T, c *harness.Cluster) map[string]types.UID {
	t.Helper()
	pods, err := c.Client(t).CoreV1().Pods("").List(t.Context(), metav1.ListOptions{LabelSelector: "tier!=control-plane"})
	harness.Check(t, err)
	uids := map[string]types.UID{}
	for _, pod := range pods.Items {
		uids[pod.Name] = pod.UID
	}
	return uids
}

func makeMess(t *testing.T, c *harness.Cluster) {
	t.Helper()
	c.Apply(t, resetFile(t, "mess.yaml"))
	c.OnNode(t, "control-plane", "kubectl -n mess wait --for=condition=Ready pod/stubborn --timeout 90s")
}

func assertNoMess(t *testing.T, c *harness.Cluster) {
	t.Helper()
	left := c.OnNode(t, "worker", "crictl ps --quiet --name stubborn; find /var/local-path-provisioner -name '*_mess_*'")
	harness.Equal(t, "the containers and folders that are left", left, "")
}

func checkFirstCheckpoint(t *testing.T, c *harness.Cluster) {
	// The kubelet creates its mirror pods in its own time.
	harness.Eventually(t, harness.Patience, func() error {
		mirrors := c.OnNode(t, "control-plane", "kubectl -n kube-system get pods -l tier=control-plane -o name")
		if len(strings.Fields(mirrors)) != harness.ByDistribution(4, 0) {
			return fmt.Errorf("the mirror pods are %s", mirrors)
		}
		return nil
	})
	contents, pods := c.Contents(t), podUIDs(t, c)
	makeMess(t, c)
	c.OnNode(t, "control-plane", `kubectl delete namespace mess --wait=false
		kubectl label nodes --all changed=true
		kubectl taint nodes --all changed=true:NoSchedule
		kubectl -n kube-system delete configmap coredns`)
	// A mirror pod stays terminating. k0s has no static pods.
	if harness.ByDistribution(true, false) {
		c.OnNode(t, "control-plane", `kubectl -n kube-system patch pod kube-scheduler-$HOSTNAME -p '{"metadata": {"finalizers": ["test/stuck"]}}' &&
			kubectl -n kube-system delete pod kube-scheduler-$HOSTNAME --wait=false`)
	}
	c.Apply(t, resetFile(t, "blockers.yaml"))
	reset(t, c)
	assertNoMess(t, c)
	c.AssertContents(t, contents)
	harness.Equal(t, "the pods that run on", podUIDs(t, c), pods)

	// The names, the address, the NodePort and the hostPort are free.
	makeMess(t, c)
	c.OnNode(t, "control-plane", "kubectl delete clusterrolebinding cluster-admin kubeadm:cluster-admins --ignore-not-found --wait=false")
	reset(t, c)
	assertNoMess(t, c)
	c.AssertContents(t, contents)
}

// checkYoungPods resets at each point of some pods' start, during which the kubelet has a sync under way.
func checkYoungPods(t *testing.T, c *harness.Cluster) {
	const running = "crictl ps --quiet --name young"
	for after := time.Duration(0); after < 3*time.Second; after += 300 * time.Millisecond {
		c.Apply(t, `---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: young},
 spec: {replicas: 4, selector: {matchLabels: {app: young}}, template: {metadata: {labels: {app: young}},
  spec: {terminationGracePeriodSeconds: 600,
   containers: [{name: young, image: "HELPER", command: [sleep, "600"]}]}}}}`)
		time.Sleep(after)
		reset(t, c)
		harness.Equal(t, "the containers that run", c.OnNode(t, "worker", running), "")
	}
	harness.Equal(t, "the containers that run later", c.OnNode(t, "worker", "sleep 3; "+running), "")
}

func checkKilledReset(t *testing.T, c *harness.Cluster, contents map[string]string) {
	makeMess(t, c)
	c.OnNode(t, "worker", "echo changed >"+dbFolder+"/rows")
	// Each run gets further than the one before.
	for _, after := range []time.Duration{300, 450, 600, 900, 1300} {
		command := c.CLI.Command(t.Context(), "reset", "cluster", "--name", c.Name())
		harness.Check(t, command.Start())
		time.Sleep(after * time.Millisecond)
		_ = command.Process.Kill()
		t.Logf("killed after %d ms: %v", after, command.Wait())
	}
	resetToStack(t, c)
	assertNoMess(t, c)
	c.AssertContents(t, contents)
}

func checkResetRefusals(t *testing.T, c *harness.Cluster, contents map[string]string) {
	c.Apply(t, `---
{apiVersion: v1, kind: PersistentVolume,
 metadata: {name: elsewhere, annotations: {pv.kubernetes.io/provisioned-by: disks.test}},
 spec: {capacity: {storage: 1Mi}, accessModes: [ReadWriteOnce], csi: {driver: disks.test, volumeHandle: one}}}`)
	c.OnNode(t, "control-plane", "kubectl create configmap witness")
	refused(t, c, "reset cluster", "the volume elsewhere", "provisioner")
	refused(t, c, "create checkpoint", "the volume elsewhere", "not a hostPath or local folder")
	c.OnNode(t, "control-plane", "kubectl get configmap witness; kubectl delete pv elsewhere")
	if harness.ByDistribution(true, false) {
		file := filepath.Join(c.CLI.Dir, "encryption.yaml")
		before, err := os.ReadFile(file)
		harness.Check(t, err)
		harness.Check(t, os.WriteFile(file, fmt.Appendf(nil, encryption, "secrets", "second"), 0o600))
		refused(t, c, "reset cluster", "encryption configuration", "create checkpoint")
		harness.Check(t, os.WriteFile(file, before, 0o600))
	}
	reset(t, c)
	c.AssertContents(t, contents)
}

func checkResetWithOtherNodes(t *testing.T, c *harness.Cluster) {
	c.Kjoin(t, "add", "node", "--label", "disk=ssd")
	labels := c.NodeObject(t, "worker2").Labels
	c.OnNode(t, "control-plane", "kubectl label node "+c.Node("worker2")+" disk- changed=true")
	resetToStack(t, c)
	c.AssertNodes(t, "control-plane", "worker", "worker2")
	harness.Equal(t, "the new node's labels", c.NodeObject(t, "worker2").Labels, labels)

	c.Kjoin(t, "delete", "node", "worker2", "--force")
	resetToStack(t, c)
	c.AssertNodes(t, "control-plane", "worker")

	c.Kjoin(t, "delete", "node", "worker", "--force")
	refused(t, c, "reset cluster", "stack/data-db-0", c.Node("worker"), "create checkpoint")
}

// checkResetWithoutWorkers also has a CronJob, which must not make up for the run that a reset has removed.
func checkResetWithoutWorkers(t *testing.T, cli harness.CLI) {
	c := cli.Create(t, "alone", "--workers", "1")
	c.Apply(t, `---
{apiVersion: batch/v1, kind: CronJob, metadata: {name: tick},
 spec: {schedule: "* * * * *", jobTemplate: {spec: {template: {spec: {restartPolicy: Never,
  containers: [{name: tick, image: "HELPER", command: [echo]}]}}}}}}`)
	c.Kjoin(t, "create", "checkpoint")
	c.Kjoin(t, "delete", "node", "worker", "--force")
	ran := c.OnNode(t, "control-plane", `until kubectl get jobs -o name | grep .; do sleep 1; done`)
	reset(t, c)
	harness.Equal(t, "the control plane's taints", len(c.NodeObject(t, "control-plane").Spec.Taints), 0)
	if jobs := c.OnNode(t, "control-plane", "sleep 2; kubectl get jobs -o name"); strings.Contains(jobs, ran) {
		t.Errorf("%s has run again", ran)
	}
}
