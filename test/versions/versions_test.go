//go:build e2e

// Package versions runs real clusters on each supported minor version that conda-forge has.
package versions

import (
	"os"
	"strings"
	"testing"

	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/test/internal/harness"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }

// file has patches as kind's users write them: with no version, and extraArgs as a map.
const file = `kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
kubeadmConfigPatches:
- |
  kind: ClusterConfiguration
  apiServer:
    extraArgs:
      event-ttl: 17m
nodes:
- role: control-plane
- role: worker
  kubeadmConfigPatches:
  - |
    kind: JoinConfiguration
    nodeRegistration:
      kubeletExtraArgs:
        max-pods: "77"
`

func TestVersions(t *testing.T) {
	for _, version := range []string{"v1.29.4", "v1.30.3", "v1.31.4", "v1.32.3", "v1.33.4", config.DefaultKubernetesVersion} {
		t.Run(version, func(t *testing.T) {
			cli := harness.NewCLI(t)
			c := cli.Create(t, strings.ReplaceAll(version, ".", "-"), "--kubernetes-version", version, "--config", cli.WriteFile(t, "cluster.yaml", file))
			c.AssertNodes(t, "control-plane", "worker")
			worker := c.NodeObject(t, "worker")
			harness.Equal(t, "the kubelet's version", worker.Status.NodeInfo.KubeletVersion, version)
			harness.Equal(t, "the worker's patch", worker.Status.Capacity.Pods().Value(), 77)
			c.AssertDNS(t, "worker")
			harness.Equal(t, "a file on a volume", c.Run(t, harness.Pod{Claim: c.Claim(t), Script: "write /data/file kept; read /data/file"}), "kept")

			c.Kjoin(t, "add", "node", "--role", "control-plane")
			c.AssertNodes(t, "control-plane", "control-plane2", "worker")
			served, err := c.Client(t).Discovery().ServerVersion()
			harness.Check(t, err)
			harness.Equal(t, "the API server's version", served.GitVersion, version)
			for _, node := range []string{"control-plane", "control-plane2"} {
				harness.Contains(t, c.OnNode(t, node, "pgrep -a -x kube-apiserver"), "--event-ttl=17m")
			}
			c.AssertDNS(t, "control-plane2")
		})
	}
}
