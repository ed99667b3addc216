package apply

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// severity says what can still end a trouble.
type severity int

const (
	// dependent is a trouble that another pod may end, by coming up or by making a Secret.
	dependent severity = iota
	// flaky is one that only another try may end.
	flaky
	// final is one that nothing ends.
	final
)

// trouble is why a pod does not start.
type trouble struct {
	severity
	cause string
	// tries counts the failures so far, for a trouble that is tried again after ever longer pauses.
	tries int
	// container, if set, has logs: with previous, of its run before this one.
	container string
	previous  bool
}

// troubleOf returns nil for a pod that is Ready, or is starting without a fault. event is the pod's latest, if any.
func troubleOf(pod corev1.Pod, event *corev1.Event) *trouble {
	if isDone(pod) {
		return nil
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if found := containerTrouble(c); found != nil {
			return found
		}
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Reason == corev1.PodReasonUnschedulable {
			return &trouble{cause: "no node takes it: " + condition.Message}
		}
	}
	if pod.Status.Phase == corev1.PodFailed {
		return &trouble{cause: "it has failed: " + pod.Status.Message, tries: 1}
	}
	if event != nil && slices.Contains([]string{"FailedMount", "FailedCreatePodSandBox"}, event.Reason) {
		return &trouble{cause: event.Message, tries: max(1, int(event.Count))}
	}
	return nil
}

func containerTrouble(c corev1.ContainerStatus) *trouble {
	waiting := cmp.Or(c.State.Waiting, &corev1.ContainerStateWaiting{})
	cause := fmt.Sprintf("its container %s is in %s: %s", c.Name, waiting.Reason, waiting.Message)
	switch waiting.Reason {
	case "InvalidImageName", "ErrImageNeverPull":
		return &trouble{severity: final, cause: cause}
	case "ErrImagePull", "ImagePullBackOff":
		if strings.HasSuffix(cause, ": not found") || strings.Contains(cause, "pull access denied") {
			return &trouble{severity: final, cause: cause}
		}
		return &trouble{severity: flaky, cause: cause}
	case "CreateContainerConfigError", "CreateContainerError":
		return &trouble{severity: dependent, cause: cause}
	}
	found, ended := &trouble{container: c.Name, tries: int(c.RestartCount) + 1}, c.State.Terminated
	if ended == nil {
		ended, found.previous = c.LastTerminationState.Terminated, true
	}
	// One that has ended well is done, or its node was stopped, unless it is started again and again.
	if c.Ready || ended == nil || ended.ExitCode == 0 && (c.RestartCount == 0 || c.State.Waiting == nil) {
		return nil
	}
	if c.State.Running != nil {
		found.tries--
	}
	found.cause = fmt.Sprintf("its container %s exits with %d (%s)", c.Name, ended.ExitCode, ended.Reason)
	if ended.Message != "" {
		found.cause += ": " + ended.Message
	}
	return found
}

// isDone reports whether a pod needs no more time. A Job's pod is done only when it has succeeded.
func isDone(pod corev1.Pod) bool {
	if pod.Status.Phase == corev1.PodSucceeded || pod.DeletionTimestamp != nil {
		return true
	}
	return !isOfJob(pod) && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func isOfJob(pod corev1.Pod) bool { return pod.Labels["job-name"] != "" }
