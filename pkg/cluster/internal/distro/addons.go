package distro

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
)

// hostZone makes CoreDNS answer for the host. A zone of its own leaves the hosts plugin free
// for the user in the main one. The addresses come from a file of the node, since a clone has others.
const hostZone = machine.HostName + `:53 {
    hosts ` + nodefs.HostAddresses + ` {
        reload 0
        fallthrough
    }
    forward . /etc/resolv.conf
}
`

// AdjustAddon gives kube-proxy and CoreDNS kjoin's settings. It leaves alone a workload that it has adjusted before.
func AdjustAddon(object runtime.Object) {
	switch object := object.(type) {
	case *appsv1.DaemonSet:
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
		pod := &object.Spec.Template.Spec
		dns := &pod.Containers[0]
		if slices.ContainsFunc(pod.Volumes, func(volume corev1.Volume) bool { return volume.Name == "host-addresses" }) {
			return
		}
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: "host-addresses", VolumeSource: corev1.VolumeSource{
			HostPath: &corev1.HostPathVolumeSource{Path: nodefs.HostAddresses, Type: new(corev1.HostPathFileOrCreate)},
		}})
		dns.VolumeMounts = append(dns.VolumeMounts, corev1.VolumeMount{Name: "host-addresses", MountPath: nodefs.HostAddresses, ReadOnly: true})
		// CoreDNS is ready just after its first probe, and the next would be 10 s later.
		if probe := dns.ReadinessProbe; probe != nil {
			probe.PeriodSeconds, probe.FailureThreshold = 1, 10
		}
	case *corev1.ConfigMap:
		if corefile, ok := object.Data["Corefile"]; ok {
			object.Data["Corefile"] = corefile + hostZone
		}
	}
}

// IsProxyVariable reports whether a variable is one that kubeadm copies from its own environment into pods.
func IsProxyVariable(variable corev1.EnvVar) bool {
	return strings.HasSuffix(strings.ToLower(variable.Name), "_proxy")
}
