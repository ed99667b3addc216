package harness

import (
	"fmt"
	"testing"
)

// ConfigFile writes a config with some fields for the distribution under test, and returns its path.
func (c CLI) ConfigFile(t testing.TB, fields string) string {
	t.Helper()
	return c.WriteFile(t, Name("cluster")+".yaml", "kind: Cluster\napiVersion: kjoin/v1alpha1\n"+DistributionFields()+fields)
}

// ApplyConfig applies a config with some fields, which must end with an exit code.
func (c *Cluster) ApplyConfig(t testing.TB, code int, fields string, flags ...string) Result {
	t.Helper()
	args := []string{"apply", "cluster", "--name", c.Name(), "--wait", "2m", "--config", c.CLI.ConfigFile(t, fields)}
	return c.CLI.Fail(t, code, append(args, flags...)...)
}

// APIServerFlag returns the field of a config that gives the API server one flag.
func APIServerFlag(name, value string) string {
	return fmt.Sprintf(ByDistribution(
		"kubeadmConfigPatches: ['{kind: ClusterConfiguration, apiServer: {extraArgs: {%s: %q}}}']\n",
		"k0sConfigPatches: ['{spec: {api: {extraArgs: {%s: %q}}}}']\n"), name, value)
}
