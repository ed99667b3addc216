package kube

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DNSReplica is one pod of cluster DNS.
type DNSReplica struct {
	// Host is the address of its node, if it has one.
	Host netip.Addr
	// Stuck says why it will not run without help. It is empty if it runs, or still may.
	Stuck string
}

// stuckReasons are those of a container that the kubelet has tried to run, and failed.
var stuckReasons = []string{"CrashLoopBackOff", "ImagePullBackOff", "ErrImagePull", "ErrImageNeverPull", "InvalidImageName", "CreateContainerConfigError"}

func (c *client) dnsPods(ctx context.Context) ([]corev1.Pod, error) {
	list, err := retryList(ctx, c.CoreV1().Pods(metav1.NamespaceSystem).List, "k8s-app=kube-dns")
	return list.Items, err
}

func (c *client) DNSReplicas(ctx context.Context) (replicas []DNSReplica, err error) {
	pods, err := c.dnsPods(ctx)
	for _, pod := range pods {
		replicas = append(replicas, DNSReplica{Host: hostOf(pod), Stuck: whyStuck(pod)})
	}
	return replicas, err
}

func hostOf(pod corev1.Pod) netip.Addr {
	host, _ := netip.ParseAddr(pod.Status.HostIP)
	return host
}

func whyStuck(pod corev1.Pod) string {
	for _, condition := range pod.Status.Conditions {
		// A node that is still coming up may take it. Later releases do not name the taint.
		if condition.Reason == corev1.PodReasonUnschedulable && !strings.Contains(condition.Message, "taint") {
			return fmt.Sprintf("the pod %s cannot be scheduled: %s", pod.Name, condition.Message)
		}
	}
	for _, status := range pod.Status.ContainerStatuses {
		if waiting := status.State.Waiting; waiting != nil && slices.Contains(stuckReasons, waiting.Reason) {
			return fmt.Sprintf("the pod %s on %s is in %s: %s", pod.Name, pod.Spec.NodeName, waiting.Reason, waiting.Message)
		}
	}
	return ""
}
