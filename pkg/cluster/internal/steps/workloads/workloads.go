// Package workloads waits until the pods that were Ready in a snapshot are Ready again.
//
// It learns which those are from the restored cluster itself, whose API at first reports
// what was true at the snapshot. So it needs nothing from the command that took the snapshot.
package workloads

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/retry"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

const (
	pause = 100 * time.Millisecond
	// replacePatience is how long a controller gets to replace a pod that has ended.
	replacePatience = 3 * time.Second
)

// Saved is the pods that were Ready in a snapshot.
type Saved struct {
	api kube.Workloads
	// booted is when the first control plane started, by the engine's clock.
	booted time.Time
	pods   []corev1.Pod
	// ended says when each pod was first found to have ended.
	ended map[types.UID]time.Time
	// haveServices says that Services other than DNS lead to the pods.
	haveServices bool
}

// Find lists the pods as soon as a restored cluster's API is ready.
// onNode says whether a pod has a kubelet of the cluster.
func Find(ctx context.Context, api kube.Workloads, booted time.Time, onNode func(corev1.Pod) bool) (*Saved, error) {
	// The API's times are in whole seconds.
	s := &Saved{api: api, booted: booted.Truncate(time.Second), ended: map[types.UID]time.Time{}}
	pods, err := s.list(ctx)
	s.pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return !onNode(pod) || !s.wasReady(pod) })
	return s, err
}

// list leaves out the control plane. kjoin asks its programs directly, long before their probes succeed.
func (s *Saved) list(ctx context.Context) ([]corev1.Pod, error) {
	pods, err := s.api.AllPods(ctx)
	return slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
		return pod.Namespace == metav1.NamespaceSystem && pod.Labels["tier"] == "control-plane"
	}), err
}

func (s *Saved) isNew(t metav1.Time) bool { return !t.Time.Before(s.booted) }

func (s *Saved) wasReady(pod corev1.Pod) bool {
	ready, changed := readiness(pod)
	switch {
	case pod.DeletionTimestamp != nil || s.isNew(pod.CreationTimestamp):
		return false
	case !s.isNew(changed):
		return ready
	}
	// The kubelet has reported since the boot. A change to not Ready shows that the
	// pod was Ready, unless it has had the time to become Ready and to crash.
	return !ready && !slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool {
		last := cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
		return last != nil && s.isNew(last.StartedAt)
	})
}

func readiness(pod corev1.Pod) (ready bool, changed metav1.Time) {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady {
			return condition.Status == corev1.ConditionTrue, condition.LastTransitionTime
		}
	}
	return false, metav1.Time{}
}

// Await returns when the pods, or those that replace them, are Ready at the same time and behind
// their Services. It returns the names of the pods that have failed and are not replaced.
func (s *Saved) Await(ctx context.Context) (failed []string, err error) {
	if len(s.pods) == 0 {
		return nil, nil
	}
	err = retry.Until(ctx, pause, func() error {
		pods, err := s.list(ctx)
		if err != nil {
			return err
		}
		var now progress
		for _, saved := range s.pods {
			s.check(saved, pods, &now)
		}
		if failed = now.failed; len(now.pending) > 0 {
			return errPending(now.pending)
		}
		return s.checkEndpoints(ctx, now.ready)
	})
	return failed, err
}

// progress is how far the pods have come at one moment.
type progress struct {
	ready           []corev1.Pod
	pending, failed []string
}

// check adds to now what has become of one saved pod.
func (s *Saved) check(saved corev1.Pod, pods []corev1.Pod, now *progress) {
	same := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return pod.UID == saved.UID })
	if same >= 0 && !hasEnded(pods[same]) {
		s.checkReady(pods[same], now)
		return
	}
	if same >= 0 && pods[same].Status.Phase == corev1.PodSucceeded {
		return
	}
	replaced := false
	for _, pod := range pods {
		if s.isNew(pod.CreationTimestamp) && !hasEnded(pod) && haveOneController(&pod, &saved) {
			s.checkReady(pod, now)
			replaced = true
		}
	}
	s.ended[saved.UID] = cmp.Or(s.ended[saved.UID], time.Now())
	switch {
	case replaced:
	case isReplacedAtOnce(&saved) && time.Since(s.ended[saved.UID]) < replacePatience:
		now.pending = append(now.pending, nameOf(saved)+" (not replaced yet)")
	case same >= 0 && pods[same].Status.Phase == corev1.PodFailed:
		now.failed = append(now.failed, nameOf(saved))
	}
}

func hasEnded(pod corev1.Pod) bool {
	return pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded ||
		pod.Status.Phase == corev1.PodFailed
}

// isReplacedAtOnce is false for a pod without a controller, and for that of a Job, which backs off or gives up.
func isReplacedAtOnce(pod *corev1.Pod) bool {
	controller := metav1.GetControllerOfNoCopy(pod)
	return controller != nil && controller.Kind != "Job"
}

func haveOneController(a, b *corev1.Pod) bool {
	first, second := metav1.GetControllerOfNoCopy(a), metav1.GetControllerOfNoCopy(b)
	return first != nil && second != nil && first.UID == second.UID
}

func (s *Saved) checkReady(pod corev1.Pod, now *progress) {
	if why := s.whyNotReady(pod); why != "" {
		now.pending = append(now.pending, fmt.Sprintf("%s (%s)", nameOf(pod), why))
	} else {
		now.ready = append(now.ready, pod)
	}
}

// whyNotReady returns "" for a pod that is Ready with containers that started after the boot.
func (s *Saved) whyNotReady(pod corev1.Pod) string {
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := c.State.Waiting; waiting != nil {
			return cmp.Or(waiting.Reason, "waiting")
		}
	}
	for _, c := range pod.Status.ContainerStatuses {
		if c.State.Running == nil || !s.isNew(c.State.Running.StartedAt) {
			return "its container " + c.Name + " does not run"
		}
	}
	if ready, _ := readiness(pod); !ready {
		return "not Ready"
	}
	return ""
}

func nameOf(pod corev1.Pod) string { return pod.Namespace + "/" + pod.Name }

func errPending(pods []string) error {
	return fmt.Errorf("pods that were Ready before are not Ready again: %s", failure.FirstFew(pods))
}
