package kube

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kjoin/kjoin/pkg/config"
)

// controlPlaneKey is both a control plane's label and its taint.
const controlPlaneKey = "node-role.kubernetes.io/control-plane"

// Node is what kjoin needs to know of a Node object.
type Node struct {
	Name         string
	ControlPlane bool
	Cordoned     bool
	Ready        bool
	// Condition is the message of its Ready condition.
	Condition string
	// Reserved says that it has the taint that keeps ordinary pods off a control plane.
	Reserved bool
	// Registered says that it has been given its Registration.
	Registered  bool
	HasPodRange bool
	// Version is the kubelet's.
	Version   string
	Addresses []netip.Addr
}

// NodeEdit is a change to a Node object. Its zero value changes nothing.
type NodeEdit struct {
	PodRanges   []string
	Labels      map[string]string
	Annotations map[string]string
	// WithoutLabels has the keys, and WithoutTaints the TaintID, of those to remove before any is added.
	WithoutLabels, WithoutTaints []string
	// Taints are added, each unless the Node has one of that key and effect.
	Taints []corev1.Taint
	// AllowWorkloads lets ordinary pods, and load balancers' traffic, onto a control plane.
	AllowWorkloads bool
	// Reserve undoes AllowWorkloads.
	Reserve       bool
	Unschedulable *bool
}

// listNodes leaves out the simulated ones.
func (c *client) listNodes(ctx context.Context) (corev1.NodeList, error) {
	return retryList(ctx, c.CoreV1().Nodes().List, "!"+config.SimulatedKey)
}

func (c *client) Nodes(ctx context.Context) ([]Node, error) {
	list, err := c.listNodes(ctx)
	return Summarize(list.Items), err
}

// Summarize returns the Node of each object.
func Summarize(objects []corev1.Node) (nodes []Node) {
	for _, item := range objects {
		node := Node{Name: item.Name, Cordoned: item.Spec.Unschedulable, Version: item.Status.NodeInfo.KubeletVersion}
		node.Ready, node.Reserved = isReady(item), slices.ContainsFunc(item.Spec.Taints, isControlPlaneTaint)
		node.Registered, node.HasPodRange = item.Annotations[registeredKey] != "", item.Spec.PodCIDR != ""
		_, node.ControlPlane = item.Labels[controlPlaneKey]
		for _, condition := range item.Status.Conditions {
			if condition.Type == corev1.NodeReady {
				node.Condition = condition.Message
			}
		}
		for _, address := range item.Status.Addresses {
			if ip, err := netip.ParseAddr(address.Address); err == nil {
				node.Addresses = append(node.Addresses, ip)
			}
		}
		nodes = append(nodes, node)
	}
	return nodes
}

func isReady(node corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
		return condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue
	})
}

func (c *client) EditNode(ctx context.Context, name string, edit NodeEdit) error {
	nodes := c.CoreV1().Nodes()
	if err := await(ctx, nodes, "node", name, func(*corev1.Node) error { return nil }); err != nil {
		return err
	}
	return retryCall(ctx, func() error {
		for {
			node, err := nodes.Get(ctx, name, metav1.GetOptions{})
			if err != nil {
				return err
			}
			changed := node.DeepCopy()
			edit.Apply(changed)
			if err = update(ctx, nodes, node, changed); !apierrors.IsConflict(err) {
				return err
			}
		}
	})
}

// Apply makes the change.
func (e NodeEdit) Apply(node *corev1.Node) {
	if len(e.PodRanges) > 0 && node.Spec.PodCIDR == "" {
		node.Spec.PodCIDR, node.Spec.PodCIDRs = e.PodRanges[0], e.PodRanges
	}
	if node.Labels == nil {
		node.Labels = map[string]string{}
	}
	maps.DeleteFunc(node.Labels, func(key, _ string) bool { return slices.Contains(e.WithoutLabels, key) })
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return slices.Contains(e.WithoutTaints, TaintID(taint))
	})
	maps.Copy(node.Labels, e.Labels)
	for key, value := range e.Annotations {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, key, value)
	}
	for _, taint := range e.Taints {
		if !slices.ContainsFunc(node.Spec.Taints, func(other corev1.Taint) bool { return taint.MatchTaint(&other) }) {
			node.Spec.Taints = append(node.Spec.Taints, taint)
		}
	}
	if e.AllowWorkloads {
		delete(node.Labels, corev1.LabelNodeExcludeBalancers)
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, isControlPlaneTaint)
	}
	if e.Reserve && !slices.ContainsFunc(node.Spec.Taints, isControlPlaneTaint) {
		node.Labels[corev1.LabelNodeExcludeBalancers] = ""
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: controlPlaneKey, Effect: corev1.TaintEffectNoSchedule})
	}
	if e.Unschedulable != nil {
		node.Spec.Unschedulable = *e.Unschedulable
	}
}

// TaintID returns KEY:EFFECT, by which Kubernetes tells a Node's taints apart.
func TaintID(taint corev1.Taint) string { return taint.Key + ":" + string(taint.Effect) }

func isControlPlaneTaint(taint corev1.Taint) bool { return taint.Key == controlPlaneKey }

// isStartupTaint reports whether a taint is one that goes when its node is Ready.
func isStartupTaint(taint corev1.Taint) bool {
	return taint.Key == corev1.TaintNodeNotReady || taint.Key == corev1.TaintNodeUnreachable
}

func (c *client) AwaitNode(ctx context.Context, name string, since time.Time, ready bool) error {
	return await(ctx, c.CoreV1().Nodes(), "node", name, func(node *corev1.Node) error {
		at := slices.IndexFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool { return condition.Type == corev1.NodeReady })
		// Heartbeats are kept to the second.
		if at < 0 || node.Status.Conditions[at].LastHeartbeatTime.Time.Before(since.Truncate(time.Second)) {
			return errors.New("the kubelet has not reported since the node started")
		}
		if condition := node.Status.Conditions[at]; ready && condition.Status != corev1.ConditionTrue {
			return fmt.Errorf("the node is not Ready: %s", condition.Message)
		}
		if ready && slices.ContainsFunc(node.Spec.Taints, isStartupTaint) {
			return errors.New("the controller manager has not lifted the node's not-ready taint")
		}
		return nil
	})
}

func (c *client) WhyNoDNS(ctx context.Context) (why string, err error) {
	var dns *appsv1.Deployment
	err = retryCall(ctx, func() error {
		_, err := c.AppsV1().DaemonSets(metav1.NamespaceSystem).Get(ctx, "kube-proxy", metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			why = "there is no kube-proxy"
		} else if err != nil {
			return err
		}
		dns, err = c.AppsV1().Deployments(metav1.NamespaceSystem).Get(ctx, "coredns", metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			why = "there is no CoreDNS"
			return nil
		}
		if err == nil && *dns.Spec.Replicas == 0 {
			why = "there is no CoreDNS: its Deployment in kube-system is scaled to 0"
		}
		return err
	})
	if why != "" || err != nil {
		return why, err
	}
	nodes, err := c.listNodes(ctx)
	if err != nil {
		return "", err
	}
	var blocking string
	for _, node := range nodes.Items {
		at := slices.IndexFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
			return taint.Effect != corev1.TaintEffectPreferNoSchedule && !isStartupTaint(taint) &&
				!slices.ContainsFunc(dns.Spec.Template.Spec.Tolerations, func(t corev1.Toleration) bool { return t.Key == taint.Key || t.Key == "" })
		})
		if at < 0 {
			return "", nil
		}
		blocking = node.Spec.Taints[at].Key
	}
	return "every node has a taint that keeps CoreDNS off, such as " + blocking, nil
}

func (c *client) MarkNodesDown(ctx context.Context, except string) error {
	const down = `{"status": {"conditions": [{"type": "Ready", "status": "Unknown", "reason": "NodeStatusUnknown", "message": "The node belonged to an earlier cluster."}]}}`
	list, err := c.listNodes(ctx)
	if err != nil {
		return err
	}
	for _, node := range list.Items {
		if node.Name == except {
			continue
		}
		err := retryCall(ctx, func() error {
			_, err := c.CoreV1().Nodes().PatchStatus(ctx, node.Name, []byte(down))
			return ignoring(apierrors.IsNotFound, err)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *client) DeleteNode(ctx context.Context, name string) error {
	return retryCall(ctx, func() error {
		now := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}
		// The garbage collector would get to these within a minute. By then a
		// new node of the same name may have taken them for its own.
		err := errors.Join(
			ignoring(apierrors.IsNotFound, c.CoreV1().Nodes().Delete(ctx, name, now)),
			ignoring(apierrors.IsNotFound, c.StorageV1().CSINodes().Delete(ctx, name, now)),
			ignoring(apierrors.IsNotFound, c.CoordinationV1().Leases(corev1.NamespaceNodeLease).Delete(ctx, name, now)),
		)
		pods, listErr := c.podsOn(ctx, name)
		for _, pod := range pods {
			err = errors.Join(err, ignoring(apierrors.IsNotFound, c.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, now)))
		}
		return errors.Join(err, listErr)
	})
}

// FindNode returns the Node object of the machine with a name and some addresses.
// A patch may have registered it under another name.
func FindNode(nodes []Node, name string, addresses []netip.Addr) (Node, bool) {
	at := slices.IndexFunc(nodes, func(node Node) bool { return node.Name == name })
	if at < 0 {
		at = slices.IndexFunc(nodes, func(node Node) bool { return len(node.Addresses) > 0 && slices.Contains(addresses, node.Addresses[0]) })
	}
	if at < 0 {
		return Node{Name: name}, false
	}
	return nodes[at], true
}
