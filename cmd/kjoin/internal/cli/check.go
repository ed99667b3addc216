package cli

import (
	"errors"

	"github.com/kjoin/kjoin/pkg/config"
)

func checkRange(flag string, value, least, most int) error {
	if value < least || value > most {
		return usagef("--%s must be from %d to %d, not %d", flag, least, most, value)
	}
	return nil
}

func checkImageFlags(image, version string) error {
	return errors.Join(
		checkNodeFlag("image", config.Node{Image: image}),
		checkFlag("kubernetes-version", config.Cluster{KubernetesVersion: version}))
}

func checkNodeFlag(flag string, node config.Node) error {
	return checkFlag(flag, config.Cluster{Nodes: []config.Node{node}})
}

// checkFlag validates a config that holds nothing but one flag's value. The
// problem is then reported once, by the flag's name, and not for each node.
func checkFlag(flag string, cfg config.Cluster) error {
	_, _, err := cfg.Resolve()
	return asFlagError(flag, err)
}

// asFlagError turns a config validation error into a usage error that names the flag.
func asFlagError(flag string, err error) error {
	if invalid, ok := errors.AsType[*config.Error](err); ok {
		return usagef("--%s: %s", flag, invalid.Problems[0].Message)
	}
	return err
}
