package fake

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
)

const refusalKind = "Refusal"

// AddPolicy puts a NetworkPolicy in the cluster of a container.
func (w *World) AddPolicy(on, namespace, name string) {
	w.t.Helper()
	policy := &networkingv1.NetworkPolicy{}
	policy.Namespace, policy.Name = namespace, name
	w.withContainer(on, func(c *container) { w.clusterOf(c).objects[objectKey("NetworkPolicy", namespace, name)] = policy })
}

// Refusal returns what the cluster of a container does with new policies because of a node: "Deny", "Warn" or "".
func (w *World) Refusal(on, hostname string) string {
	w.t.Helper()
	binding, ok := w.Object(on, refusalKind, "", hostname).(*admissionv1.ValidatingAdmissionPolicyBinding)
	if !ok {
		return ""
	}
	return string(binding.Spec.ValidationActions[0])
}

func (k *cluster) networkPolicies(namespace string) (names []string) {
	for _, key := range slices.Sorted(maps.Keys(k.objects)) {
		if strings.HasPrefix(key, objectKey("NetworkPolicy", namespace, "")+"/") {
			names = append(names, strings.TrimPrefix(key, "NetworkPolicy/"))
		}
	}
	return names
}

func (a api) NetworkPolicies(ctx context.Context, namespace string) (names []string, err error) {
	err = a.call(ctx, "NetworkPolicies", "", func(k *cluster) error { names = k.networkPolicies(namespace); return nil })
	return names, err
}

func (a api) RefusePolicies(ctx context.Context, refusal kube.Refusal) error {
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{}
	binding.Spec.ValidationActions = []admissionv1.ValidationAction{admissionv1.Deny}
	if refusal.OnlyWarn {
		binding.Spec.ValidationActions[0] = admissionv1.Warn
	}
	return a.call(ctx, "RefusePolicies", "", func(k *cluster) error {
		k.objects[objectKey(refusalKind, "", refusal.Hostname)] = binding
		return nil
	})
}

func (a api) AdmitPolicies(ctx context.Context, hostnames []string) error {
	return a.call(ctx, "AdmitPolicies", "", func(k *cluster) error {
		for _, hostname := range hostnames {
			delete(k.objects, objectKey(refusalKind, "", hostname))
		}
		return nil
	})
}

func (a api) ReadyDNS(ctx context.Context) (replicas map[netip.Addr][]netip.Addr, err error) {
	err = a.call(ctx, "ReadyDNS", "", func(k *cluster) error {
		if k.whyNoDNS() == "" && !a.w.dnsIsStuck() {
			replicas = map[netip.Addr][]netip.Addr{a.on.spec.Endpoint.Addresses[0]: {netip.MustParseAddr("10.244.0.2")}}
		}
		return nil
	})
	return replicas, err
}
