//go:build e2e

package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kjoin/kjoin/test/internal/harness"
)

// limitedCluster has a worker with limits. In a node with the label hog, its hook goes over a limit
// of its own or over the node's: tail keeps all that it reads in memory.
const limitedCluster = `nodes:
- role: control-plane
- role: worker
  resources: {cpus: 1500m, memory: 400Mi}
  hooks:
    preKubeadm:
    - |
      case $(jq -r .labels.hog /etc/kjoin/node.json) in
      scope) systemd-run --quiet --scope -p MemoryMax=16M -p MemorySwapMax=0 sh -c 'head -c 64M /dev/zero | tail' || exit 3 ;;
      node) head -c 800M /dev/zero | tail ;;
      esac`

// TestLimitedCluster is the smallest scenario that depends on the engine's cgroups, so hack/cgroupv2 runs it on each engine.
func TestLimitedCluster(t *testing.T) {
	inLane(t)
	cli := harness.NewCLI(t)
	c := cli.Create(t, "limits", "--config", clusterFile(t, cli, limitedCluster))

	harness.Stage(t, "load, and a pod that resolves a name", func(t *testing.T) {
		c.LoadProbe(t)
		c.AssertDNS(t, "worker")
		harness.Equal(t, "the node's limit", c.OnNode(t, "worker", memoryLimit), "419430400")
	})
	t.Run("a pod that hits its memory limit", func(t *testing.T) { checkPodOutOfMemory(t, c) })
	t.Run("a pod that hits its CPU limit", func(t *testing.T) { checkPodIsThrottled(t, c) })
	t.Run("only the node's own limit is blamed on the node", func(t *testing.T) {
		add := func(hog string) string {
			return cli.Fail(t, 1, "add", "node", "--name", c.Name(), "--label", "hog="+hog).Stderr
		}
		if said := add("scope"); strings.Contains(said, "out of memory") || !strings.Contains(said, "exited with 3") {
			t.Errorf("the error is not the hook's:\n%s", said)
		}
		harness.Contains(t, add("node"), "ran out of memory")
	})
	harness.Stage(t, "apply changes the limits, but not to less memory than is in use", func(t *testing.T) { checkNewLimits(t, c) })
	slowStage(t, "stop and start", func(t *testing.T) {
		c.Kjoin(t, "stop", "cluster")
		c.Kjoin(t, "start", "cluster")
		harness.Check(t, heartbeatsAreFresh(t, c))
		harness.Equal(t, "the limit that apply set", c.OnNode(t, "worker", memoryLimit), "629145600")
		c.AssertDNS(t, "worker")
	})
	c.Kjoin(t, "delete", "cluster")
	harness.AssertGone(t, c.Name(), cli.Kubeconfig)
}

// memoryLimit prints a node's limit under either version of cgroups.
const memoryLimit = "cd /sys/fs/cgroup; cat memory.max 2>/dev/null || cat memory/memory.limit_in_bytes"

// cpuQuota prints a node's microseconds of CPU in each period of 100 ms, under either version of cgroups.
const cpuQuota = "cd /sys/fs/cgroup; cut -d' ' -f1 cpu.max 2>/dev/null || cat cpu/cpu.cfs_quota_us"

func checkNewLimits(t *testing.T, c *harness.Cluster) {
	with := func(limits string) string {
		return strings.Replace(limitedCluster, "cpus: 1500m, memory: 400Mi", limits, 1)
	}
	harness.Contains(t, c.ApplyConfig(t, 1, with("cpus: 1500m, memory: 10Mi")).Stderr, "given 10Mi of memory, but uses")
	harness.Equal(t, "the limit after the refusal", c.OnNode(t, "worker", memoryLimit), "419430400")

	c.ApplyConfig(t, 0, with("cpus: 1200m, memory: 600Mi"))
	harness.Equal(t, "the node's memory limit", c.OnNode(t, "worker", memoryLimit), "629145600")
	harness.Equal(t, "the node's CPU quota", c.OnNode(t, "worker", cpuQuota), "120000")
	allocatable := c.NodeObject(t, "worker").Status.Allocatable
	harness.Equal(t, "allocatable memory", allocatable.Memory().String(), "600Mi")
	harness.Equal(t, "allocatable CPU", allocatable.Cpu().String(), "1200m")
	c.AssertDNS(t, "worker")
}

func withLimit(name corev1.ResourceName, limit string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{name: resource.MustParse(limit)}
	}
}

func checkPodOutOfMemory(t *testing.T, c *harness.Cluster) {
	// The kubelet may miss the reason of a container that ends as it starts, so this one waits for a file.
	script := "retry read /dev/shm/go; allocate 128; sleep"
	hog := c.Launch(t, harness.Pod{Node: "worker", Script: script, Edit: withLimit(corev1.ResourceMemory, "48Mi")})
	id := strings.TrimPrefix(hog.Status.ContainerStatuses[0].ContainerID, "containerd://")
	c.OnNode(t, "worker", ": >/proc/$(crictl inspect "+id+" | jq .info.pid)/root/dev/shm/go")
	pods := c.Client(t).CoreV1().Pods(hog.Namespace)
	harness.Eventually(t, harness.Patience, func() error {
		pod, err := pods.Get(t.Context(), hog.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		status := pod.Status.ContainerStatuses[0]
		for _, ended := range []*corev1.ContainerStateTerminated{status.State.Terminated, status.LastTerminationState.Terminated} {
			if ended != nil && ended.Reason == "OOMKilled" {
				return nil
			}
		}
		return fmt.Errorf("the container was not OOMKilled: %v", &status)
	})
	c.AssertNodes(t, "control-plane", "worker")
}

func checkPodIsThrottled(t *testing.T, c *harness.Cluster) {
	file := "/sys/fs/cgroup/cpu.stat"
	if harness.Docker(t, "info", "--format", "{{.CgroupVersion}}") == "1" {
		file = "/sys/fs/cgroup/cpu/cpu.stat"
	}
	stat := c.Run(t, harness.Pod{Node: "worker", Script: "spin; read " + file, Edit: withLimit(corev1.ResourceCPU, "100m")})
	if !regexp.MustCompile(`nr_throttled [1-9]`).MatchString(stat) {
		t.Errorf("the pod was not throttled:\n%s", stat)
	}
}
