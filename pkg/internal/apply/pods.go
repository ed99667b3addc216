package apply

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kjoin/kjoin/pkg/internal/manifest"
)

const (
	// watchPause is the time between two lists of the pods.
	watchPause = time.Second
	// patience is how long a trouble must last, which covers the kubelet's second try.
	patience = 20 * time.Second
	// inFlight is how long after the others have settled a failure may still be due to their absence.
	inFlight = 3 * time.Second
	// startsWithin is how long a pod that runs and is not Ready counts as starting.
	startsWithin = 2 * time.Minute
)

// podWatch tells a pod that cannot start from one that waits for another, such as an app that crashes until its
// database is up. The first kind still fails when the cluster has settled: when no other pod is starting.
type podWatch struct {
	*Client
	listed time.Time
	// settled is since when no pod has been starting, or zero.
	settled time.Time
	// triesBefore has each object's failures up to then.
	triesBefore map[string]int
	// since has when a pod or a container was first seen in some state.
	since map[string]time.Time
	stuck []stuck
	// unready are the applied objects' pods that run without a fault, and are not Ready.
	unready []stuck
}

// stuck is a pod in trouble, or an object whose pods the API refuses.
type stuck struct {
	trouble
	pod *corev1.Pod
	// owner is the object that was applied, if the pod has one.
	owner *manifest.Object
}

func (c *Client) newPodWatch() *podWatch {
	return &podWatch{Client: c, listed: time.Now(), since: map[string]time.Time{}}
}

// age returns how long ago it was first asked about some state.
func (w *podWatch) age(state string) time.Duration {
	if w.since[state].IsZero() {
		w.since[state] = time.Now()
	}
	return time.Since(w.since[state])
}

func (w *podWatch) settledFor() time.Duration {
	if w.settled.IsZero() {
		return 0
	}
	return time.Since(w.settled)
}

// check returns an error if some pending objects cannot become ready.
func (w *podWatch) check(ctx context.Context, lacking []pending) error {
	if time.Since(w.listed) < watchPause {
		return nil
	}
	if err := w.list(ctx); err != nil {
		return err
	}
	return w.judge(ctx, lacking)
}

// judge returns an error if the pods of the last list show that some pending objects cannot become ready.
func (w *podWatch) judge(ctx context.Context, lacking []pending) error {
	for _, s := range w.stuck {
		if s.severity == final || s.severity == flaky && w.age("pull "+string(s.pod.UID)) > patience {
			return errors.New(w.describe(ctx, s))
		}
	}
	tries := map[string]int{}
	suspects := slices.DeleteFunc(slices.Clone(w.stuck), func(s stuck) bool { return !s.holdsUp(lacking) })
	for _, s := range suspects {
		tries[s.group()] += s.tries
	}
	if w.settledFor() < inFlight || len(suspects) == 0 {
		w.triesBefore = tries
		return nil
	}
	// One of them may wait for another whose next try will work.
	for group, count := range tries {
		if count == 0 && w.settledFor() < patience || count > 0 && count <= max(w.triesBefore[group], 2) {
			return nil
		}
	}
	return errors.New(w.describe(ctx, suspects[0]))
}

// group is the same for the pods that stand in for each other, as a Job's do.
func (s stuck) group() string {
	if s.owner != nil {
		return s.owner.Label()
	}
	if controller := metav1.GetControllerOfNoCopy(s.pod); controller != nil {
		return string(controller.UID)
	}
	return string(s.pod.UID)
}

// holdsUp reports whether a wait may be due to a pod. A pod that nobody has applied is an operator's, or a hook's.
func (s stuck) holdsUp(lacking []pending) bool {
	if s.owner == nil && lacking == nil {
		return isOfJob(*s.pod)
	}
	return slices.ContainsFunc(lacking, func(p pending) bool {
		if s.owner == nil {
			return waveOf(p.object) == customResources
		}
		return p.needsOthers || p.object.Unstructured == s.owner.Unstructured
	})
}

// list finds the troubles, those of applied objects first, and notes whether any pod is starting.
func (w *podWatch) list(ctx context.Context) error {
	pods, err := w.listPods(ctx)
	if err != nil {
		return err
	}
	events, err := w.latestEvents(ctx)
	if err != nil {
		return err
	}
	var others []stuck
	starting, hasPods := false, map[string]bool{}
	w.listed, w.stuck, w.unready = time.Now(), nil, nil
	for _, pod := range pods {
		owner := w.ownerOf(pod)
		if owner != nil {
			hasPods[owner.Label()] = true
			// This starts the clocks of its containers.
			w.whyUnsteady(pod)
		}
		switch found := troubleOf(pod, events[pod.UID]); {
		case found != nil && owner != nil:
			w.stuck = append(w.stuck, stuck{*found, &pod, owner})
		case found != nil && w.WholeCluster:
			others = append(others, stuck{*found, &pod, nil})
		case found == nil && !isDone(pod):
			starting = starting || unreadyContainer(pod) == "" || w.age("run "+string(pod.UID)) < startsWithin
			delete(w.since, "pull "+string(pod.UID))
			if name := unreadyContainer(pod); owner != nil && name != "" {
				slow := trouble{cause: "its container " + name + " runs, but is not ready", container: name}
				w.unready = append(w.unready, stuck{slow, &pod, owner})
			}
		}
	}
	w.stuck = slices.Concat(w.stuck, w.refusedPods(events, hasPods), others)
	if starting {
		w.settled = time.Time{}
	} else if w.settled.IsZero() {
		w.settled = time.Now()
	}
	return nil
}

// unreadyContainer names one that runs and has yet to become ready or to end, if there is one.
func unreadyContainer(pod corev1.Pod) string {
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if c.State.Running != nil && (!c.Ready || isOfJob(pod)) {
			return c.Name
		}
	}
	return ""
}

// eventsAfter is when a wait begins to read Events. Most waits have ended by then.
const eventsAfter = 8 * time.Second

// latestEvents returns each object's latest Event.
func (w *podWatch) latestEvents(ctx context.Context) (map[types.UID]*corev1.Event, error) {
	if w.age("wait") < eventsAfter {
		return nil, nil
	}
	list, err := w.Typed.CoreV1().Events("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	latest := map[types.UID]*corev1.Event{}
	for _, event := range list.Items {
		if other := latest[event.InvolvedObject.UID]; other == nil || !event.LastTimestamp.Before(&other.LastTimestamp) {
			latest[event.InvolvedObject.UID] = &event
		}
	}
	return latest, nil
}

// refusedPods returns the workloads that have no pod because the API refuses it, as for a missing service account.
func (w *podWatch) refusedPods(events map[types.UID]*corev1.Event, hasPods map[string]bool) (found []stuck) {
	for _, event := range events {
		on := event.InvolvedObject
		if event.Reason != "FailedCreate" {
			continue
		}
		if on.Kind == "ReplicaSet" && strings.Contains(on.Name, "-") {
			on.Kind, on.Name = "Deployment", on.Name[:strings.LastIndex(on.Name, "-")]
		}
		label := on.Kind + " " + on.Namespace + "/" + on.Name
		at := slices.IndexFunc(w.known, func(o manifest.Object) bool { return o.Label() == label })
		if at >= 0 && !hasPods[label] {
			refused := trouble{cause: event.Message, tries: max(1, int(event.Count))}
			found = append(found, stuck{trouble: refused, owner: &w.known[at]})
		}
	}
	return found
}

// ownerOf returns the applied object that a pod is, or belongs to.
func (c *Client) ownerOf(pod corev1.Pod) *manifest.Object {
	kind, name := "Pod", pod.Name
	if controller := metav1.GetControllerOfNoCopy(&pod); controller != nil {
		kind, name = controller.Kind, controller.Name
	}
	if deployment, isOfOne := strings.CutSuffix(name, "-"+pod.Labels["pod-template-hash"]); isOfOne {
		kind, name = "Deployment", deployment
	}
	at := slices.IndexFunc(c.known, func(o manifest.Object) bool {
		return o.GetKind() == kind && o.GetName() == name && o.GetNamespace() == pod.Namespace
	})
	if at < 0 {
		return nil
	}
	return &c.known[at]
}
