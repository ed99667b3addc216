package apply

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kjoin/kjoin/pkg/internal/manifest"
)

// steadyAfter is how long a container without a readiness probe must run, since it is Ready even if it is about to crash.
// A busy kubelet takes some of that time to report a crash.
const steadyAfter = 5 * time.Second

// unsteady returns those of some objects whose status says that they are ready, and whose pods do not show that yet.
func (w *podWatch) unsteady(ctx context.Context, objects []manifest.Object) (lacking []pending, _ error) {
	if !slices.ContainsFunc(objects, func(o manifest.Object) bool { return waveOf(o) == workloads }) {
		return nil, nil
	}
	pods, err := w.listPods(ctx)
	if err != nil {
		return nil, err
	}
	for _, pod := range pods {
		owner := w.ownerOf(pod)
		if owner == nil || !slices.Contains(objects, *owner) {
			continue
		}
		if why := w.whyUnsteady(pod); why != "" {
			lacking = append(lacking, pending{object: *owner, why: why})
		}
	}
	return lacking, nil
}

func (w *podWatch) whyUnsteady(pod corev1.Pod) (why string) {
	if isOfJob(pod) || pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil {
		return ""
	}
	// A workload's status follows its pods' by a moment.
	if !isDone(pod) {
		why = "its pod " + pod.Name + " is not Ready"
	}
	for _, c := range pod.Status.ContainerStatuses {
		probed := slices.ContainsFunc(pod.Spec.Containers, func(spec corev1.Container) bool {
			return spec.Name == c.Name && spec.ReadinessProbe != nil
		})
		if c.State.Running != nil && !probed && w.age(c.ContainerID) < steadyAfter {
			why = "its container " + c.Name + " has just started"
		}
	}
	return why
}
