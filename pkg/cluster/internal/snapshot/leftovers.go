package snapshot

import (
	"cmp"
	"context"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
)

// Leftover is a container, a volume or a file that a killed command has left.
type Leftover struct {
	Name string
	// Size is known only for a file.
	Size   int64
	Remove func(context.Context) error
}

// Leftovers returns them in an order in which they can be removed.
func Leftovers(ctx context.Context, e Engine) ([]Leftover, error) {
	containers, err := engine.Abandoned(ctx, e)
	if err != nil {
		return nil, err
	}
	volumes, err := orphanedVolumes(ctx, e)
	if err != nil {
		return nil, err
	}
	leftovers := abandonedFiles()
	for _, c := range containers {
		leftovers = append(leftovers, Leftover{Name: c.Name, Remove: func(ctx context.Context) error { return e.Remove(ctx, c.ID) }})
	}
	for _, volume := range volumes {
		leftovers = append(leftovers, Leftover{Name: volume.Name, Remove: func(ctx context.Context) error { return e.RemoveVolume(ctx, volume.Name) }})
	}
	return leftovers, nil
}

// orphanedVolumes returns each half of a snapshot whose other half is missing.
func orphanedVolumes(ctx context.Context, e Engine) ([]engine.Volume, error) {
	volumes, err := e.Volumes(ctx, labelName)
	if err != nil {
		return nil, err
	}
	orphans := without(volumes, entriesOf(volumes))
	if len(orphans) == 0 {
		return nil, nil
	}
	// A command holds its cluster's lock from before it makes the first half until it has made the second.
	// So the locks are listed after the volumes, and the snapshots once more after the locks.
	locked, err := state.Locked(ctx, e)
	if err != nil {
		return nil, err
	}
	entries, err := List(ctx, e)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(without(orphans, entries), func(volume engine.Volume) bool {
		return volume.Labels[labelEntry] == "" && slices.Contains(locked, volume.Labels[labelCluster])
	}), nil
}

// without returns the volumes that belong to none of some snapshots.
func without(volumes []engine.Volume, entries []Entry) []engine.Volume {
	return slices.DeleteFunc(slices.Clone(volumes), func(volume engine.Volume) bool {
		return slices.ContainsFunc(entries, func(entry Entry) bool { return entry.volume == cmp.Or(volume.Labels[labelEntry], volume.Name) })
	})
}

// Sweep removes the Leftovers that it can. One that stays must not block other commands, and prune says why it does.
func Sweep(ctx context.Context, e Engine) error {
	leftovers, err := Leftovers(ctx, e)
	for _, leftover := range leftovers {
		_ = leftover.Remove(ctx)
	}
	return err
}
