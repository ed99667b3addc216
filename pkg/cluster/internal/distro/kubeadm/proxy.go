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
	for _, program := range []string{apiServer, controllerManager, scheduler} {
		pod, err := readStaticPod(ctx, n, program)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		if has := pod.proxy().WithoutLogins(); has.HTTP != before.HTTP || has.HTTPS != before.HTTPS {
			continue
		}
		if err := pod.setProxyVariables(ctx, n, proxyVariablesFor(pod, d.record, n)); err != nil {
			return err
		}
	}
	return nil
}

func (p staticPod) setProxyVariables(ctx context.Context, n node.Node, variables []string) error {
	env := slices.DeleteFunc(patch.Get[patch.List](p.container, "env"), func(item patch.Value) bool {
		variable, _ := item.(patch.Object)
		return distro.IsProxyVariable(corev1.EnvVar{Name: patch.Get[string](variable, "name")})
	})
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		env = append(env, corev1.EnvVar{Name: name, Value: value})
	}
	p.container["env"] = env
	data, err := yaml.Marshal(p.tree)
	if err != nil {
		return err
	}
	return n.WriteFiles(ctx, node.File{Path: p.path, Mode: 0o600, Data: data})
}

// upgradeProxy returns the proxy variables for kubeadm upgrade on a node.
func upgradeProxy(ctx context.Context, record *state.Record, n state.Container) ([]string, error) {
	if n.Role != state.ControlPlane || record.Proxy == record.Proxy.WithoutLogins() {
		return nil, nil
	}
	pod, err := readStaticPod(ctx, n, apiServer)
	if err != nil {
		return nil, err
	}
	return proxyVariablesFor(pod, record, n), nil
}

// proxyVariablesFor returns a cluster's proxy variables, with the login only if a static pod has one now.
func proxyVariablesFor(pod staticPod, record *state.Record, n state.Container) []string {
	next := *record
	if has := pod.proxy(); has == has.WithoutLogins() {
		next.Proxy = next.Proxy.WithoutLogins()
	}
	return machine.ProxyVariables(&next, n.Name())
}

// staticPod is a manifest as a tree, since corev1.Pod would drop a field that is newer than it.
type staticPod struct {
	path string
	// container is the first one in tree.
	tree, container patch.Object
}

func (p staticPod) proxy() state.Proxy {
	values := map[string]string{}
	for _, item := range patch.Get[patch.List](p.container, "env") {
		variable, _ := item.(patch.Object)
		values[patch.Get[string](variable, "name")] = patch.Get[string](variable, "value")
	}
	return state.Proxy{HTTP: values["HTTP_PROXY"], HTTPS: values["HTTPS_PROXY"]}
}

func readStaticPod(ctx context.Context, n node.Node, program string) (staticPod, error) {
	pod := staticPod{path: "/etc/kubernetes/manifests/" + program + ".yaml"}
	data, err := n.ReadFile(ctx, pod.path)
	if err != nil {
		return pod, err
	}
	if err := yaml.Unmarshal(data, &pod.tree); err != nil {
		return pod, fmt.Errorf("%s: %w", pod.path, err)
	}
	if containers := patch.Get[patch.List](pod.tree, "spec", "containers"); len(containers) > 0 {
		pod.container, _ = containers[0].(patch.Object)
	}
	if pod.container == nil {
		return pod, fmt.Errorf("%s has no container", pod.path)
	}
	return pod, nil
}
