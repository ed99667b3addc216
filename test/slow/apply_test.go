//go:build e2e

package slow

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kjoin/kjoin/test/internal/harness"
	"github.com/kjoin/kjoin/test/internal/observe"
)

const twoNodes = "nodes: [{role: control-plane}, {role: worker}]\n"

// TestApplyPairs gives one cluster each config in turn.
func TestApplyPairs(t *testing.T) {
	cli := harness.NewCLI(t)
	c := cli.Create(t, "pairs")
	cli.SelfSigned(t, "ca", "ca.example")
	policy := cli.WriteFile(t, "policy.yaml", "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: None}]\n")
	for _, step := range []struct{ name, fields string }{
		{"a first worker, gates and APIs", twoNodes + `featureGates: {MutatingAdmissionPolicy: true}
runtimeConfig: {admissionregistration.k8s.io/v1beta1: "true"}`},
		{"a patch for each program", twoNodes + `kubeadmConfigPatches:
- '{kind: ClusterConfiguration, apiServer: {certSANs: [api.example]}, etcd: {local: {extraArgs: {log-level: warn}}}}'
- '{kind: ClusterConfiguration, scheduler: {extraArgs: {v: "2"}}, controllerManager: {extraArgs: {v: "2"}}}'
- '{kind: KubeletConfiguration, maxPods: 77}'
- '{kind: KubeProxyConfiguration, iptables: {syncPeriod: 17s}}'
- '{kind: JoinConfiguration, nodeRegistration: {kubeletExtraArgs: {v: "2", node-labels: a=b}}}'
containerdConfigPatches: ['debug = {level = "warn"}']
caCertificates: [ca.pem]`},
		{"a mount that the API server needs, limits and search domains", fmt.Sprintf(`networking: {dnsSearch: [corp.example]}
kubeadmConfigPatches:
- '{kind: ClusterConfiguration, apiServer: {extraArgs: {audit-policy-file: /policy.yaml},
   extraVolumes: [{name: policy, hostPath: /policy.yaml, mountPath: /policy.yaml, pathType: File}]}}'
nodes:
- {role: control-plane, extraMounts: [{hostPath: %q, containerPath: /policy.yaml}], taints: [{key: a, effect: PreferNoSchedule}]}
- {role: worker, resources: {cpus: "1", memory: 2Gi}}`, policy)},
		{"etcd alone", twoNodes + `kubeadmConfigPatches: ['{kind: ClusterConfiguration, etcd: {local: {extraArgs: {log-level: warn}}}}']`},
		{"nothing", twoNodes},
	} {
		harness.Stage(t, step.name, func(t *testing.T) {
			t.Log(c.ApplyConfig(t, 0, step.fields).Stderr)
			observe.AssertLikeNew(t, c, step.fields, "control-plane", "worker")
		})
	}
}

func TestApplyWithThreeControlPlanes(t *testing.T) {
	const nodes = "nodes: [{role: control-plane}, {role: control-plane%s}, {role: control-plane}]\n"
	c := harness.NewCLI(t).Create(t, "three", "--control-planes", "3")
	client := c.Client(t)
	ctx, stop := context.WithCancel(t.Context())
	var asking sync.WaitGroup
	defer asking.Wait()
	defer stop()
	asking.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			if _, err := client.CoreV1().Namespaces().Get(ctx, "default", metav1.GetOptions{}); err != nil && ctx.Err() == nil {
				t.Errorf("the API did not answer: %v", err)
			}
		}
	})
	mounted := fmt.Sprintf(nodes, ", extraMounts: [{hostPath: ., containerPath: /from-host}]")
	t.Log(c.ApplyConfig(t, 0, mounted+harness.APIServerFlag("event-ttl", "17m")).Stderr)
	harness.Contains(t, c.ApplyConfig(t, 1, mounted+harness.APIServerFlag("no-such-flag", "1")).Stderr, "unknown flag", "undone")
	for _, node := range []string{"control-plane", "control-plane2", "control-plane3"} {
		harness.Contains(t, c.OnNode(t, node, "pgrep -a kube-apiserver"), "--event-ttl=17m")
	}
}

func TestApplyUpgrades(t *testing.T) {
	c := harness.NewCLI(t).Create(t, "newer", "--kubernetes-version", "1.33")
	harness.Contains(t, c.ApplyConfig(t, 0, "").Stderr, "Nothing has changed")
	fields := twoNodes + "kubernetesVersion: '1.34'\n" + harness.APIServerFlag("event-ttl", "17m")
	t.Log(c.ApplyConfig(t, 0, fields).Stderr)
	for _, node := range []string{"control-plane", "worker"} {
		harness.Contains(t, c.NodeObject(t, node).Status.NodeInfo.KubeletVersion, "v1.34.")
	}
	harness.Contains(t, c.OnNode(t, "control-plane", "cat /etc/kubernetes/manifests/kube-apiserver.yaml"), "--event-ttl=17m", ":v1.34.")
	harness.Contains(t, c.ApplyConfig(t, 0, fields).Stderr, "Nothing has changed")
}
