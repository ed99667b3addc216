package state

import (
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Removed returns the nodes that a Record calls for, and whose containers are gone.
func (c *Cluster) Removed(record *Record) []Node {
	return slices.DeleteFunc(slices.Clone(record.Nodes), func(n Node) bool {
		return c.IsDown(n.Engine) || len(c.Named(n.Name).Containers) > 0
	})
}

// RemovedNode finds a node of Removed by its name, with or without the cluster's in front,
// or with that of the cluster whose Node objects a clone has.
func (c *Cluster) RemovedNode(record *Record, name string) (Node, bool) {
	for _, n := range c.Removed(record) {
		short := strings.TrimPrefix(n.Name, c.Name+"-")
		if slices.Contains([]string{n.Name, short, record.Installed().Name + "-" + short}, name) {
			return n, true
		}
	}
	return Node{}, false
}

// ErrRemoved says that a node's container is gone, and what mends the cluster.
func (i Identity) ErrRemoved(n Node) error {
	err := failure.Errorf(failure.ErrNotFound, "the container %s was removed", n.Name)
	return failure.WithRemedy(err, "take that node out of the cluster, after which another can be added", i.Remedy(failure.DeleteNode, n.Name))
}

// RecordedNode is Node, but says so if the node's container was removed.
func (c *Cluster) RecordedNode(record *Record, name string) (Container, error) {
	container, err := c.Node(name)
	if removed, found := c.RemovedNode(record, name); err != nil && found {
		return container, c.ErrRemoved(removed)
	}
	if err != nil && record.isSimulated(name) {
		err = failure.Errorf(failure.ErrRefused, "the node %s is simulated, so it has no container", name)
		return container, failure.WithFix(err, "take a real node; a selector leaves the others out with ,!"+config.SimulatedKey)
	}
	return container, err
}

// CheckRunning refuses a node that cannot run a command.
func (i Identity) CheckRunning(n Container) error {
	switch {
	case n.Running():
		return nil
	case n.Paused():
		return failure.WithRemedy(failure.Errorf(failure.ErrRefused, "the node %s is paused", n.Name()), "resume it", i.Remedy(failure.StartNode, n.Name()))
	}
	return failure.WithRemedy(failure.Errorf(failure.ErrRefused, "the node %s is not running", n.Name()), "start it", i.Remedy(failure.StartNode, n.Name()))
}
