package machine

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"

	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/containerd"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// Each node keeps its own part of the config, from which a snapshot makes its container
// again. The Record has only the nodes that the cluster was created with.

func configFile(spec Spec) (node.File, error) {
	data, err := json.MarshalIndent(spec.Config, "", "  ")
	return node.File{Path: nodefs.NodeConfig, Mode: 0o600, Data: data}, err
}

// ConfigOf returns the settings that a node was made with. A node of format 1 has none.
func ConfigOf(ctx context.Context, n node.Node) (settings config.Node, err error) {
	data, err := n.ReadFile(ctx, nodefs.NodeConfig)
	if err == nil {
		err = json.Unmarshal(data, &settings)
	}
	return settings, err
}

// ContainerdConfigOf returns containerd's config as a node has it now, or "" if the node has no file of its own.
func ContainerdConfigOf(ctx context.Context, n node.Node, spec Spec) (string, error) {
	if spec.mountsOver(containerd.ConfigFile) {
		return "", nil
	}
	data, err := n.ReadFile(ctx, containerd.ConfigFile)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(data), err
}
