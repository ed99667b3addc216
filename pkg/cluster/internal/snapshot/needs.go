package snapshot

import (
	"context"
	"slices"
)

// Needs are the images that a snapshot's cluster would run.
type Needs struct {
	// Bases are image IDs. After an upgrade they include one that only `add node` would use.
	Bases      []string
	Companions bool
}

func (m *Manifest) needs() Needs {
	needs := Needs{Companions: len(m.Containers) > len(m.Nodes()) || m.Record.Config.PullCache != nil}
	for _, base := range m.Bases {
		needs.Bases = append(needs.Bases, base.ID)
	}
	for _, image := range m.Record.Images {
		needs.Bases = append(needs.Bases, image.ID)
	}
	slices.Sort(needs.Bases)
	needs.Bases = slices.Compact(needs.Bases)
	return needs
}

// ReadNeeds returns a snapshot's Needs. One of format 1 does not have them in its
// labels. It takes a container to read its Manifest, and so some room on the disk.
func ReadNeeds(ctx context.Context, e Engine, architecture string, entry Entry) (Needs, error) {
	if len(entry.needs.Bases) > 0 {
		return entry.needs, nil
	}
	source, err := openEntry(ctx, e, architecture, entry)
	if err != nil {
		return Needs{}, err
	}
	return source.needs(), source.Close(ctx)
}
