package harness

import (
	"context"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Pod is a pod in the default namespace. It has the label app=NAME, and is
// deleted when the test ends.
type Pod struct {
	// Script is commands for the probe, such as "resolve kubernetes; read /data/file".
	Script string
	// Shell is a script for sh instead. It runs in the storage provisioner's helper
	// image, in which only sh's builtins can be counted on. Where the node image
	// was built from packages, that also has busybox.
	Shell string
	// Node, such as "worker2", is where it runs, whatever the taints. Empty is anywhere.
	Node string
	// Claim is mounted at /data.
	Claim string
	// Edit changes the pod before it is created.
	Edit func(*corev1.Pod)
}

// Run runs a pod to its end, which must be a success, and returns its trimmed output.
func (c *Cluster) Run(t testing.TB, pod Pod) string {
	t.Helper()
	ended := c.await(t, c.create(t, pod, corev1.RestartPolicyNever), func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodSucceeded })
	output := c.logs(t, ended.Name)
	// It would keep its claim in use.
	Check(t, c.Client(t).CoreV1().Pods(ended.Namespace).Delete(t.Context(), ended.Name, metav1.DeleteOptions{}))
	return output
}

// Launch starts a pod that keeps running, and returns it when it is Ready.
func (c *Cluster) Launch(t testing.TB, pod Pod) *corev1.Pod {
	t.Helper()
	return c.await(t, c.create(t, pod, corev1.RestartPolicyAlways), func(pod *corev1.Pod) bool {
		return len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].Ready
	})
}

func (c *Cluster) create(t testing.TB, p Pod, restart corev1.RestartPolicy) string {
	t.Helper()
	container := corev1.Container{Name: "main", ImagePullPolicy: corev1.PullNever}
	if p.Shell != "" {
		container.Image, container.Command = c.helperImage(t), []string{"sh", "-ec", p.Shell}
	} else {
		container.Image, container.Args = c.Probe(t), words(p.Script)
	}
	name := Name("probe")
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": name}},
		Spec:       corev1.PodSpec{RestartPolicy: restart, TerminationGracePeriodSeconds: new(int64(1))},
	}
	if p.Node != "" {
		// A pod that names its node skips the scheduler, and its claim is never bound.
		pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: c.Node(strings.TrimPrefix(p.Node, c.Node("")))}
		pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	}
	if p.Claim != "" {
		container.VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}
		pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: p.Claim},
		}}}
	}
	pod.Spec.Containers = []corev1.Container{container}
	if p.Edit != nil {
		p.Edit(pod)
	}
	pods := c.Client(t).CoreV1().Pods(metav1.NamespaceDefault)
	_, err := pods.Create(t.Context(), pod, metav1.CreateOptions{})
	Check(t, err)
	// The pod, or its whole cluster, may be gone by then.
	t.Cleanup(func() { _ = pods.Delete(context.WithoutCancel(t.Context()), pod.Name, metav1.DeleteOptions{}) })
	return pod.Name
}

func (c *Cluster) helperImage(t testing.TB) string {
	t.Helper()
	return c.OnNode(t, c.Describe(t).Nodes[0].Name, `ctr -n k8s.io images ls -q | grep 'local-path-helper:' | head -n 1`)
}

func (c *Cluster) await(t testing.TB, name string, done func(*corev1.Pod) bool) (pod *corev1.Pod) {
	t.Helper()
	pods := c.Client(t).CoreV1().Pods(metav1.NamespaceDefault)
	Eventually(t, Patience, func() (err error) {
		if pod, err = pods.Get(t.Context(), name, metav1.GetOptions{}); err != nil || done(pod) {
			return err
		}
		if pod.Status.Phase == corev1.PodFailed {
			t.Fatalf("the pod %s failed on %s: %s%s", name, pod.Spec.NodeName, pod.Status.Message, c.logs(t, name))
		}
		return fmt.Errorf("the pod %s is %s on %q: %v %v", name, pod.Status.Phase, pod.Spec.NodeName, pod.Status.Conditions, pod.Status.ContainerStatuses)
	})
	return pod
}

func (c *Cluster) logs(t testing.TB, name string) string {
	t.Helper()
	output, err := c.Client(t).CoreV1().Pods(metav1.NamespaceDefault).GetLogs(name, &corev1.PodLogOptions{}).DoRaw(t.Context())
	if err != nil {
		t.Fatalf("the logs of the pod %s: %v: %s", name, err, output)
	}
	return strings.TrimSpace(string(output))
}
