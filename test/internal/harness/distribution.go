package harness

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/kjoin/kjoin/pkg/config"
)

// k0sBinary, if set, makes the tests' clusters run that k0s.
var k0sBinary = os.Getenv("KJOIN_TEST_K0S")

// ByDistribution returns the value for the distribution under test.
func ByDistribution[T any](kubeadm, k0s T) T {
	if k0sBinary != "" {
		return k0s
	}
	return kubeadm
}

// DistributionFields returns the lines of a config file that choose the distribution under test.
func DistributionFields() string {
	return ByDistribution("", fmt.Sprintf("distribution: k0s\nk0sBinary: %q\n", k0sBinary))
}

// PKI returns a control plane's folder of certificates.
func PKI() string { return ByDistribution("/etc/kubernetes/pki", "/var/lib/k0s/pki") }

// nodeImage, if set, is the image of each `create cluster` that names neither an image nor a version.
var nodeImage = os.Getenv("KJOIN_TEST_IMAGE")

// withDistribution makes a command that creates a cluster ask for the distribution and the image under test.
func withDistribution(args []string) []string {
	has := func(arg string) bool { return slices.Contains(args, arg) }
	if len(args) == 0 || args[0] != "create" || !has("cluster") || has("--from-snapshot") {
		return args
	}
	args = slices.Clip(args)
	if nodeImage != "" && !has("--image") && !has("--kubernetes-version") {
		args = append(args, "--image", nodeImage)
	}
	if k0sBinary != "" {
		args = append(args, "--distribution", "k0s", "--k0s-binary", k0sBinary)
	}
	return args
}

// ConfigWithDistribution gives a config, which may be nil, the distribution under test.
func ConfigWithDistribution(cfg *config.Cluster) *config.Cluster {
	if k0sBinary == "" {
		return cfg
	}
	copied := *cmp.Or(cfg, &config.Cluster{})
	copied.Distribution, copied.K0sBinary = config.K0s, k0sBinary
	return &copied
}
