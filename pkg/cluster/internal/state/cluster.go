package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Container is one of a cluster's containers.
type Container struct {
	engine.Container
	Role Role
	// Network and Addresses are its place, even while it is stopped or disconnected.
	Network   string
	Addresses []netip.Addr
	// Slot and Version are set for a node.
	Slot    int
	Version string
}

// IsNode reports whether it is a control plane or a worker.
func (c Container) IsNode() bool { return c.Role == ControlPlane || c.Role == Worker }

// Connected reports whether it is on its network.
func (c Container) Connected() bool { return slices.Contains(c.Networks, c.Network) }

// Up reports whether it runs and can be reached.
func (c Container) Up() bool { return c.Running() && c.Connected() }

// Cluster is the Docker objects of one cluster at one moment.
type Cluster struct {
	Identity
	// Containers are sorted by role, then slot.
	Containers []Container
	Networks   []engine.Network
	Volumes    []engine.Volume
	format     int
}

// List returns every cluster of which anything is left, sorted by name.
func List(ctx context.Context, e engine.Engine) ([]*Cluster, error) {
	containers, err := e.Containers(ctx, LabelCluster)
	if err != nil {
		return nil, err
	}
	networks, err := e.Networks(ctx)
	if err != nil {
		return nil, err
	}
	volumes, err := e.Volumes(ctx, LabelCluster)
	if err != nil {
		return nil, err
	}
	clusters := map[string]*Cluster{}
	owner := func(labels map[string]string) *Cluster {
		name := labels[LabelCluster]
		if clusters[name] == nil {
			clusters[name] = &Cluster{Identity: identityOf(labels)}
		}
		format, _ := strconv.Atoi(labels[labelFormat])
		clusters[name].format = max(clusters[name].format, format)
		return clusters[name]
	}
	for _, container := range containers {
		if container.Labels[labelName] == container.Name {
			cluster := owner(container.Labels)
			cluster.Containers = append(cluster.Containers, describe(container))
		}
	}
	for _, network := range networks {
		if network.Labels[LabelCluster] != "" {
			cluster := owner(network.Labels)
			cluster.Networks = append(cluster.Networks, network)
		}
	}
	for _, volume := range volumes {
		cluster := owner(volume.Labels)
		cluster.Volumes = append(cluster.Volumes, volume)
	}
	for _, cluster := range clusters {
		slices.SortFunc(cluster.Containers, func(a, b Container) int { return cmp.Or(cmp.Compare(a.Role, b.Role), a.Slot-b.Slot) })
	}
	return slices.SortedFunc(maps.Values(clusters), func(a, b *Cluster) int { return strings.Compare(a.Name, b.Name) }), nil
}

func describe(raw engine.Container) Container {
	container := Container{Container: raw, Role: Role(raw.Labels[labelRole]), Network: raw.Labels[labelNetwork], Version: raw.Labels[labelVersion]}
	container.Slot, _ = strconv.Atoi(raw.Labels[labelSlot])
	for text := range strings.SplitSeq(raw.Labels[labelAddresses], ",") {
		if address, err := netip.ParseAddr(text); err == nil {
			container.Addresses = append(container.Addresses, address)
		}
	}
	return container
}

// Find returns a cluster, or an error that names those that exist.
func Find(ctx context.Context, e engine.Engine, name string) (*Cluster, error) {
	clusters, err := List(ctx, e)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, cluster := range clusters {
		if cluster.Name == name {
			return cluster, nil
		}
		names = append(names, cluster.Name)
	}
	if len(names) == 0 {
		return nil, failure.Errorf(failure.ErrNotFound, "there is no cluster %q, nor any other", name)
	}
	return nil, failure.Errorf(failure.ErrNotFound, "there is no cluster %q; the clusters are: %s", name, strings.Join(names, ", "))
}

// With returns the containers that have one of some roles.
func (c *Cluster) With(roles ...Role) []Container {
	return slices.DeleteFunc(slices.Clone(c.Containers), func(container Container) bool { return !slices.Contains(roles, container.Role) })
}

// Nodes returns the control planes, then the workers.
func (c *Cluster) Nodes() []Container { return c.With(ControlPlane, Worker) }

// Services returns the containers that run while the cluster does.
func (c *Cluster) Services() []Container { return c.With(ControlPlane, Worker, Balancer, Registry) }

// Node finds a node by its name, with or without the cluster's in front.
func (c *Cluster) Node(name string) (Container, error) {
	var names []string
	for _, wanted := range []string{name, c.Name + "-" + name} {
		names = nil
		for _, node := range c.Nodes() {
			if node.Name == wanted {
				return node, nil
			}
			names = append(names, node.Name)
		}
	}
	return Container{}, failure.Errorf(failure.ErrNotFound, "the cluster %q has no node %q; its nodes are: %s", c.Name, name, cmp.Or(strings.Join(names, ", "), "none"))
}

// completeMark is a file on each node that the command which made it has finished.
const completeMark = "/etc/kjoin/complete"

// MarkComplete records that a node is finished, and makes it survive restarts of Docker.
func MarkComplete(ctx context.Context, e engine.Engine, id string) error {
	// Either alone counts as finished, so the one that has an effect comes first.
	if err := e.KeepRunning(ctx, id); err != nil {
		return err
	}
	return e.WriteFiles(ctx, id, []engine.File{{Path: completeMark, Mode: 0o644}})
}

// Complete reports whether the command that made a node finished it. The
// restart policy says so cheaply, but the user may have changed that.
func Complete(ctx context.Context, e engine.Engine, node engine.Details) (bool, error) {
	if node.KeptRunning {
		return true, nil
	}
	_, err := e.ReadFile(ctx, node.ID, completeMark)
	if errors.Is(err, failure.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// Finished returns the nodes that were finished.
func (c *Cluster) Finished(ctx context.Context, e engine.Engine) ([]Container, error) {
	return finished(ctx, e, c.Nodes())
}

// DropHalfMadeBalancer takes a load balancer that was not finished out of
// Containers, and returns it. It may lead nowhere, and would not survive a restart.
func (c *Cluster) DropHalfMadeBalancer(ctx context.Context, e engine.Engine) ([]Container, error) {
	balancers := c.With(Balancer)
	if whole, err := finished(ctx, e, balancers); err != nil || len(whole) > 0 {
		return nil, err
	}
	c.Containers = slices.DeleteFunc(c.Containers, func(container Container) bool { return container.Role == Balancer })
	return balancers, nil
}

func finished(ctx context.Context, e engine.Engine, containers []Container) ([]Container, error) {
	var finished []Container
	for _, node := range containers {
		details, err := e.Inspect(ctx, node.ID)
		if errors.Is(err, failure.ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		complete, err := Complete(ctx, e, details)
		if err != nil {
			return nil, err
		}
		if complete {
			finished = append(finished, node)
		}
	}
	return finished, nil
}

// ErrIncomplete returns the error for using a cluster whose creation did not finish.
func (c *Cluster) ErrIncomplete() error {
	return failure.WithFix(failure.Errorf(failure.ErrRefused, "the cluster %q is incomplete: it is still being created, or that did not finish", c.Name),
		fmt.Sprintf("wait, or run `kjoin delete cluster --name %s` and create it again", c.Name))
}
