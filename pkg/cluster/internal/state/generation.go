package state

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
)

// A restore replaces all of a cluster's containers and volumes, and Docker can change
// only one thing at a time. So the replacements are a new generation of the cluster. Their
// containers are made under names that end in stagedSuffix, and do not count until one of
// them is renamed to end in committedSuffix. From then on, the old ones do not count.
// One container is replaced in the same way, but within its generation.
const (
	stagedSuffix    = ".staged"
	committedSuffix = ".committed"
)

// NextGeneration returns the identity with which to make the cluster's replacements.
func (i Identity) NextGeneration() Identity {
	i.Generation, i.Staged = i.Generation+1, true
	return i
}

// Commit makes a staged container count, and with it its generation.
func (c Container) Commit(ctx context.Context) error {
	return c.Engine.Rename(ctx, c.ID, c.Name()+committedSuffix)
}

// Settle finishes or undoes a replacement of containers. It removes the containers and volumes that
// do not count, and gives the others their own names. The caller must hold the cluster's lock.
func Settle(ctx context.Context, e Engine, name string) error {
	c, err := Find(ctx, e, name)
	if err != nil {
		return err
	}
	if err := c.removeOtherGenerations(ctx); err != nil {
		return err
	}
	// The committed one is among them, so the generation counts at every moment.
	return plan.Each(c.Containers, func(container Container) error {
		if container.suffix == "" {
			return nil
		}
		return c.engine.Rename(ctx, container.ID, container.Name())
	})
}

func (c *Cluster) removeOtherGenerations(ctx context.Context) error {
	if err := plan.Each(c.otherContainers, func(container Container) error { return container.Remove(ctx) }); err != nil {
		return err
	}
	return plan.Each(c.otherVolumes, func(volume engine.Volume) error { return c.removeVolume(ctx, volume) })
}

// isOwn reports whether a container that has kjoin's labels was made by kjoin.
func isOwn(listed engine.Summary) bool {
	suffix, ok := strings.CutPrefix(listed.Name, listed.Labels[labelName])
	return ok && slices.Contains([]string{"", stagedSuffix, committedSuffix}, suffix)
}

func generationOf(labels map[string]string) int {
	generation, _ := strconv.Atoi(labels[labelGeneration])
	return generation
}

// setAsideOtherGenerations leaves in Containers and Volumes only those that count.
func (c *Cluster) setAsideOtherGenerations() {
	found := false
	for _, container := range c.Containers {
		if container.isLongRunning() && container.suffix != stagedSuffix {
			c.Generation, found = max(c.Generation, generationOf(container.labels)), true
		}
	}
	c.Containers, c.otherContainers = partition(c.Containers, func(container Container) bool {
		isCurrent := found && generationOf(container.labels) == c.Generation
		return !container.isLongRunning() || isCurrent && !slices.ContainsFunc(c.Containers, container.yieldsTo)
	})
	c.Volumes, c.otherVolumes = partition(c.Volumes, func(volume engine.Volume) bool {
		return generationOf(volume.Labels) == c.Generation || !found && len(c.otherContainers) == 0
	})
}

// yieldsTo reports whether another container of the same name and generation counts in place of this one.
func (c Container) yieldsTo(other Container) bool {
	isTwin := other.ID != c.ID && other.Name() == c.Name() && generationOf(other.labels) == generationOf(c.labels)
	return isTwin && (c.suffix == stagedSuffix || other.suffix == committedSuffix)
}

func partition[T any](items []T, keep func(T) bool) (kept, others []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		} else {
			others = append(others, item)
		}
	}
	return kept, others
}
