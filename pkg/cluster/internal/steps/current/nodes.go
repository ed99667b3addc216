// Package current reads a cluster that exists as a config, and compares configs with it.
package current

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/config"
)

// Node is a node with its part of the config.
type Node struct {
	state.Container
	// Config counts now. It lacks the label that kjoin gives each node of a spread cluster.
	Config config.Node
	// Stored is what the node's own file says, which an apply that has not finished may have changed.
	Stored config.Node
	// IsFormat1 says that the node has no such file.
	IsFormat1 bool
}

// Nodes returns the complete nodes that the Record lists, in the order in which they joined.
func Nodes(ctx context.Context, cluster *backend.Cluster) ([]Node, error) {
	var nodes []*Node
	for _, listed := range cluster.Record.Nodes {
		for _, n := range cluster.Complete {
			if n.Name() == listed.Name {
				nodes = append(nodes, &Node{Container: n})
			}
		}
	}
	if err := plan.Each(nodes, func(n *Node) error { return n.read(ctx, cluster.Record) }); err != nil {
		return nil, err
	}
	var all []Node
	for _, n := range nodes {
		all = append(all, *n)
	}
	return all, nil
}

func (n *Node) read(ctx context.Context, record *state.Record) (err error) {
	n.Stored, err = machine.ConfigOf(ctx, n)
	if n.IsFormat1 = errors.Is(err, fs.ErrNotExist); n.IsFormat1 {
		n.Stored, err = config.Node{Role: config.Role(n.Role)}, nil
		if at := slices.Index(record.Config.NodeNames(), n.Name()); at >= 0 {
			n.Stored = record.Config.Nodes[at]
		}
	}
	n.Config = n.Stored
	if work, begun := record.Unfinished.Nodes[n.Slot]; begun {
		n.Config = work.Before
	}
	n.Config = n.withoutZone(n.Config)
	return err
}

func (n Node) withoutZone(settings config.Node) config.Node {
	settings.Labels = maps.Clone(settings.Labels)
	maps.DeleteFunc(settings.Labels, func(key, value string) bool {
		return key == corev1.LabelTopologyZone && value == n.EngineName && value != ""
	})
	return settings
}

// Differences returns the fields in which a part of a config differs from the node's, but for the image.
func (n Node) Differences(wanted config.Node) []string {
	has, wanted := n.Config, n.withoutZone(wanted)
	has.Image, wanted.Image = "", ""
	has.Hooks, wanted.Hooks = withoutFinalNewlines(has.Hooks), withoutFinalNewlines(wanted.Hooks)
	has.Engine, wanted.Engine = n.EngineName, cmp.Or(wanted.Engine, n.EngineName)
	return differentFields("", encode(has), encode(wanted))
}

// WithRole returns those of some nodes that have a role.
func WithRole(nodes []Node, role config.Role) []Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n Node) bool { return n.Role != state.Role(role) })
}
