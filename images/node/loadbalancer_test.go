//go:build linux

package node_test

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type edit = func(*corev1.Service)

// service returns a Service of type LoadBalancer.
func service(name string, edits ...edit) corev1.Service {
	s := corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer, IPFamilies: []corev1.IPFamily{corev1.IPv4Protocol}},
	}
	for _, change := range edits {
		change(&s)
	}
	return s
}

func has(address string) edit {
	return func(s *corev1.Service) {
		s.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: address}}
	}
}

// given marks an address as one that kjoin set some time ago.
func given(address string, ago time.Duration) edit {
	return func(s *corev1.Service) {
		s.Status.Conditions = []metav1.Condition{{
			Type: "kjoin.io/LoadBalancerAddress", Status: metav1.ConditionTrue, Message: address, LastTransitionTime: metav1.NewTime(time.Now().Add(-ago)),
		}}
	}
}

func owns(address string) edit {
	return func(s *corev1.Service) { has(address)(s); given(address, time.Hour)(s) }
}

func asks(address string) edit { return func(s *corev1.Service) { s.Spec.LoadBalancerIP = address } }

func port(number int32, protocol corev1.Protocol) edit {
	return func(s *corev1.Service) {
		s.Spec.Ports = append(s.Spec.Ports, corev1.ServicePort{Port: number, Protocol: protocol})
	}
}

// nodePort adds a TCP port that has a NodePort.
func nodePort(number, onNodes int32) edit {
	return func(s *corev1.Service) {
		s.Spec.Ports = append(s.Spec.Ports, corev1.ServicePort{Port: number, NodePort: onNodes, Protocol: corev1.ProtocolTCP})
	}
}

func from(ranges ...string) edit {
	return func(s *corev1.Service) { s.Spec.LoadBalancerSourceRanges = ranges }
}

func written(version string) edit { return func(s *corev1.Service) { s.ResourceVersion = version } }

// decide runs the real program on Services, oldest first. It shortens each patch to its addresses and reasons.
func decide(t *testing.T, services []corev1.Service, ipvs bool) (decisions []string) {
	for i := range services {
		services[i].CreationTimestamp = metav1.Unix(int64(i+1), 0)
	}
	list, err := json.Marshal(corev1.ServiceList{Items: services})
	if err != nil {
		t.Fatal(err)
	}
	jq := exec.CommandContext(t.Context(), findTool(t, "jq"),
		"-r", "--arg", "pool", "10.0.0.1 10.0.0.2 fd00::1", "--argjson", "ipvs", strconv.FormatBool(ipvs), "-f", "files/load-balancer.jq")
	jq.Stdin, jq.Stderr = bytes.NewReader(list), t.Output()
	output, err := jq.Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(output)) {
		words := strings.SplitN(strings.TrimSpace(line), " ", 4)
		if words[0] == "patch" {
			var patch corev1.Service
			if err := json.Unmarshal([]byte(words[3]), &patch); err != nil {
				t.Fatal(err)
			}
			words = []string{"patch", words[2]}
			for _, ingress := range patch.Status.LoadBalancer.Ingress {
				words = append(words, ingress.IP)
			}
			for _, condition := range patch.Status.Conditions {
				words = append(words, condition.Reason)
			}
		}
		decisions = append(decisions, strings.Join(words, " "))
	}
	return decisions
}

func TestLoadBalancerDecisions(t *testing.T) {
	t.Parallel()
	dual := func(s *corev1.Service) {
		s.Spec.IPFamilies = []corev1.IPFamily{corev1.IPv6Protocol, corev1.IPv4Protocol}
	}
	ownsBoth := func(s *corev1.Service) {
		dual(s)
		given("fd00::1 10.0.0.2", time.Hour)(s)
		s.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: "fd00::1"}, {IP: "10.0.0.2"}}
	}
	plain := func(s *corev1.Service) { s.Spec.Type = corev1.ServiceTypeClusterIP }
	for name, tc := range map[string]struct {
		services []corev1.Service
		want     []string
	}{
		"new Services": {
			[]corev1.Service{service("a"), service("b", dual), service("c", plain)},
			[]string{"patch a 10.0.0.1 Assigned", "patch b fd00::1 10.0.0.2 Assigned"},
		},
		"an older Service does not take a newer one's address": {
			[]corev1.Service{service("a"), service("b", owns("10.0.0.1"))},
			[]string{"serve 10256 10.0.0.1", "patch a 10.0.0.2 Assigned"},
		},
		"new Services go in the order of their writes": {
			[]corev1.Service{service("a", written("10")), service("b", written("9"))},
			[]string{"patch b 10.0.0.1 Assigned", "patch a 10.0.0.2 Assigned"},
		},
		"externalTrafficPolicy Local": {
			[]corev1.Service{service("a", owns("10.0.0.2"), func(s *corev1.Service) { s.Spec.HealthCheckNodePort = 31000 })},
			[]string{"serve 31000 10.0.0.2"},
		},
		"ports": {
			[]corev1.Service{service("a", owns("10.0.0.2"), port(53, corev1.ProtocolUDP), port(80, corev1.ProtocolTCP))},
			[]string{"serve 10256 10.0.0.2", "admit 10.0.0.2 udp 53", "admit 10.0.0.2 tcp 80"},
		},
		"source ranges of one family shut the other": {
			[]corev1.Service{service("a", ownsBoth, port(80, corev1.ProtocolTCP), from(" 10.1.0.0/16"))},
			[]string{"serve 10256 fd00::1 10.0.0.2", "admit 10.0.0.2 tcp 80 10.1.0.0/16", "admit 10.0.0.2 tcp 80 10.0.0.2"},
		},
		"the range of every address": {
			[]corev1.Service{service("a", ownsBoth, port(80, corev1.ProtocolTCP), from("0.0.0.0/0"))},
			[]string{"serve 10256 fd00::1 10.0.0.2", "admit fd00::1 tcp 80", "admit 10.0.0.2 tcp 80"},
		},
		"source ranges in the annotation": {
			[]corev1.Service{service("a", owns("10.0.0.2"), port(80, corev1.ProtocolTCP), func(s *corev1.Service) {
				s.Annotations = map[string]string{corev1.AnnotationLoadBalancerSourceRangesKey: "10.1.0.0/16, 10.2.0.0/16"}
			})},
			[]string{"serve 10256 10.0.0.2", "admit 10.0.0.2 tcp 80 10.1.0.0/16", "admit 10.0.0.2 tcp 80 10.2.0.0/16"},
		},
		"a Service becomes dual-stack": {
			[]corev1.Service{service("a", owns("10.0.0.2"), dual)},
			[]string{"patch a fd00::1 10.0.0.2 Assigned"},
		},
		"an address from another network": {
			[]corev1.Service{service("a", owns("10.9.9.9")), service("b", owns("10.0.0.1"))},
			[]string{"patch a 10.0.0.2 Assigned", "serve 10256 10.0.0.1"},
		},
		"two control planes gave one address": {
			[]corev1.Service{service("a", owns("10.0.0.1")), service("b", owns("10.0.0.1"))},
			[]string{"serve 10256 10.0.0.1", "patch b 10.0.0.2 Assigned"},
		},
		"no address is left": {
			[]corev1.Service{service("a", owns("10.0.0.1")), service("b", owns("10.0.0.2")), service("c", dual)},
			[]string{"serve 10256 10.0.0.1", "serve 10256 10.0.0.2", "patch c NoAddress"},
		},
		"loadBalancerIP": {
			[]corev1.Service{service("a", asks("10.0.0.2")), service("b", asks("10.0.0.2")), service("c", asks("10.9.9.9"))},
			[]string{"patch a 10.0.0.2 Assigned", "patch b NoAddress", "patch c NoAddress"},
		},
		"a class": {
			[]corev1.Service{service("a", func(s *corev1.Service) { s.Spec.LoadBalancerClass = new("other") })},
			nil,
		},
		"another controller's address, even from the pool": {
			[]corev1.Service{service("a", has("10.0.0.1")), service("b")},
			[]string{"patch b 10.0.0.2 Assigned"},
		},
		"another controller replaced the address": {
			[]corev1.Service{service("a", owns("10.0.0.1"), has("10.9.9.9"))},
			[]string{"patch a"},
		},
		"another controller removed the address": {
			[]corev1.Service{service("a", given("10.0.0.1", 0)), service("b", given("10.0.0.2", time.Minute))},
			[]string{"patch b 10.0.0.1 Assigned", "wait"},
		},
		"no longer a load balancer": {
			[]corev1.Service{service("a", given("10.0.0.1", 0), plain)},
			[]string{"patch a"},
		},
		"MetalLB is installed": {
			[]corev1.Service{service("metallb-webhook-service", plain), service("a"), service("b", owns("10.0.0.1"))},
			[]string{"serve 10256 10.0.0.1"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(tc.want, decide(t, tc.services, false)); diff != "" {
				t.Errorf("decisions (-want +got):\n%s", diff)
			}
		})
	}
}

func TestOnlyIPVSWithholdsAnAddressForANodePort(t *testing.T) {
	t.Parallel()
	other := service("other", nodePort(80, 30001), func(s *corev1.Service) { s.Spec.Type = corev1.ServiceTypeNodePort })
	const assigned, refused = "patch a 10.0.0.1 Assigned", "patch a NoAddress"
	for name, tc := range map[string]struct {
		service  corev1.Service
		withIPVS string
	}{
		"another Service's NodePort": {service("a", nodePort(30001, 30002)), refused},
		"another port's NodePort":    {service("a", nodePort(30002, 30003), nodePort(80, 30002)), refused},
		"the port's own NodePort":    {service("a", nodePort(30002, 30002)), assigned},
		"another protocol":           {service("a", port(30001, corev1.ProtocolUDP)), assigned},
	} {
		equal(t, name+" with IPVS", []string{tc.withIPVS}, decide(t, []corev1.Service{other, tc.service}, true))
		equal(t, name, []string{assigned}, decide(t, []corev1.Service{other, tc.service}, false))
	}
}
