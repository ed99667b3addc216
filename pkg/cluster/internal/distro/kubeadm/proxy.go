package kubeadm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/internal/patch"
	"github.com/kjoin/kjoin/pkg/node"
)

// kubeadm copies its proxy variables into static pods. The node's kubeadm program
// decides whether they keep the proxy's login, and later changes follow that.

// ChangeProxy gives a saved control plane's static pods the cluster's proxy, unless a patch gave them another.
func (d driver) ChangeProxy(ctx context.Context, n state.Container, before state.Proxy) error {
	before = before.WithoutLogins()
	for _, program := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		pod, err := readStaticPod(ctx, n, program)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		if has := proxyOf(pod).WithoutLogins(); has.HTTP != before.HTTP || has.HTTPS != before.HTTPS {
			continue
		}
		if err := setProxyVariables(ctx, n, program, proxyVariablesFor(pod, d.record, n)); err != nil {
			return err
		}
	}
	return nil
}

// setProxyVariables edits a static pod as a tree, since corev1.Pod would drop a field that is newer than it.
func setProxyVariables(ctx context.Context, n node.Node, program string, variables []string) error {
	data, err := n.ReadFile(ctx, staticPodPath(program))
	if err != nil {
		return err
	}
	var pod patch.Object
	if err := yaml.Unmarshal(data, &pod); err != nil {
		return fmt.Errorf("%s: %w", staticPodPath(program), err)
	}
	var container patch.Object
	if containers := patch.Get[patch.List](pod, "spec", "containers"); len(containers) > 0 {
		container, _ = containers[0].(patch.Object)
	}
	if container == nil {
		return fmt.Errorf("%s has no container", staticPodPath(program))
	}
	env := slices.DeleteFunc(patch.Get[patch.List](container, "env"), func(item patch.Value) bool {
		variable, _ := item.(patch.Object)
		return distro.IsProxyVariable(corev1.EnvVar{Name: patch.Get[string](variable, "name")})
	})
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		env = append(env, corev1.EnvVar{Name: name, Value: value})
	}
	container["env"] = env
	if data, err = yaml.Marshal(pod); err != nil {
		return err
	}
	return n.WriteFiles(ctx, node.File{Path: staticPodPath(program), Mode: 0o600, Data: data})
}

// upgradeProxy returns the proxy variables for kubeadm upgrade on a node.
func upgradeProxy(ctx context.Context, record *state.Record, n state.Container) ([]string, error) {
	if n.Role != state.ControlPlane || record.Proxy == record.Proxy.WithoutLogins() {
		return nil, nil
	}
	pod, err := readStaticPod(ctx, n, "kube-apiserver")
	if err != nil {
		return nil, err
	}
	return proxyVariablesFor(pod, record, n), nil
}

// proxyVariablesFor returns a cluster's proxy variables, with the login only if a static pod has one now.
func proxyVariablesFor(pod *corev1.Pod, record *state.Record, n state.Container) []string {
	next := *record
	if has := proxyOf(pod); has == has.WithoutLogins() {
		next.Proxy = next.Proxy.WithoutLogins()
	}
	return machine.ProxyVariables(&next, n.Name())
}

func proxyOf(pod *corev1.Pod) (proxy state.Proxy) {
	for _, variable := range pod.Spec.Containers[0].Env {
		switch variable.Name {
		case "HTTP_PROXY":
			proxy.HTTP = variable.Value
		case "HTTPS_PROXY":
			proxy.HTTPS = variable.Value
		}
	}
	return proxy
}

func staticPodPath(program string) string { return "/etc/kubernetes/manifests/" + program + ".yaml" }

func readStaticPod(ctx context.Context, n node.Node, program string) (*corev1.Pod, error) {
	data, err := n.ReadFile(ctx, staticPodPath(program))
	if err != nil {
		return nil, err
	}
	var pod corev1.Pod
	if err := yaml.Unmarshal(data, &pod); err != nil {
		return nil, fmt.Errorf("%s: %w", staticPodPath(program), err)
	}
	if len(pod.Spec.Containers) == 0 {
		return nil, fmt.Errorf("%s has no container", staticPodPath(program))
	}
	return &pod, nil
}
