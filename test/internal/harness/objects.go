package harness

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Claim creates a claim of the default class in the default namespace, and returns its name.
func (c *Cluster) Claim(t testing.TB) string {
	t.Helper()
	claim, err := c.Client(t).CoreV1().PersistentVolumeClaims(metav1.NamespaceDefault).Create(t.Context(), &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: Name("claim")},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Mi")}},
		},
	}, metav1.CreateOptions{})
	Check(t, err)
	return claim.Name
}

// NodeObject returns the Node of a node such as "worker2".
func (c *Cluster) NodeObject(t testing.TB, short string) *corev1.Node {
	t.Helper()
	node, err := c.Client(t).CoreV1().Nodes().Get(t.Context(), c.Node(short), metav1.GetOptions{})
	Check(t, err)
	return node
}

// IsReady reports whether a Node is Ready.
func IsReady(node corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
		return condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue
	})
}

// AssertNodes checks that the cluster has just these nodes, such as "worker2",
// both as containers and as Nodes, and that they are Ready now.
func (c *Cluster) AssertNodes(t testing.TB, want ...string) {
	t.Helper()
	list, err := c.Client(t).CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	Check(t, err)
	var objects, containers []string
	for _, node := range list.Items {
		objects = append(objects, strings.TrimPrefix(node.Name, c.Node("")))
		if !IsReady(node) {
			t.Errorf("%s is not Ready: %v", node.Name, node.Status.Conditions)
		}
	}
	for _, node := range c.Describe(t).Nodes {
		containers = append(containers, strings.TrimPrefix(node.Name, c.Node("")))
	}
	want = slices.Sorted(slices.Values(want))
	Equal(t, "Node objects", objects, want)
	Equal(t, "containers", containers, want)
}

// AssertDNS checks that a new pod, on a node or with "" on any, resolves the API's Service at its first try.
func (c *Cluster) AssertDNS(t testing.TB, node string) {
	t.Helper()
	service, err := c.Client(t).CoreV1().Services(metav1.NamespaceDefault).Get(t.Context(), "kubernetes", metav1.GetOptions{})
	Check(t, err)
	Equal(t, fmt.Sprintf("the API's address as a pod on %q resolves it", node), c.Run(t, Pod{Node: node, Script: "resolve kubernetes.default"}), service.Spec.ClusterIP)
}
