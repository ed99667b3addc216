package reset

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/retry"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/checkpoint"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// controllerPatience is how long a controller gets to make the pods that it had.
const controllerPatience = 3 * time.Second

// A workload is the pods that stand in for each other: those of one controller, or a single pod.
type workload struct {
	// saved are the checkpoint's, and now those that exist.
	saved []checkpoint.Pod
	now   []corev1.Pod
}

// workloadOf returns a name that a pod shares with its replacements.
func workloadOf(pod corev1.Pod) string {
	owner := metav1.GetControllerOfNoCopy(&pod)
	switch {
	case owner == nil:
		return "Pod " + checkpoint.NameOf(pod)
	case owner.Kind == "DaemonSet":
		return fmt.Sprintf("DaemonSet %s/%s on %s", pod.Namespace, owner.Name, pod.Spec.NodeName)
	}
	return fmt.Sprintf("%s %s/%s", owner.Kind, pod.Namespace, owner.Name)
}

// workloads sorts some pods into the checkpoint's workloads.
func (r *reset) workloads(pods []corev1.Pod) map[string]workload {
	all := map[string]workload{}
	for _, pod := range r.saved.Pods {
		name := workloadOf(pod.Object)
		runs, known := r.objects.containers[pod.Object.Spec.NodeName]
		if runs || !known || !strings.HasPrefix(name, "DaemonSet ") {
			all[name] = workload{saved: append(all[name].saved, pod)}
		}
	}
	for _, pod := range pods {
		if w, known := all[workloadOf(pod)]; known && pod.DeletionTimestamp == nil {
			all[workloadOf(pod)] = workload{w.saved, append(w.now, pod)}
		}
	}
	return all
}

// awaitWorkloads returns when the checkpoint's workloads are Ready and behind their Services.
func (r *reset) awaitWorkloads(ctx context.Context) error {
	began, pods := time.Now(), r.pods.now
	err := retry.Until(ctx, 5*pause, func() (err error) {
		if pods == nil {
			if pods, err = r.API.AllPods(ctx); err != nil {
				return err
			}
		}
		r.pods.now, pods = pods, nil
		return r.checkWorkloads(ctx, time.Since(began) > controllerPatience)
	})
	if err != nil {
		return err
	}
	if err := r.awaitEndpoints(ctx); err != nil {
		return err
	}
	if err := r.objects.list(ctx); err != nil {
		return err
	}
	return errors.Join(r.awaitProxies(ctx), r.adoptPods(ctx), r.objects.deleteEvents(ctx))
}

// checkWorkloads creates the pods that no controller has, and names the workloads that are not Ready.
func (r *reset) checkWorkloads(ctx context.Context, controllersHadTime bool) error {
	var pending []string
	for name, w := range r.workloads(r.pods.now) {
		why, err := r.recreate(ctx, w, controllersHadTime)
		if err != nil {
			why = err.Error()
		}
		if why == "" {
			why = w.whyNotReady(controllersHadTime)
		}
		if why != "" {
			pending = append(pending, fmt.Sprintf("%s (%s)", name, why))
		}
	}
	if len(pending) > 0 {
		return fmt.Errorf("the objects are back, but these workloads of the checkpoint are not Ready: %s",
			failure.FirstFew(pending))
	}
	return nil
}

// recreate makes one missing pod that none of Kubernetes' own controllers has, and says so.
func (r *reset) recreate(ctx context.Context, w workload, controllersHadTime bool) (why string, _ error) {
	for _, saved := range w.saved {
		name := checkpoint.NameOf(saved.Object)
		if saved.Manifest == nil || len(w.now) >= len(w.saved) || w.has(name) || r.recreated[name] {
			continue
		}
		if metav1.GetControllerOfNoCopy(&saved.Object) != nil && !controllersHadTime {
			return "its controller has not replaced " + name, nil
		}
		node := saved.Object.Spec.NodeName
		if runs, known := r.objects.containers[node]; known && !runs {
			node = ""
		}
		err := r.API.CreatePod(ctx, saved.Object.Namespace, saved.Manifest, node)
		r.recreated[name] = err == nil
		return "being created", err
	}
	return "", nil
}

func (w workload) has(name string) bool {
	for _, pod := range w.now {
		if checkpoint.NameOf(pod) == name {
			return true
		}
	}
	return false
}

func (w workload) awaited() (count int) {
	for _, pod := range w.saved {
		if pod.Awaited {
			count++
		}
	}
	return count
}

// whyNotReady returns "" once as many pods are Ready as were. An autoscaler may want fewer by now.
func (w workload) whyNotReady(controllersHadTime bool) string {
	ready, why := 0, ""
	for _, pod := range w.now {
		if kube.IsServing(pod) || pod.Status.Phase == corev1.PodSucceeded {
			ready++
		} else {
			why = pod.Name + " is " + stateOf(pod)
		}
	}
	switch {
	case ready >= w.awaited() || why == "" && ready > 0 && controllersHadTime:
		return ""
	case why == "":
		return fmt.Sprintf("it has %d of its %d pods", ready, w.awaited())
	}
	return why
}

func stateOf(pod corev1.Pod) string {
	for _, status := range pod.Status.ContainerStatuses {
		if waiting := status.State.Waiting; waiting != nil {
			return "in " + waiting.Reason
		}
	}
	if pod.Status.Phase == corev1.PodRunning {
		return "not Ready"
	}
	return string(pod.Status.Phase)
}

// adoptPods puts the replacements in the checkpoint, so that they run on through the next reset.
func (r *reset) adoptPods(ctx context.Context) error {
	var gone []string
	adopted := map[string]checkpoint.Pod{}
	for _, w := range r.workloads(r.pods.now) {
		var added []corev1.Pod
		running := map[string]bool{}
		for _, pod := range w.now {
			if _, isSaved := r.pods.savedAs(pod); isSaved {
				running[checkpoint.NameOf(pod)] = true
			} else if !kube.HasEnded(pod) {
				added = append(added, pod)
			}
		}
		for _, saved := range w.saved {
			name := checkpoint.NameOf(saved.Object)
			if running[name] || len(added) == 0 {
				continue
			}
			at := max(0, slices.IndexFunc(added, func(pod corev1.Pod) bool { return checkpoint.NameOf(pod) == name }))
			saved.Object = checkpoint.NewPod(added[at]).Object
			adopted[checkpoint.NameOf(added[at])], gone = saved, append(gone, name)
			added = slices.Delete(added, at, at+1)
		}
	}
	return r.ReplacePods(ctx, r.saved.Head, gone, adopted)
}
