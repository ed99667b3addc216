package kube

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Losses is what the pods on a node would lose with it. Each name starts with its namespace.
type Losses struct {
	// Unowned are the pods that no controller would make again.
	Unowned []string
	// EmptyDirs are the other pods that have such a volume.
	EmptyDirs []string
	// HostPaths has the folder of each claim whose volume is a hostPath that any node may mount.
	HostPaths map[string]string
	// IdleHostPaths has the same for the claims that no pod on the node uses now. They may have data there from before.
	IdleHostPaths map[string]string
}

func (c *client) Losses(ctx context.Context, node string) (losses Losses, err error) {
	var pods []corev1.Pod
	if err := retryCall(ctx, func() (err error) { pods, err = c.podsOn(ctx, node); return err }); err != nil {
		return losses, err
	}
	var claims []string
	for _, pod := range pods {
		for _, volume := range pod.Spec.Volumes {
			if claim := volume.PersistentVolumeClaim; claim != nil {
				claims = append(claims, pod.Namespace+"/"+claim.ClaimName)
			}
		}
		switch name := pod.Namespace + "/" + pod.Name; {
		case isNotEvicted(pod) || pod.DeletionTimestamp != nil || isStorageHelper(pod):
		case metav1.GetControllerOf(&pod) == nil:
			losses.Unowned = append(losses.Unowned, name)
		case slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool { return volume.EmptyDir != nil }):
			losses.EmptyDirs = append(losses.EmptyDirs, name)
		}
	}
	losses.HostPaths, losses.IdleHostPaths, err = c.hostPaths(ctx, claims)
	return losses, err
}

// isStorageHelper reports whether a pod is one with which the provisioner makes or removes a volume's folder.
func isStorageHelper(pod corev1.Pod) bool {
	return pod.Namespace == "local-path-storage" && strings.HasPrefix(pod.Name, "helper-pod-")
}

func (c *client) hostPaths(ctx context.Context, claims []string) (used, idle map[string]string, err error) {
	volumes, err := retryList(ctx, c.CoreV1().PersistentVolumes().List, "")
	used, idle = map[string]string{}, map[string]string{}
	for _, volume := range volumes.Items {
		claim, spec := volume.Spec.ClaimRef, volume.Spec
		if claim == nil || spec.HostPath == nil || spec.NodeAffinity != nil {
			continue
		}
		if name := claim.Namespace + "/" + claim.Name; slices.Contains(claims, name) {
			used[name] = spec.HostPath.Path
		} else if volume.Status.Phase == corev1.VolumeBound {
			idle[name] = spec.HostPath.Path
		}
	}
	return used, idle, err
}
