package fake

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
)

// kubeletStartup is the time from a restarted node's start to its first heartbeat.
const kubeletStartup = 3 * time.Second

// Node is a Node object.
type Node struct {
	PodRanges               []string
	Labels                  map[string]string
	Cordoned, TakesWorkload bool
	Annotations             map[string]string
	Taints                  []corev1.Taint
	// Heartbeat is when the kubelet registered or, after a restart, first reported.
	Heartbeat time.Time
	on        *container
}

// Node returns the Node object of a container, or its zero value.
func (w *World) Node(name string) (node Node) {
	w.t.Helper()
	w.withContainer(name, func(c *container) {
		if found := w.clusterOf(c).nodes[name]; found != nil {
			found.updateHeartbeat()
			node = *found
		}
	})
	return node
}

// RegisterAgain replaces a container's Node object with the one that its kubelet would register.
func (w *World) RegisterAgain(name string) {
	w.t.Helper()
	w.withContainer(name, func(c *container) { w.clusterOf(c).nodes[name] = &Node{on: c, Heartbeat: time.Now()} })
}

func (a api) Nodes(ctx context.Context) (nodes []kube.Node, err error) {
	err = a.call(ctx, "Nodes", "", func(k *cluster) error {
		for _, name := range slices.Sorted(maps.Keys(k.nodes)) {
			c := k.nodes[name].on
			nodes = append(nodes, kube.Node{Name: name, ControlPlane: c.isControlPlane(), Cordoned: k.nodes[name].Cordoned, Addresses: c.spec.Endpoint.Addresses, Version: c.versionOf("kubelet")})
			nodes[len(nodes)-1].Reserved = c.isControlPlane() && !k.nodes[name].TakesWorkload
			nodes[len(nodes)-1].Registered = k.nodes[name].Annotations != nil
			nodes[len(nodes)-1].HasPodRange = k.nodes[name].PodRanges != nil
		}
		return nil
	})
	return nodes, err
}

func (a api) EditNode(ctx context.Context, name string, edit kube.NodeEdit) error {
	return a.call(ctx, "EditNode", name, func(k *cluster) error {
		node := k.nodes[name]
		if node == nil {
			return fmt.Errorf("the node %s does not exist", name)
		}
		if node.PodRanges == nil {
			node.PodRanges = edit.PodRanges
		}
		if len(edit.WithoutLabels)+len(edit.WithoutTaints) > 0 {
			object := corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: node.Labels}, Spec: corev1.NodeSpec{Taints: node.Taints}}
			edit.Apply(&object)
			node.Labels, node.Taints = object.Labels, object.Spec.Taints
		}
		node.Labels, node.TakesWorkload = merged(node.Labels, edit.Labels), node.TakesWorkload && !edit.Reserve || edit.AllowWorkloads
		if edit.Annotations != nil {
			node.Annotations, node.Taints = edit.Annotations, edit.Taints
		}
		if edit.Unschedulable != nil {
			node.Cordoned = *edit.Unschedulable
		}
		return nil
	})
}

func (a api) DeleteNode(ctx context.Context, name string) error {
	return a.call(ctx, "DeleteNode", name, func(k *cluster) error { delete(k.nodes, name); return nil })
}

func (a api) MarkNodesDown(ctx context.Context, except string) error {
	return a.call(ctx, "MarkNodesDown", except, nil)
}

func (a api) LocalClaims(ctx context.Context, node string) ([]string, error) {
	return a.w.Claims[node], a.call(ctx, "LocalClaims", node, nil)
}

func (a api) Losses(ctx context.Context, node string) (losses kube.Losses, err error) {
	err = a.call(ctx, "Losses", node, func(*cluster) error { losses = a.w.Losses[node]; return nil })
	return losses, err
}

func (a api) Drain(ctx context.Context, node string, options kube.DrainOptions) error {
	op := "Drain"
	if options.DryRun {
		op = "TryDrain"
	}
	if err := a.call(ctx, op, node, nil); err != nil || !a.w.Budgets[node] {
		return err
	}
	return failure.Errorf(failure.ErrRefused, "its drain is blocked by a disruption budget")
}

// updateHeartbeat leaves the heartbeat from before a restart until the kubelet is up again.
func (n *Node) updateHeartbeat() {
	reported := n.on.started.Add(kubeletStartup)
	if n.on.up() && n.Heartbeat.Before(n.on.started) && !time.Now().Before(reported) {
		n.Heartbeat = reported
	}
}

// hasCNI reports whether a node has kjoin's network plugin or the user's.
func (c *container) hasCNI() bool { return c.files[nodefs.CNI] != nil || len(c.filesIn(cniFolder)) > 0 }

func (a api) AwaitNode(ctx context.Context, name string, since time.Time, ready bool) error {
	return a.call(ctx, "AwaitNode", name, func(k *cluster) error {
		node := k.nodes[name]
		if node == nil {
			return fmt.Errorf("the node %s does not exist", name)
		}
		node.updateHeartbeat()
		if !node.on.up() || node.Heartbeat.Before(since) {
			return fmt.Errorf("the kubelet of %s has not reported", name)
		}
		if ready && !node.on.hasCNI() {
			return fmt.Errorf("the node %s is not Ready: it has no network plugin", name)
		}
		return nil
	})
}
