package distro

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
)

// AdjustAddon gives kube-proxy and CoreDNS kjoin's settings. A second call changes nothing.
func AdjustAddon(object runtime.Object) {
	switch object := object.(type) {
	case *appsv1.DaemonSet:
		AvoidSimulatedNodes(object)
		// Like the kubelet, kube-proxy drops a silent control plane in seconds.
		proxy := &object.Spec.Template.Spec.Containers[0]
		for _, name := range []string{"HTTP2_READ_IDLE_TIMEOUT_SECONDS", "HTTP2_PING_TIMEOUT_SECONDS"} {
			if !slices.ContainsFunc(proxy.Env, func(variable corev1.EnvVar) bool { return variable.Name == name }) {
				proxy.Env = append(proxy.Env, corev1.EnvVar{Name: name, Value: "5"})
			}
		}
		// kube-proxy calls only the API, and etcd must not hold the login of the host's proxy.
		for i, variable := range proxy.Env {
			if IsProxyVariable(variable) {
				proxy.Env[i].Value, _ = state.SplitLogin(variable.Value)
			}
		}
	case *appsv1.Deployment:
		serveHostName(&object.Spec.Template.Spec)
		// CoreDNS is ready just after its first probe, and the next would be 10 s later.
		if probe := object.Spec.Template.Spec.Containers[0].ReadinessProbe; probe != nil {
			probe.PeriodSeconds, probe.FailureThreshold = 1, 10
		}
	}
}

// AvoidSimulatedNodes keeps kube-proxy, which tolerates every taint, off simulated nodes. It leaves a user's affinity alone.
func AvoidSimulatedNodes(object runtime.Object) {
	if proxy, ok := object.(*appsv1.DaemonSet); ok && proxy.Spec.Template.Spec.Affinity == nil {
		isReal := []corev1.NodeSelectorRequirement{{Key: config.SimulatedKey, Operator: corev1.NodeSelectorOpDoesNotExist}}
		proxy.Spec.Template.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: isReal}}},
		}}
	}
}

// IsProxyVariable reports whether a variable is one that kubeadm copies from its own environment into pods.
func IsProxyVariable(variable corev1.EnvVar) bool {
	return strings.HasSuffix(strings.ToLower(variable.Name), "_proxy")
}
