package harness

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Asker connects to a probe that listens, over "tcp" or "udp". It returns
// that probe's host name and the address that it saw the client at.
type Asker func(network, address string) (string, error)

// AskFromHost is the Asker of this process.
func AskFromHost(network, address string) (string, error) {
	connection, err := net.DialTimeout(network, address, time.Second)
	if err != nil {
		return "", err
	}
	defer connection.Close()
	_ = connection.SetDeadline(time.Now().Add(2 * time.Second))
	if _, err := io.WriteString(connection, "GET / HTTP/1.0\r\n\r\n"); err != nil {
		return "", err
	}
	buffer := make([]byte, 512)
	n, err := connection.Read(buffer)
	return string(buffer[strings.LastIndex(string(buffer[:n]), "\n")+1 : n]), err
}

// AskFromContainer returns the Asker of a plain container.
func AskFromContainer(name string) Asker {
	return func(network, address string) (string, error) {
		result := TryDocker("exec", name, "/probe", "ask", network, address)
		if result.Code != 0 {
			return "", errors.New(result.Stderr)
		}
		return strings.TrimSpace(result.Stdout), nil
	}
}

// AskFromPod returns the Asker of a pod that listens on port 8080. It tells the pod
// from the pod's own node, which no NetworkPolicy keeps out.
func (c *Cluster) AskFromPod(t testing.TB, pod *corev1.Pod) Asker {
	return func(network, address string) (string, error) {
		query := url.Values{"network": {network}, "address": {address}}.Encode()
		answer := c.OnNode(t, pod.Spec.NodeName, fmt.Sprintf("curl -sSg -m 10 'http://%s/ask?%s'", net.JoinHostPort(pod.Status.PodIP, "8080"), query))
		if why, failed := strings.CutPrefix(answer, "error: "); failed {
			return "", errors.New(why)
		}
		return answer, nil
	}
}

// Reaches returns an error unless a pod answers at an address.
func (ask Asker) Reaches(network, address string, pod *corev1.Pod) error {
	answer, err := ask(network, address)
	if err == nil && !strings.HasPrefix(answer, pod.Name+" ") {
		err = fmt.Errorf("the answer is %q", answer)
	}
	if err != nil {
		return fmt.Errorf("%s at %s/%s: %w", pod.Name, address, network, err)
	}
	return nil
}

// IsDropped returns an error unless what is sent to an address is dropped.
func (ask Asker) IsDropped(network, address string) error {
	answer, err := ask(network, address)
	if err == nil || !strings.Contains(err.Error(), "timeout") {
		return fmt.Errorf("%s/%s is not dropped: %q, %v", address, network, answer, err) //nolint:errorlint // it may be nil
	}
	return nil
}

// Listen starts a pod that listens on the ports 8080, named http, and 8081.
func (c *Cluster) Listen(t testing.TB, node string) *corev1.Pod {
	t.Helper()
	return c.Launch(t, Pod{Node: node, Script: "listen 8080; listen 8081; sleep", Edit: func(pod *corev1.Pod) {
		pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{Name: "http", ContainerPort: 8080}}
	}})
}

// IsolateDNS lets only pods reach cluster DNS, with the policy kube-system/dns.
func (c *Cluster) IsolateDNS(t testing.TB) {
	t.Helper()
	pods := networkingv1.NetworkPolicyPeer{NamespaceSelector: &metav1.LabelSelector{}}
	_, err := c.Client(t).NetworkingV1().NetworkPolicies(metav1.NamespaceSystem).Create(t.Context(), &networkingv1.NetworkPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: "dns"},
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: metav1.LabelSelector{MatchLabels: map[string]string{"k8s-app": "kube-dns"}},
			Ingress:     []networkingv1.NetworkPolicyIngressRule{{From: []networkingv1.NetworkPolicyPeer{pods}}},
		},
	}, metav1.CreateOptions{})
	Check(t, err)
}

// Expose creates a Service in every IP family, whose TCP and UDP port 80 lead to a pod's port 8080.
func (c *Cluster) Expose(t testing.TB, name string, pod *corev1.Pod, spec corev1.ServiceSpec) *corev1.Service {
	t.Helper()
	spec.Selector = map[string]string{"app": pod.Name}
	if spec.IPFamilies == nil {
		spec.IPFamilyPolicy = new(corev1.IPFamilyPolicyPreferDualStack)
	}
	if spec.Ports == nil {
		for _, protocol := range []corev1.Protocol{corev1.ProtocolTCP, corev1.ProtocolUDP} {
			spec.Ports = append(spec.Ports, corev1.ServicePort{Name: strings.ToLower(string(protocol)), Protocol: protocol, Port: 80, TargetPort: intstr.FromInt(8080)})
		}
	}
	service, err := c.Client(t).CoreV1().Services(pod.Namespace).Create(t.Context(), &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}, metav1.CreateOptions{})
	Check(t, err)
	return service
}

// Ingress returns the addresses that a Service in the default namespace has now.
func (c *Cluster) Ingress(t testing.TB, name string) (addresses []string) {
	t.Helper()
	service, err := c.Client(t).CoreV1().Services(metav1.NamespaceDefault).Get(t.Context(), name, metav1.GetOptions{})
	Check(t, err)
	for _, ingress := range service.Status.LoadBalancer.Ingress {
		addresses = append(addresses, ingress.IP)
	}
	return addresses
}

// AwaitIngress returns a Service's addresses once it has any.
func (c *Cluster) AwaitIngress(t testing.TB, name string) (addresses []string) {
	t.Helper()
	began := time.Now()
	Eventually(t, Patience, func() error {
		if addresses = c.Ingress(t, name); len(addresses) == 0 {
			return fmt.Errorf("the Service %s has no address", name)
		}
		return nil
	})
	t.Logf("%s has the addresses %s after %.1fs", name, addresses, time.Since(began).Seconds())
	return addresses
}

// Soon waits until all of some checks pass at once, and logs how long it took until they began to.
func Soon(t testing.TB, what string, checks ...func() error) {
	t.Helper()
	began, last := time.Now(), time.Now()
	Eventually(t, Patience/2, func() error {
		last = time.Now()
		for _, check := range checks {
			if err := check(); err != nil {
				return fmt.Errorf("%s: %w", what, err)
			}
		}
		return nil
	})
	t.Logf("%s: after %.1fs", what, last.Sub(began).Seconds())
}
