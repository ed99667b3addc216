//go:build e2e

package e2e

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kjoin/kjoin/test/internal/harness"
)

// checkWorkerSettings looks for what testdata/everything.yaml gives a worker.
func checkWorkerSettings(t *testing.T, c *harness.Cluster, node string) {
	object := c.NodeObject(t, node)
	harness.Equal(t, "the kubelet's label", object.Labels["tier"], "web")
	if _, ok := object.Labels["node-role.kubernetes.io/worker"]; !ok {
		t.Errorf("the label that only the API may set is missing from %v", object.Labels)
	}
	harness.Equal(t, "taints", object.Spec.Taints, []corev1.Taint{{Key: "team", Value: "ml", Effect: corev1.TaintEffectPreferNoSchedule}})
	harness.Equal(t, "allocatable CPU", object.Status.Allocatable.Cpu().String(), "1500m")
	harness.Equal(t, "allocatable memory", object.Status.Allocatable.Memory().String(), "1Gi")
	harness.Equal(t, "the memory limit", c.OnNode(t, node, memoryLimit), "1073741824")
	harness.Equal(t, "the CPU limit", harness.Docker(t, "inspect", "--format", "{{.HostConfig.NanoCpus}}", c.Node(node)), "1500000000")

	harness.Equal(t, "hooks", c.OnNode(t, node, "xargs </hooks"), "pre post setup own")
	harness.Equal(t, "the mount", c.OnNode(t, node, "cat /mounted/note; ! touch /mounted/new"), "from the host")
	harness.Equal(t, "containerd's patched setting", c.OnNode(t, node, "crictl info | jq '.config | .maxContainerLogLineSize // .maxContainerLogSize'"), "12345")
	harness.Equal(t, "MTU", c.OnNode(t, node, "cat /sys/class/net/eth0/mtu"), "1400")
	for _, unit := range []string{"containerd", "kubelet"} {
		variables := c.OnNode(t, node, `tr '\0' '\n' </proc/$(systemctl show --value -p MainPID `+unit+`)/environ | grep _PROXY=`)
		harness.Contains(t, variables, "HTTP_PROXY="+proxyURL, "HTTPS_PROXY="+proxyURL, "NO_PROXY=private-",
			c.Node("api"), c.Node(node), "10.244.0.0/16", "10.96.0.0/16", "fd00:10:244::/56", ".svc")
	}
}

func checkSharedStorage(t *testing.T, c *harness.Cluster) {
	claim, err := c.Client(t).CoreV1().PersistentVolumeClaims(metav1.NamespaceDefault).Create(t.Context(), &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: "shared"},
		Spec: corev1.PersistentVolumeClaimSpec{
			StorageClassName: new("shared"), AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany},
			Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Mi")}},
		},
	}, metav1.CreateOptions{})
	harness.Check(t, err)
	// Each pod waits for what the other writes.
	c.Launch(t, harness.Pod{Node: "worker", Claim: claim.Name, Script: "retry read /data/question; write /data/answer pong; sleep"})
	output := c.Run(t, harness.Pod{Node: "worker2", Claim: claim.Name, Script: "write /data/question ping; retry read /data/answer"})
	harness.Equal(t, "what the pod on the other node wrote", output, "pong")
}

// clusterFile writes a config that has some fields, and returns its path.
func clusterFile(t *testing.T, cli harness.CLI, fields string) string {
	t.Helper()
	return cli.WriteFile(t, harness.Name("cluster")+".yaml", "kind: Cluster\napiVersion: kjoin/v1alpha1\n"+fields+"\n")
}

func TestConfigGPUsAreRefusedWithoutSupport(t *testing.T) {
	if harness.TryDocker("run", "--rm", "--pull=never", "--network=none", "--gpus=all", harness.ProbeImage(t), "echo").Code == 0 {
		t.Skip("this engine has a GPU")
	}
	cli := harness.NewCLI(t)
	name := cli.Reserve(t, "gpu")
	result := cli.Fail(t, 1, "create", "cluster", "--name", name, "--gpus", "all")
	harness.Contains(t, result.Stderr, "the engine has no GPU support", "fix: install the NVIDIA Container Toolkit")
	if strings.Contains(result.Stderr, name+"-control-plane") {
		t.Errorf("a node was made before the refusal:\n%s", result.Stderr)
	}
	harness.AssertGone(t, name, cli.Kubeconfig)
}
