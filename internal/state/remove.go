package state

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/kjoin/kjoin/internal/engine"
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
	return &Cluster{
		Identity:   c.Identity,
		Containers: slices.DeleteFunc(slices.Clone(c.Containers), func(c Container) bool { return !keep(c.Labels) }),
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
func (c *Cluster) Remove(ctx context.Context, e engine.Engine) error {
	remove := func(container Container) error { return e.Remove(ctx, container.ID) }
	others := slices.DeleteFunc(slices.Clone(c.Containers), func(c Container) bool { return c.Role == Claim })
	if err := Each(others, remove); err != nil {
		return err
	}
	err := errors.Join(
		Each(c.Volumes, func(volume engine.Volume) error { return e.RemoveVolume(ctx, volume.Name) }),
		Each(c.Networks, func(network engine.Network) error { return removeNetwork(ctx, e, network.ID) }),
	)
	if err != nil {
		return err
	}
	return Each(c.With(Claim), remove)
}

// removeNetwork disconnects the user's own containers, which would keep a network in use.
func removeNetwork(ctx context.Context, e engine.Engine, id string) error {
	guests, err := e.Attached(ctx, id)
	if err != nil && !errors.Is(err, engine.ErrNotFound) {
		return err
	}
	for guest := range guests {
		// If this fails the removal does too, and says why.
		_ = e.Disconnect(ctx, guest, id)
	}
	return e.RemoveNetwork(ctx, id)
}

// Each calls do for all items at once, lets every call finish, and joins the errors.
func Each[T any](items []T, do func(T) error) error {
	errs := make([]error, len(items))
	var running sync.WaitGroup
	for i, item := range items {
		running.Go(func() { errs[i] = do(item) })
	}
	running.Wait()
	return errors.Join(errs...)
}
