package kubeadm

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kjoin/kjoin/pkg/config"
)

var update = flag.Bool("update", false, "rewrite the golden files")

var variants = map[string]func(*Input){
	"ipv4": func(*Input) {},
	"ipv6": func(in *Input) {
		network := &in.Cluster.Networking
		network.IPFamily, network.APIServerAddress = config.IPv6, "::1"
		network.PodSubnet, network.ServiceSubnet = "fd00:10:244::/56", "fd00:10:96::/112"
		in.Addresses, in.JoinEndpoint = []string{"fd00:30::2"}, "[fd00:30::2]:6443"
		in.Host.Rootless = true
	},
	"dual": func(in *Input) {
		network := &in.Cluster.Networking
		network.IPFamily, network.DisableDefaultCNI = config.DualStack, true
		network.PodSubnet, network.ServiceSubnet = "10.244.0.0/16,fd00:10:244::/56", "10.96.0.0/16,fd00:10:96::/112"
		in.Addresses = []string{"172.30.0.2", "fd00:30::2"}
		in.Cluster.FeatureGates = map[string]bool{"AllAlpha": false, "AllBeta": true}
		in.Cluster.RuntimeConfig = map[string]string{"api/alpha": "false"}
		in.Node.Labels = map[string]string{"tier": "web"}
		in.Node.Taints = []config.Taint{{Key: "gpu", Value: "yes", Effect: "NoSchedule"}}
		in.Node.Resources = config.Resources{CPUs: "1.5", Memory: "2Gi"}
		in.Host = Host{CPUs: 4, Memory: 8 << 30, CgroupV1: true}
		in.Timeout, in.TokenTTL, in.ExtraSANs = 3*time.Minute, 4*time.Minute, []string{"demo-api"}
	},
}

// Each file holds the bootstrap node's documents, then a second control
// plane's, then a worker's.
func TestGolden(t *testing.T) {
	for _, version := range []string{"v1.27.3", bothV3, between, bothV4} {
		for name, vary := range variants {
			t.Run(version+"-"+name, func(t *testing.T) {
				first := bootstrap(version)
				vary(&first)
				second := first
				second.Bootstrap = false
				separator := []byte("---\n")
				got := slices.Concat(mustRender(t, first).Config, separator,
					mustRender(t, second).Config, separator, mustRender(t, asWorker(first)).Config)

				file := filepath.Join("testdata", version+"-"+name+".yaml")
				if *update {
					if err := os.WriteFile(file, got, 0o600); err != nil {
						t.Fatal(err)
					}
				}
				want, err := os.ReadFile(file)
				if err != nil {
					t.Fatal(err)
				}
				if diff := cmp.Diff(string(want), string(got)); diff != "" {
					t.Errorf("run with -update if this is meant:\n%s", diff)
				}
			})
		}
	}
}
