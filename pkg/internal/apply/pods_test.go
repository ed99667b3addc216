package apply

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/kjoin/kjoin/pkg/internal/manifest"
)

func podWith(name string, status corev1.ContainerStatus) corev1.Pod {
	pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name, UID: types.UID(name)}}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{status}
	return pod
}

func waiting(reason, message string) corev1.ContainerStatus {
	return corev1.ContainerStatus{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}}
}

// crashing returns a container that the kubelet has started at 0, 1, 11, 31, 71 and 151 s.
func crashing(second int) corev1.ContainerStatus {
	status := waiting("CrashLoopBackOff", "")
	status.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: 1}
	for _, at := range []int{1, 11, 31, 71, 151} {
		if second >= at {
			status.RestartCount++
		}
	}
	return status
}

func TestAContainerWithoutAProbeMustKeepRunning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		watch := new(Client).newPodWatch()
		pod := podWith("a", corev1.ContainerStatus{State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}})
		pod.Status.Phase = corev1.PodRunning
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
		atFirst := watch.whyUnsteady(pod)
		time.Sleep(steadyAfter)
		later := watch.whyUnsteady(pod)
		pod.Status.Conditions = nil
		if crashed := watch.whyUnsteady(pod); atFirst == "" || later != "" || crashed == "" {
			t.Errorf("got %q at first, %q later, and %q after a crash", atFirst, later, crashed)
		}
	})
}

func TestWhenAPodEndsAWait(t *testing.T) {
	const never = 300
	always := func(status corev1.ContainerStatus) func(int) corev1.ContainerStatus {
		return func(int) corev1.ContainerStatus { return status }
	}
	for name, c := range map[string]struct {
		app func(second int) corev1.ContainerStatus
		// A database starts until otherUntil. The wait must end at want.
		otherUntil, want int
	}{
		"a crash":                         {crashing, 0, 11},
		"a crash while another starts":    {crashing, 40, 71},
		"an image that no registry has":   {always(waiting("ErrImagePull", "a: not found")), 40, 1},
		"a registry that does not answer": {always(waiting("ImagePullBackOff", "timeout")), 40, 22},
		"a missing Secret":                {always(waiting("CreateContainerConfigError", "")), 40, 60},
		"a slow pull":                     {always(waiting("ContainerCreating", "")), 0, never},
	} {
		synctest.Test(t, func(t *testing.T) {
			second, api := 0, fake.NewSimpleClientset()
			api.PrependReactor("list", "pods", func(clienttesting.Action) (bool, runtime.Object, error) {
				list := &corev1.PodList{Items: []corev1.Pod{podWith("a", c.app(second))}}
				if second < c.otherUntil {
					list.Items = append(list.Items, podWith("db", waiting("ContainerCreating", "")))
				}
				return true, list, nil
			})
			app := parse(t, "v1 Pod", "")
			watch := (&Client{Typed: api, known: []manifest.Object{app}}).newPodWatch()
			var err error
			for err == nil && second < never {
				time.Sleep(time.Second)
				second++
				err = watch.check(t.Context(), []pending{{object: app}})
			}
			if second != c.want || err != nil && !strings.Contains(err.Error(), "ns/a cannot start") {
				t.Errorf("%s: the wait ends after %d s, not %d s, with %v", name, second, c.want, err)
			}
		})
	}
}
