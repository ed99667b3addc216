//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kjoin/kjoin/test/internal/harness"
)

// together makes one check of several that each wait for a timeout.
func together(checks ...func() error) func() error {
	return func() error {
		errs := make([]error, len(checks))
		var group sync.WaitGroup
		for i, check := range checks {
			group.Go(func() { errs[i] = check() })
		}
		group.Wait()
		return errors.Join(errs...)
	}
}

func unanswered(from harness.Asker, network, address string) func() error {
	return func() error {
		answer, err := from(network, address)
		if err == nil || !strings.Contains(err.Error(), "timeout") && !strings.Contains(err.Error(), "refused") {
			return fmt.Errorf("%s/%s answers: %q, %v", address, network, answer, err) //nolint:errorlint // it may be nil
		}
		return nil
	}
}

// checkAddressIsShut has the control plane hold the address, since that has the API server.
func (c *networked) checkAddressIsShut(t *testing.T) {
	owner := c.Launch(t, harness.Pod{Node: "control-plane", Script: "listen 8080; sleep", Edit: func(pod *corev1.Pod) {
		for _, port := range []int32{81, 5432} {
			for _, protocol := range []corev1.Protocol{corev1.ProtocolTCP, corev1.ProtocolUDP} {
				ports := &pod.Spec.Containers[0].Ports
				*ports = append(*ports, corev1.ContainerPort{ContainerPort: 8080, HostPort: port, Protocol: protocol})
			}
		}
	}})
	service := c.Expose(t, "database", c.server, corev1.ServiceSpec{
		Type:  corev1.ServiceTypeLoadBalancer,
		Ports: []corev1.ServicePort{{Port: 5432, TargetPort: intstr.FromInt(8080)}},
	})
	nodePort := int(service.Spec.Ports[0].NodePort)
	addresses, near := c.AwaitIngress(t, "database"), c.AskFromPod(t, c.near)
	var open, shut []func() error
	for _, address := range addresses {
		for _, from := range []harness.Asker{harness.AskFromHost, near, c.AskFromPod(t, c.far)} {
			open = append(open, reaches(from, "tcp", at(address, 5432), c.server))
			shut = append(shut, unanswered(from, "udp", at(address, 5432)))
			for _, port := range []int{81, nodePort, 6443, 10250} {
				shut = append(shut, unanswered(from, "tcp", at(address, port)))
			}
		}
	}
	harness.Soon(t, "the Service's port", open...)
	harness.Check(t, together(shut...)())
	for _, node := range []string{"control-plane", "worker"} {
		script := fmt.Sprintf(`for address in %s; do for port in 81 5432 6443 %d; do
			timeout 0.7 bash -c ": </dev/tcp/$address/$port" 2>/dev/null && echo $port &
		done; done; wait`, strings.Join(addresses, " "), nodePort)
		harness.Equal(t, "the ports that "+node+" reaches", c.OnNode(t, node, script), "5432\n5432")
	}
	harness.Check(t, near.Reaches("tcp", at(owner.Status.HostIP, 5432), owner))

	t.Run("a port that is another Service's NodePort", func(t *testing.T) { c.checkPortOfANodePort(t, nodePort) })

	// The hostPort of the same number must not take a client that the Service turns away.
	patch := fmt.Appendf(nil, `{"spec": {"loadBalancerSourceRanges": ["%s/32"]}}`, c.near.Status.PodIP)
	services := c.Client(t).CoreV1().Services("default")
	_, err := services.Patch(t.Context(), "database", types.MergePatchType, patch, metav1.PatchOptions{})
	harness.Check(t, err)
	four, six := at(addresses[0], 5432), at(addresses[1], 5432)
	harness.Soon(t, "loadBalancerSourceRanges", together(reaches(near, "tcp", four, c.server), dropped(near, "tcp", six),
		dropped(harness.AskFromHost, "tcp", four), dropped(c.AskFromPod(t, c.far), "tcp", four)))

	patch = []byte(`{"spec": {"loadBalancerSourceRanges": null, "selector": {"app": "none"}}}`)
	_, err = services.Patch(t.Context(), "database", types.MergePatchType, patch, metav1.PatchOptions{})
	harness.Check(t, err)
	harness.Soon(t, "no endpoints", together(unanswered(near, "tcp", four), unanswered(harness.AskFromHost, "tcp", six)))
	harness.Check(t, together(unanswered(harness.AskFromHost, "tcp", four), unanswered(near, "tcp", six))())
	harness.Check(t, services.Delete(t.Context(), "database", metav1.DeleteOptions{}))
}

func (c *networked) checkPortOfANodePort(t *testing.T, port int) {
	services := c.Client(t).CoreV1().Services("default")
	c.Expose(t, "twin", c.near, corev1.ServiceSpec{
		Type:  corev1.ServiceTypeLoadBalancer,
		Ports: []corev1.ServicePort{{Port: int32(port), TargetPort: intstr.FromInt(8080)}},
	})
	if c.ipvs {
		c.awaitConflict(t, port)
		// Any other port will do.
		port = 8000
		patch := fmt.Appendf(nil, `[{"op": "replace", "path": "/spec/ports/0/port", "value": %d}]`, port)
		_, err := services.Patch(t.Context(), "twin", types.JSONPatchType, patch, metav1.PatchOptions{})
		harness.Check(t, err)
	}
	var open, shut []func() error
	for _, address := range c.AwaitIngress(t, "twin") {
		open = append(open, reaches(harness.AskFromHost, "tcp", at(address, port), c.near))
		shut = append(shut, unanswered(harness.AskFromHost, "tcp", at(address, port)))
	}
	harness.Soon(t, "with an endpoint", open...)
	patch := []byte(`{"spec": {"selector": {"app": "none"}}}`)
	_, err := services.Patch(t.Context(), "twin", types.MergePatchType, patch, metav1.PatchOptions{})
	harness.Check(t, err)
	harness.Soon(t, "without one", together(shut...))
	harness.Check(t, services.Delete(t.Context(), "twin", metav1.DeleteOptions{}))
}

// awaitConflict waits until the Service twin says that it gets no address because of its port.
func (c *networked) awaitConflict(t *testing.T, port int) {
	harness.Soon(t, "the reason for no address", func() error {
		twin, err := c.Client(t).CoreV1().Services("default").Get(t.Context(), "twin", metav1.GetOptions{})
		if err != nil {
			return err
		}
		want := fmt.Sprintf("port %d is a NodePort of default/database", port)
		if len(twin.Status.LoadBalancer.Ingress) > 0 || !strings.Contains(fmt.Sprint(twin.Status.Conditions), want) {
			return fmt.Errorf("the status is %v", &twin.Status)
		}
		return nil
	})
}

// call reads a page of a pod that listens, from the pod's own node.
func (c *networked) call(t *testing.T, pod *corev1.Pod, page string) string {
	t.Helper()
	return c.OnNode(t, pod.Spec.NodeName, fmt.Sprintf("curl -sSg -m 10 'http://%s/%s'", at(pod.Status.PodIP, 8080), page))
}

// burst sends the server a burst in each family, in one flow or in many.
func (c *networked) burst(t *testing.T, from *corev1.Pod, flows string) (checks []func() error) {
	for _, address := range c.server.Status.PodIPs {
		checks = append(checks, func() error {
			sent := c.call(t, from, "burst?flows="+flows+"&address="+at(address.IP, 8080))
			t.Logf("sent %s datagrams to %s", sent, address.IP)
			if strings.HasPrefix(sent, "error") {
				return errors.New(sent)
			}
			return nil
		})
	}
	return checks
}

// checkOverload lets far reach the server, and has near send bursts.
func (c *networked) checkOverload(t *testing.T) {
	near, far := c.AskFromPod(t, c.near), c.AskFromPod(t, c.far)
	four, six := at(c.server.Status.PodIPs[0].IP, 8080), at(c.server.Status.PodIPs[1].IP, 8080)
	enforced := together(reaches(far, "tcp", four, c.server), dropped(near, "tcp", four))
	signal := func(name string) {
		c.OnNode(t, "worker", "systemctl kill --kill-who=main --signal "+name+" kjoin-network-policy")
	}
	survives := func(what, flows string, meanwhile ...func() error) {
		t.Helper()
		meanwhile = append(meanwhile, dropped(near, "tcp", four), dropped(near, "tcp", six), reaches(far, "held", four, c.server))
		if err := together(append(c.burst(t, c.near, flows), meanwhile...)...)(); err != nil {
			t.Errorf("%s: %v", what, err)
		}
		if received := c.call(t, c.server, "received"); received != "0" {
			t.Errorf("%s: %s datagrams got through", what, received)
		}
	}

	c.setPolicy(t, c.server, fmt.Sprintf("ingress: [{from: [{podSelector: {matchLabels: {app: %s}}}]}]", c.far.Name))
	harness.Soon(t, "ingress", enforced, reaches(far, "held", four, c.server))
	survives("one flow", "one", reaches(far, "tcp", four, c.server))
	survives("many flows", "many")
	survives("a killed evaluator", "many", func() error { signal("KILL"); return nil })

	c.setPolicy(t, c.near, "policyTypes: [Egress]")
	harness.Soon(t, "egress", dropped(near, "tcp", at(c.far.Status.PodIP, 8080)), enforced)
	// The queue of an evaluator that gets no CPU overflows on the fastest machine too.
	signal("STOP")
	survives("a stalled evaluator", "many")
	signal("CONT")

	harness.Soon(t, "afterwards", enforced)
	harness.Check(t, together(c.burst(t, c.far, "one")...)())
	received := c.call(t, c.server, "received")
	t.Logf("%s allowed datagrams arrived", received)
	if received == "0" {
		t.Error("no allowed datagram arrived")
	}
	// On a busy machine, the last of them are still in the evaluator's queue or the server's socket.
	harness.Eventually(t, harness.Patience, func() error {
		time.Sleep(time.Second)
		if late := c.call(t, c.server, "received"); late != "0" {
			return fmt.Errorf("%s more allowed datagrams arrived", late)
		}
		return nil
	})

	c.Run(t, harness.Pod{Node: "worker", Script: "burst " + four, Edit: func(pod *corev1.Pod) { pod.Labels = c.near.Labels }})
	harness.Equal(t, "datagrams from a pod that has just started", c.call(t, c.server, "received"), "0")
	policies := c.Client(t).NetworkingV1().NetworkPolicies("default")
	harness.Check(t, policies.Delete(t.Context(), "test", metav1.DeleteOptions{}))
}

// checkNewNode adds a node while only pods may reach DNS, and then takes the node's evaluator away.
func (c *networked) checkNewNode(t *testing.T) {
	c.IsolateDNS(t)
	c.Kjoin(t, "add", "node")
	c.AssertDNS(t, "worker2")

	// kindnetd needs perl.
	c.OnNode(t, "worker2", "rm -f /usr/local/bin/kube-network-policies /usr/bin/perl")
	refused := c.CLI.Fail(t, 1, "start", "node", "worker2", "--name", c.Name())
	harness.Contains(t, refused.Stderr, "kube-system/dns", "cannot be enforced on "+c.Node("worker2"))
	policies := c.Client(t).NetworkingV1().NetworkPolicies("default")
	create := func() error {
		policy := &networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Name: "late"}}
		_, err := policies.Create(t.Context(), policy, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	}
	harness.Contains(t, fmt.Sprint(create()), "cannot be enforced on "+c.Node("worker2"), "fix: ")
	c.Kjoin(t, "delete", "node", "worker2", "--force")
	harness.Soon(t, "a policy without that node", create)
}
