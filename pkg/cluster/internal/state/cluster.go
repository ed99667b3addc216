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

// Engine is the calls that find, make and remove a cluster's objects.
type Engine interface {
	engine.ContainerEngine
	engine.Lister
	Networks(ctx context.Context) ([]engine.Network, error)
	Attached(ctx context.Context, network string) (map[string][]netip.Addr, error)
	RemoveNetwork(ctx context.Context, network string) error
	Volumes(ctx context.Context, label string) ([]engine.Volume, error)
	CreateVolume(ctx context.Context, volume engine.Volume) error
	RemoveVolume(ctx context.Context, volume string) error
	Info(ctx context.Context) (engine.Info, error)
	Reach(ctx context.Context, name string) (Engine, error)
}

// Cluster is the Docker objects of one cluster at one moment.
type Cluster struct {
	Identity
	// Containers are sorted by role, then slot.
	Containers []Container
	Networks   []engine.Network
	Volumes    []engine.Volume
	// Outages are the engines of a spread cluster whose objects are missing here.
	Outages []Outage
	// otherContainers and otherVolumes are of another generation, and do not count.
	otherContainers []Container
	otherVolumes    []engine.Volume
	format          int
	engine          Engine
	// In a spread cluster, volumeEngines says where each of Volumes is, and marked where the EngineVolume may be.
	volumeEngines map[string]Engine
	marked        []Engine
}

// List returns every cluster of which anything is left, sorted by name.
func List(ctx context.Context, e Engine) ([]*Cluster, error) {
	clusters, err := listOn(ctx, e)
	for i := 0; i < len(clusters) && err == nil; i++ {
		clusters[i], err = gather(ctx, e, clusters[i])
	}
	if err != nil {
		return nil, err
	}
	return clusters, nil
}

// listOn returns what one engine has of each cluster.
func listOn(ctx context.Context, e Engine) ([]*Cluster, error) {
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
			clusters[name] = &Cluster{Identity: identityOf(labels), engine: e}
		}
		format, _ := strconv.Atoi(labels[labelFormat])
		clusters[name].format = max(clusters[name].format, format)
		return clusters[name]
	}
	for _, container := range containers {
		if isOwn(container) {
			cluster := owner(container.Labels)
			// The loser of a race for the name may still be checking the host, under an ID of its own.
			if len(cluster.With(Tool)) == len(cluster.Containers) {
				cluster.Identity = identityOf(container.Labels)
			}
			cluster.Containers = append(cluster.Containers, describe(e, container))
		}
	}
	for _, network := range networks {
		if network.Labels[LabelCluster] != "" {
			cluster := owner(network.Labels)
			cluster.Networks = append(cluster.Networks, network)
		}
	}
	for _, volume := range volumes {
		if cluster := owner(volume.Labels); volume.Name != cluster.EngineVolume().Name {
			cluster.Volumes = append(cluster.Volumes, volume)
		}
	}
	for _, cluster := range clusters {
		cluster.setAsideOtherGenerations()
		cluster.sortContainers()
	}
	return slices.SortedFunc(maps.Values(clusters), func(a, b *Cluster) int { return strings.Compare(a.Name, b.Name) }), nil
}

func (c *Cluster) sortContainers() {
	slices.SortFunc(c.Containers, func(a, b Container) int { return cmp.Or(cmp.Compare(a.Role, b.Role), a.Slot-b.Slot) })
}

// Find returns a cluster, or an error that names those that exist.
func Find(ctx context.Context, e Engine, name string) (*Cluster, error) {
	clusters, err := listOn(ctx, e)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, cluster := range clusters {
		if cluster.Name == name {
			return gather(ctx, e, cluster)
		}
		names = append(names, cluster.Name)
	}
	if len(names) == 0 {
		return nil, failure.Errorf(failure.ErrNotFound, "there is no cluster %q, nor any other", name)
	}
	return nil, failure.Errorf(failure.ErrNotFound, "there is no cluster %q; the clusters are: %s", name, strings.Join(names, ", "))
}

// Again returns the cluster of the same name as it is now.
func (c *Cluster) Again(ctx context.Context) (*Cluster, error) { return Find(ctx, c.engine, c.Name) }

// With returns the containers that have one of some roles.
func (c *Cluster) With(roles ...Role) []Container { return WithRole(c.Containers, roles...) }

// Nodes returns the control planes, then the workers.
func (c *Cluster) Nodes() []Container { return c.With(ControlPlane, Worker) }

// LongRunning returns the nodes and the companions.
func (c *Cluster) LongRunning() []Container {
	return slices.DeleteFunc(slices.Clone(c.Containers), func(each Container) bool { return !each.isLongRunning() })
}

// Node finds a node by its name, with or without the cluster's in front, or by its host name.
// In a clone, the host name is the name of the Node object.
func (c *Cluster) Node(name string) (Container, error) {
	var names []string
	for _, wanted := range []string{name, c.Name + "-" + name} {
		names = nil
		for _, node := range c.Nodes() {
			if node.Name() == wanted || node.Hostname() == wanted {
				return node, nil
			}
			names = append(names, node.Name())
		}
	}
	if err := c.ErrOutages(nil); err != nil {
		return Container{}, fmt.Errorf("none of the engines that answer has the node %q: %w", name, err)
	}
	if len(names) == 0 && c.ControlPlanesRemoved() {
		return Container{}, failure.Errorf(failure.ErrNotFound, "%w", c.errNoControlPlane())
	}
	return Container{}, failure.Errorf(failure.ErrNotFound, "the cluster %q has no node %q; its nodes are: %s", c.Name, name, cmp.Or(strings.Join(names, ", "), "none"))
}

// ErrIncomplete returns the error for using a cluster whose creation did not finish, or whose control planes are gone.
func (c *Cluster) ErrIncomplete() error {
	if err := cmp.Or(c.ErrOutages(nil), c.errNoControlPlane()); err != nil {
		return err
	}
	return failure.WithRemedy(failure.Errorf(failure.ErrRefused, "the cluster %q is incomplete: it is still being created, or that did not finish", c.Name),
		"wait, or delete it so that it can be created again", c.Remedy(failure.DeleteCluster))
}

// ConfirmStates corrects the states of the containers that are listed as running or paused. Docker updates its
// listing only after it has written a state to disk, so one that changed on a full disk stays listed as before.
func (c *Cluster) ConfirmStates(ctx context.Context) error {
	for i, container := range c.Containers {
		if container.Role == Tool || !container.Alive() {
			continue
		}
		details, err := container.Inspect(ctx)
		if errors.Is(err, failure.ErrNotFound) {
			continue
		} else if err != nil {
			return err
		}
		c.Containers[i].State = details.State
	}
	return nil
}
