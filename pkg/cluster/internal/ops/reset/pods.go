package reset

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/etcd"
	"github.com/kjoin/kjoin/pkg/cluster/internal/retry"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/checkpoint"
)

// pods rewinds the pods that had not ended. It never writes one of their keys back, since no
// container would match its status. The checkpoint's pods run on, or else are made again.
type pods struct {
	store     *checkpoint.Store
	saved     *checkpoint.Checkpoint
	objects   *objects
	sandboxes *sandboxes
	// controllers has the UIDs of the saved pods' controllers, by their keys.
	controllers map[string]types.UID
	// stale, if set, are volumes whose folders were replaced under the pods that exist.
	stale []checkpoint.Volume
	// listed says that the pods from before the reset have been dealt with.
	listed bool
	// now are the pods that the last round has left.
	now []corev1.Pod
}

func newPods(store *checkpoint.Store, objects *objects, sandboxes *sandboxes) *pods {
	p := &pods{
		store: store, saved: objects.saved, objects: objects, sandboxes: sandboxes,
		controllers: map[string]types.UID{},
	}
	for _, pod := range p.saved.Pods {
		if key := checkpoint.ControllerKey(pod.Object); key != "" {
			p.controllers[key] = metav1.GetControllerOfNoCopy(&pod.Object).UID
		}
	}
	return p
}

// rewind deletes the pods that must go, and puts back the others' metadata.
func (p *pods) rewind(ctx context.Context) (changed []string, _ error) {
	// A pod that a node knows, and that a later list lacks, is gone.
	if err := p.sandboxes.list(); err != nil {
		return nil, err
	}
	all, err := p.store.API.AllPods(ctx)
	if err != nil {
		return nil, err
	}
	var deletions []etcd.Change
	p.now = nil
	for _, pod := range all {
		key := keyOf(pod)
		switch {
		case checkpoint.IsMirror(pod) && pod.DeletionTimestamp != nil && !p.objects.tries.giveUp(key):
			// Its static pod runs on, and the next round puts the checkpoint's mirror back.
			p.now = append(p.now, pod)
		case p.mustGo(pod):
			p.sandboxes.add(pod, p.saved.Nodes)
		default:
			p.now = append(p.now, pod)
			continue
		}
		deletions, changed = append(deletions, etcd.Change{Key: key}), append(changed, describe(key))
		p.objects.tries.add(key)
	}
	if err := commitApart(ctx, p.store.Keys, deletions); err != nil {
		return nil, retry.Stop(err)
	}
	p.listed, p.stale, p.objects.volumesRestored = true, nil, false
	updated, err := p.rewindMetadata(ctx)
	return append(changed, updated...), err
}

// stopGone stops the containers of the pods that the API no longer has. It needs the list that rewind has made.
func (p *pods) stopGone() error {
	staying := map[types.UID]bool{}
	for _, pod := range p.now {
		// A static pod has another UID than its mirror.
		staying[pod.UID], staying[types.UID(pod.Annotations[corev1.MirrorPodAnnotationKey])] = true, true
	}
	return p.sandboxes.stopAllBut(staying)
}

func keyOf(pod corev1.Pod) string { return checkpoint.Key(checkpoint.Pods, checkpoint.NameOf(pod)) }

// savedAs returns the checkpoint's copy of this very pod.
func (p *pods) savedAs(pod corev1.Pod) (corev1.Pod, bool) {
	saved := p.saved.Pods[checkpoint.NameOf(pod)].Object
	return saved, saved.UID == pod.UID
}

func (p *pods) mustGo(pod corev1.Pod) bool {
	name := checkpoint.NameOf(pod)
	if checkpoint.IsMirror(pod) || p.saved.Objects[keyOf(pod)] {
		return false
	}
	if pod.DeletionTimestamp != nil || checkpoint.Mounts(pod, p.stale) {
		return true
	}
	// A provisioner may have begun to delete a volume that is back, and would erase its data at any time.
	if p.objects.volumesRestored && pod.Namespace == checkpoint.StorageNamespace {
		return true
	}
	if saved, isSaved := p.savedAs(pod); isSaved {
		saved.Spec.NodeName = pod.Spec.NodeName
		// The kubelet may wait for minutes before it tries a crashed container again.
		broken := kube.HasEnded(pod) || p.saved.Pods[name].Awaited && hasCrashed(pod)
		return !p.listed && (broken || !equality.Semantic.DeepEqual(saved.Spec, pod.Spec))
	}
	switch key := checkpoint.ControllerKey(pod); {
	case !p.listed:
		// Even a pod of the checkpoint's controller may have come from a changed template or ConfigMap.
		return true
	case key != "":
		// The garbage collector does not learn that a controller is gone if it was overwritten.
		overwritten := p.controllers[key] != "" && p.controllers[key] != metav1.GetControllerOfNoCopy(&pod).UID
		return !p.objects.exists(key) || overwritten && p.objects.tries.count(key) < maxTries
	}
	// The garbage collector finds the pod of any other controller that is gone.
	isHelper := pod.Namespace == checkpoint.StorageNamespace
	return metav1.GetControllerOfNoCopy(&pod) == nil && (isHelper || !p.objects.tries.giveUp(keyOf(pod)))
}

func hasCrashed(pod corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool {
		return status.State.Running == nil && status.RestartCount > 0
	})
}

func (p *pods) rewindMetadata(ctx context.Context) (changed []string, _ error) {
	for _, pod := range p.now {
		name := checkpoint.NameOf(pod)
		saved, isSaved := p.savedAs(pod)
		if !isSaved {
			continue
		}
		wanted := pod.DeepCopy()
		wanted.Labels, wanted.Finalizers, wanted.OwnerReferences = saved.Labels, saved.Finalizers, saved.OwnerReferences
		// A network plugin notes the sandbox's address there.
		wanted.Annotations = rewoundMap(pod.Annotations, saved.Annotations, func(key string) bool {
			return strings.Contains("."+key, ".cni.")
		})
		if equality.Semantic.DeepEqual(wanted.ObjectMeta, pod.ObjectMeta) || p.objects.tries.giveUp(keyOf(pod)) {
			continue
		}
		if err := p.store.API.UpdatePod(ctx, &pod, wanted); err != nil {
			return nil, fmt.Errorf("put back the pod %s: %w", name, err)
		}
		p.objects.tries.add(keyOf(pod))
		changed = append(changed, "pods "+name)
	}
	return changed, nil
}
