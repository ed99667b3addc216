package k0s

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/patch"
)

// changeable has the fields under spec that take effect when a controller restarts. The kubelets read theirs from
// a ConfigMap that k0s writes at no known time, so those are not among them.
var changeable = []string{"api.extraArgs", "api.sans", "controllerManager", "scheduler", "storage.etcd.extraArgs"}

// Settings implements distro.Reconfigurer.
func (d driver) Settings(r distro.Request) (distro.Settings, error) {
	settings := distro.Settings{Fixed: map[string]string{}, Nodes: map[string]distro.NodeSettings{}}
	for _, spec := range r.Nodes {
		in := installationOf(d.record, r, spec)
		cluster, err := in.clusterConfig()
		if err != nil {
			return settings, err
		}
		own := distro.NodeSettings{Programs: map[string]string{name: distro.Text(spec.Config.Resources)}}
		if spec.IsControlPlane() {
			own.Programs[name] += distro.Text(cluster)
		}
		for _, taint := range spec.Config.Taints {
			own.Taints = append(own.Taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: corev1.TaintEffect(taint.Effect)})
		}
		if settings.Nodes[spec.Name] = own; !spec.Bootstrap {
			continue
		}
		for _, field := range changeable {
			patch.Take(cluster, strings.Split("spec."+field, ".")...)
		}
		for field, value := range patch.Get[patch.Object](cluster, "spec") {
			settings.Fixed["k0s's spec."+field] = distro.Text(value)
		}
	}
	return settings, nil
}

// Reconfigure implements distro.Reconfigurer. k0s restarts all of a node's programs at once.
func (d driver) Reconfigure(
	ctx context.Context, cluster distro.Distribution, r distro.Request, n state.Container, programs []string,
) error {
	spec := r.SpecOf(n)
	args, err := installationOf(d.record, r, spec).writeConfig(ctx, n)
	if err != nil {
		return err
	}
	if err := script(ctx, n, append([]string{"reinstall"}, args...)...); err != nil || len(programs) == 0 {
		return err
	}
	if err := script(ctx, n, "restart", args[0]); err != nil {
		return err
	}
	if !spec.IsControlPlane() {
		return distro.AwaitListening(ctx, n, "kubelet")
	}
	if err := cluster.AwaitAPIServer(ctx, n); err != nil {
		return err
	}
	return distro.AwaitListening(ctx, n, "kube-controller-manager", "kube-scheduler", "kubelet")
}

// Publish implements distro.Reconfigurer. The Settings have no Shared ones.
func (driver) Publish(context.Context, distro.Distribution, distro.Request, []state.Container, []string) ([]string, error) {
	return nil, nil
}
