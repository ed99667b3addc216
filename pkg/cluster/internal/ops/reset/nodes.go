package reset

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/checkpoint"
	"github.com/kjoin/kjoin/pkg/config"
)

// containersOf returns the name of each Node that has a container or had one at the checkpoint, and whether it has.
// Any other Node, such as a simulated one, is an ordinary object until kjoin deletes it.
func containersOf(store *checkpoint.Store, saved *checkpoint.Checkpoint) map[string]bool {
	containers := map[string]bool{}
	for _, object := range saved.Nodes {
		containers[object.Name] = false
	}
	for _, pod := range saved.Pods {
		if isOnDeletedNode(saved, pod) {
			containers[pod.Object.Spec.NodeName] = false
		}
	}
	for _, n := range store.Cluster.Complete {
		containers[cmp.Or(saved.Nodes[n.Hostname()].Name, n.Hostname())] = true
	}
	return containers
}

// isOnDeletedNode reports whether a saved pod's simulated node has been taken out of the checkpoint.
func isOnDeletedNode(saved *checkpoint.Checkpoint, pod checkpoint.Pod) bool {
	return pod.Object.Spec.NodeName != "" && !saved.Objects[checkpoint.Key(checkpoint.Nodes, pod.Object.Spec.NodeName)]
}

// rewindNodes goes through the API, since a Node's addresses and heartbeats must stay as they are.
func (r *reset) rewindNodes(ctx context.Context) (changed []string, _ error) {
	objects, err := r.API.AllNodes(ctx)
	if err != nil {
		return nil, err
	}
	for _, n := range r.Cluster.Complete {
		saved := r.saved.Nodes[n.Hostname()]
		at := slices.IndexFunc(objects, func(object corev1.Node) bool { return object.Name == saved.Name })
		key := checkpoint.Key(checkpoint.Nodes, saved.Name)
		if at < 0 {
			continue
		}
		wanted := rewoundNode(objects[at], saved)
		if r.lostLastWorker() {
			kube.NodeEdit{AllowWorkloads: true}.Apply(wanted)
		}
		if equality.Semantic.DeepEqual(wanted, &objects[at]) || r.objects.tries.giveUp(key) {
			continue
		}
		if err := r.API.UpdateNode(ctx, &objects[at], wanted); err != nil {
			return nil, fmt.Errorf("put back the Node %s: %w", saved.Name, err)
		}
		r.objects.tries.add(key)
		changed = append(changed, describe(key))
	}
	return changed, nil
}

// lostLastWorker reports whether `delete node` has opened the control planes to ordinary pods.
func (r *reset) lostLastWorker() bool {
	isWorker := func(object corev1.Node) bool { return !kube.Summarize([]corev1.Node{object})[0].ControlPlane }
	hadWorker := slices.ContainsFunc(slices.Collect(maps.Values(r.saved.Nodes)), isWorker)
	return hadWorker && len(r.Cluster.With(state.Worker)) == 0
}

// rewoundNode returns a Node with all that a user can set as it was saved.
func rewoundNode(now, saved corev1.Node) *corev1.Node {
	wanted := now.DeepCopy()
	wanted.Labels, wanted.Finalizers = maps.Clone(saved.Labels), saved.Finalizers
	wanted.Annotations = rewoundMap(now.Annotations, saved.Annotations, func(key string) bool {
		return strings.HasSuffix(key, "kubernetes.io/provided-node-ip") || key == "node.alpha.kubernetes.io/ttl"
	})
	wanted.Spec.Unschedulable = saved.Spec.Unschedulable
	taints := slices.Concat(
		slices.DeleteFunc(slices.Clone(saved.Spec.Taints), isConditionTaint),
		slices.DeleteFunc(slices.Clone(now.Spec.Taints), func(t corev1.Taint) bool { return !isConditionTaint(t) }))
	if !haveSameTaints(taints, now.Spec.Taints) {
		wanted.Spec.Taints = taints
	}
	wanted.Status.Capacity = rewoundMap(now.Status.Capacity, saved.Status.Capacity, isMeasured)
	wanted.Status.Allocatable = rewoundMap(now.Status.Allocatable, saved.Status.Allocatable, isMeasured)
	wanted.Status.Conditions = slices.DeleteFunc(wanted.Status.Conditions, func(c corev1.NodeCondition) bool {
		sameType := func(other corev1.NodeCondition) bool { return other.Type == c.Type }
		return !slices.ContainsFunc(saved.Status.Conditions, sameType)
	})
	return wanted
}

// isSameSimulatedNode reports whether two values in etcd are a simulated Node, and differ only in what rewoundNode keeps.
func isSameSimulatedNode(value, saved []byte) bool {
	var both [2]corev1.Node
	for i, each := range [][]byte{value, saved} {
		if message, isProtobuf := unwrap(each); !isProtobuf || both[i].Unmarshal(message) != nil {
			return false
		}
	}
	wanted := rewoundNode(both[0], both[1])
	// kwok adds conditions when it brings a Node back.
	wanted.Status.Conditions = both[0].Status.Conditions
	return both[1].Labels[config.SimulatedKey] != "" && equality.Semantic.DeepEqual(wanted, &both[0])
}

// rewoundMap returns the saved values, but the present ones for the keys that describe what runs now.
func rewoundMap[M ~map[K]V, K comparable, V any](now, saved M, isLive func(K) bool) M {
	wanted := M{}
	for key, value := range saved {
		if !isLive(key) {
			wanted[key] = value
		}
	}
	for key, value := range now {
		if isLive(key) {
			wanted[key] = value
		}
	}
	return wanted
}

// isConditionTaint reports whether the controller manager sets a taint by the node's condition.
func isConditionTaint(taint corev1.Taint) bool {
	return slices.Contains([]string{
		corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable, corev1.TaintNodeNetworkUnavailable,
		corev1.TaintNodeMemoryPressure, corev1.TaintNodeDiskPressure, corev1.TaintNodePIDPressure,
	}, taint.Key)
}

func haveSameTaints(a, b []corev1.Taint) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(taint corev1.Taint) bool {
		return !slices.ContainsFunc(b, func(other corev1.Taint) bool { return other.ToString() == taint.ToString() })
	})
}

// isMeasured is false for an extended resource.
func isMeasured(name corev1.ResourceName) bool { return !strings.Contains(string(name), "/") }
