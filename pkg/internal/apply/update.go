package apply

import (
	"context"
	"slices"
	"strconv"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kjoin/kjoin/pkg/internal/manifest"
)

// BeginUpdate tells the Client that the cluster has been in use. No pod that exists now will end a wait.
func (c *Client) BeginUpdate(ctx context.Context) error {
	pods, err := c.Typed.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	c.earlier = map[types.UID]bool{}
	for _, pod := range pods.Items {
		c.earlier[pod.UID] = true
	}
	return nil
}

// ReplacePods deletes those earlier pods of the known workloads that cannot start, or that run one of some images.
// The first would back off for minutes, and a StatefulSet would not update them. It returns their workloads.
func (c *Client) ReplacePods(ctx context.Context, images []string) (owners []manifest.Object, _ error) {
	if c.earlier == nil {
		return nil, nil
	}
	pods, err := c.Typed.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	var replaced []manifest.Object
	for _, pod := range pods.Items {
		owner := c.ownerOf(pod)
		if owner == nil || !owner.Is(rolledOut...) || !c.earlier[pod.UID] || pod.DeletionTimestamp != nil {
			continue
		}
		if troubleOf(pod, nil) != nil || runsOneOf(pod, images) {
			owners = append(owners, *owner)
			replaced = append(replaced, manifest.Named("v1", "Pod", pod.Namespace, pod.Name, owner.Origin))
		}
	}
	if err := c.Delete(ctx, replaced); err != nil {
		return nil, err
	}
	// Until then, a workload's status may still count them.
	return owners, c.AwaitDeleted(ctx, replaced)
}

func runsOneOf(pod corev1.Pod, images []string) bool {
	return slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), func(c corev1.Container) bool {
		named, err := reference.ParseDockerRef(c.Image)
		return err == nil && slices.Contains(images, named.String())
	})
}

// withoutEarlier leaves out the pods from before an update, and those of a Deployment's earlier revisions.
func (c *Client) withoutEarlier(ctx context.Context, pods []corev1.Pod) ([]corev1.Pod, error) {
	if c.earlier == nil {
		return pods, nil
	}
	sets, err := c.Typed.AppsV1().ReplicaSets("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	revisions, newest, deployments := map[types.UID]int{}, map[types.UID]int{}, map[types.UID]types.UID{}
	for _, set := range sets.Items {
		if deployment := metav1.GetControllerOfNoCopy(&set); deployment != nil {
			revisions[set.UID], _ = strconv.Atoi(set.Annotations["deployment.kubernetes.io/revision"])
			deployments[set.UID], newest[deployment.UID] = deployment.UID, max(newest[deployment.UID], revisions[set.UID])
		}
	}
	return slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
		set := metav1.GetControllerOfNoCopy(&pod)
		return c.earlier[pod.UID] || set != nil && revisions[set.UID] < newest[deployments[set.UID]]
	}), nil
}

// listPods returns the pods that a wait judges.
func (c *Client) listPods(ctx context.Context) ([]corev1.Pod, error) {
	pods, err := c.Typed.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return c.withoutEarlier(ctx, pods.Items)
}
