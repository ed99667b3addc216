package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/retry"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Only returns the part of the cluster that has one ID.
func (c *Cluster) Only(id string) *Cluster {
	return c.where(func(labels map[string]string) bool { return labels[labelID] == id })
}

// Named returns some containers, and the volumes that are theirs alone.
func (c *Cluster) Named(names ...string) *Cluster {
	return c.where(func(labels map[string]string) bool { return slices.Contains(names, labels[labelName]) })
}

func (c *Cluster) where(keep func(labels map[string]string) bool) *Cluster {
	var marked []Engine
	if keep(c.Labels()) {
		marked = c.marked
	}
	return &Cluster{
		Identity: c.Identity, engine: c.engine, format: c.format, Outages: c.Outages, volumeEngines: c.volumeEngines, marked: marked,
		otherContainers: slices.DeleteFunc(slices.Clone(c.otherContainers), func(c Container) bool { return !keep(c.labels) }),
		otherVolumes:    slices.DeleteFunc(slices.Clone(c.otherVolumes), func(v engine.Volume) bool { return !keep(v.Labels) }),

		Containers: slices.DeleteFunc(slices.Clone(c.Containers), func(c Container) bool { return !keep(c.labels) }),
		Networks:   slices.DeleteFunc(slices.Clone(c.Networks), func(n engine.Network) bool { return !keep(n.Labels) }),
		Volumes:    slices.DeleteFunc(slices.Clone(c.Volumes), func(v engine.Volume) bool { return !keep(v.Labels) }),
	}
}

// covers reports whether a part of a cluster is all of it.
func (c *Cluster) covers(whole *Cluster) bool {
	return len(c.Containers) == len(whole.Containers) && len(c.Networks) == len(whole.Networks) && len(c.Volumes) == len(whole.Volumes)
}

// Remove removes the containers, networks and volumes. Claims go last, so that
// the name is not free before the rest has gone.
func (c *Cluster) Remove(ctx context.Context) error {
	e, remove := c.engine, func(container Container) error { return container.Remove(ctx) }
	others := slices.DeleteFunc(slices.Clone(c.Containers), func(c Container) bool { return c.Role == Claim })
	if err := plan.Each(append(others, c.otherContainers...), remove); err != nil {
		return err
	}
	if len(c.marked) > 0 && len(c.Outages) > 0 {
		return failure.WithRemedy(fmt.Errorf("the cluster's network, its name, and its containers on that engine are left: %w", c.ErrOutages(nil)),
			"when the engine is back, delete the cluster again", c.Remedy(failure.DeleteCluster))
	}
	err := errors.Join(
		c.removeOtherGenerations(ctx),
		plan.Each(c.Volumes, func(volume engine.Volume) error { return c.removeVolume(ctx, volume) }),
		plan.Each(c.Networks, func(network engine.Network) error { return removeNetwork(ctx, e, network.ID) }),
	)
	if err != nil {
		return err
	}
	if err := plan.Each(c.With(Claim), remove); err != nil {
		return err
	}
	return c.removeEngineVolumes(ctx)
}

// toolLag is how long the container of a command that was killed may take to remove itself.
const toolLag = 10 * time.Second

func (c *Cluster) removeVolume(ctx context.Context, volume engine.Volume) error {
	return whileInUse(ctx, func() error { return cmp.Or(c.volumeEngines[volume.Name], c.engine).RemoveVolume(ctx, volume.Name) })
}

// whileInUse repeats a removal while such a container may be in its way. Swarm too frees a network only a moment after its containers.
func whileInUse(ctx context.Context, remove func() error) error {
	began := time.Now()
	return retry.Until(ctx, 100*time.Millisecond, func() error {
		err := remove()
		if err != nil && (!errors.Is(err, engine.ErrConflict) || time.Since(began) > toolLag) {
			return retry.Stop(err)
		}
		return err
	})
}

// removeNetwork disconnects the user's own containers, which would keep a network in use.
func removeNetwork(ctx context.Context, e Engine, id string) error {
	attached, err := e.Attached(ctx, id)
	if err != nil && !errors.Is(err, failure.ErrNotFound) {
		return err
	}
	for container := range attached {
		// If this fails the removal does too, and says why.
		_ = e.Disconnect(ctx, container, id)
	}
	return whileInUse(ctx, func() error { return e.RemoveNetwork(ctx, id) })
}
