package backend

import (
	"errors"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Node finds a node by any name that state.Cluster knows, or by the name that a patch has given its Node object.
func (c *Cluster) Node(name string) (state.Container, error) {
	n, err := c.RecordedNode(c.Record, name)
	if !errors.Is(err, failure.ErrNotFound) {
		return n, err
	}
	// Without the facts, no patched name is known.
	facts, _ := c.Distro.CreationFacts()
	for _, n := range c.Nodes() {
		if facts.ObjectName(n.Name()) == name && name != "" {
			return n, nil
		}
	}
	return n, err
}

// Select returns some nodes by name or, with no names, the nodes and the companions.
func (c *Cluster) Select(names []string) ([]state.Container, error) {
	if len(names) == 0 {
		return c.LongRunning(), nil
	}
	var nodes []state.Container
	for _, name := range names {
		n, err := c.Node(name)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(nodes, func(other state.Container) bool { return other.ID == n.ID }) {
			nodes = append(nodes, n)
		}
	}
	return nodes, nil
}
