//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kjoin/kjoin/test/internal/harness"
)

const denyAll = "policyTypes: [Ingress], ingress: []"

// setPolicy replaces the one policy, which selects a pod and has some further fields.
func (c *networked) setPolicy(t *testing.T, pod *corev1.Pod, fields string) {
	t.Helper()
	policy := fmt.Appendf(nil, "apiVersion: networking.k8s.io/v1\nkind: NetworkPolicy\nmetadata: {name: test}\nspec: {podSelector: {matchLabels: {app: %s}}, %s}", pod.Name, fields)
	_, err := c.Client(t).NetworkingV1().NetworkPolicies("default").Patch(t.Context(), "test", types.ApplyYAMLPatchType, policy, metav1.PatchOptions{FieldManager: "test", Force: new(true)})
	harness.Check(t, err)
}

func (c *networked) checkPolicies(t *testing.T) {
	near, far := c.AskFromPod(t, c.near), c.AskFromPod(t, c.far)
	four, six := at(c.server.Status.PodIPs[0].IP, 8080), at(c.server.Status.PodIPs[1].IP, 8080)
	service := "web.default.svc.cluster.local.:80"
	allowed := func(from harness.Asker, address string) func() error { return reaches(from, "tcp", address, c.server) }
	harness.Soon(t, "no policy", allowed(near, four), allowed(far, six), allowed(far, service))

	c.setPolicy(t, c.server, denyAll)
	harness.Soon(t, "the first policy", together(dropped(near, "tcp", four), dropped(far, "udp", six), dropped(far, "tcp", service),
		dropped(c.plain, "tcp", at(c.Ingress(t, "web")[0], 80))), reaches(far, "tcp", at(c.near.Status.PodIP, 8080), c.near))

	c.setPolicy(t, c.server, fmt.Sprintf("ingress: [{from: [{podSelector: {matchLabels: {app: %s}}}], ports: [{port: http}]}]", c.far.Name))
	harness.Soon(t, "a pod selector and a named port", allowed(far, four), allowed(far, six), allowed(far, service),
		dropped(near, "tcp", six), dropped(far, "tcp", at(c.server.Status.PodIP, 8081)))

	const namespace = "ingress: [{from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}}}]}]"
	c.setPolicy(t, c.server, fmt.Sprintf(namespace, "kube-system"))
	harness.Soon(t, "another namespace", dropped(far, "tcp", four))
	c.setPolicy(t, c.server, fmt.Sprintf(namespace, "default"))
	harness.Soon(t, "the pods' namespace", allowed(near, four), allowed(far, four))

	c.setPolicy(t, c.server, fmt.Sprintf("ingress: [{from: [{ipBlock: {cidr: 10.244.0.0/16, except: [%s/32]}}]}]", c.near.Status.PodIP))
	harness.Soon(t, "an ipBlock", dropped(near, "tcp", four), allowed(far, four), dropped(far, "tcp", six))

	c.setPolicy(t, c.near, fmt.Sprintf("policyTypes: [Egress], egress: [{to: [{podSelector: {matchLabels: {app: %s}}}]}]", c.server.Name))
	harness.Soon(t, "egress", allowed(near, four), dropped(near, "tcp", at(c.far.Status.PodIPs[1].IP, 8080)),
		dropped(near, "udp", at(c.Ingress(t, "far")[0], 80)), reaches(far, "tcp", at(c.near.Status.PodIP, 8080), c.near))

	harness.Check(t, c.Client(t).NetworkingV1().NetworkPolicies("default").Delete(t.Context(), "test", metav1.DeleteOptions{}))
	harness.Soon(t, "no policy again", reaches(near, "tcp", at(c.far.Status.PodIP, 8080), c.far))
}
