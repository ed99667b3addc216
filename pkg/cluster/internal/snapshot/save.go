package snapshot

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// parallelNodes limits how many nodes are saved or filled at once.
const parallelNodes = 8

// Draft is a snapshot that is being made. It counts once it is published.
type Draft struct {
	engine   Engine
	entry    Entry
	manifest *Manifest
	// parts has one for each of the Manifest's Bases, because a node's files are compared with its base's.
	parts     []part
	published bool
}

// part is the containers that one workspace saves.
type part struct {
	workspace
	containers []state.Container
}

func (p part) nodes() []state.Container {
	return state.WithRole(p.containers, state.ControlPlane, state.Worker)
}

// NewDraft prepares to save a locked cluster's containers, which a Manifest describes. The caller must close it.
func NewDraft(ctx context.Context, e Engine, name string, manifest *Manifest, containers []state.Container) (*Draft, error) {
	d := &Draft{engine: e, manifest: manifest, entry: Entry{
		Name: name, Cluster: manifest.Record.Name, Version: manifest.Record.VersionOf(containers[0]),
		Created: manifest.Created, Nodes: len(manifest.Nodes()), needs: manifest.needs(),
		volume: randomName(entryVolume(name)), base: manifest.Bases[0].ID,
	}}
	for index, base := range manifest.Bases {
		if err := d.addPart(ctx, base, manifest.onBase(containers, index)); err != nil {
			return nil, errors.Join(err, d.Close(ctx))
		}
	}
	return d, nil
}

func (d *Draft) addPart(ctx context.Context, base Base, containers []state.Container) error {
	mounts, err := d.manifest.volumesOf(ctx, containers)
	if err != nil {
		return err
	}
	for i := range mounts {
		mounts[i].ReadOnly = true
	}
	data := engine.Mount{Volume: d.entry.volume, Labels: map[string]string{labelName: d.entry.Name, labelCluster: d.entry.Cluster}}
	spec := workspaceSpec(base.ID, data, mounts...)
	spec.HostPID = true
	tool, err := d.engine.StartTool(ctx, spec)
	if err != nil {
		return err
	}
	d.parts = append(d.parts, part{workspace{tool}, containers})
	return nil
}

// Prepare comes before Copy. Each node must have been started, and may still run.
func (d *Draft) Prepare(ctx context.Context) error {
	return plan.Each(d.parts, func(p part) error {
		var nodes []engine.Details
		for _, n := range p.nodes() {
			details, err := n.Inspect(ctx)
			if err != nil {
				return err
			}
			nodes = append(nodes, details)
		}
		return p.prepareLayers(ctx, nodes)
	})
}

// Copy copies the containers' data. It fails unless each node is frozen throughout.
// After any failure it empties the draft, so that the nodes do not wake to a full disk.
func (d *Draft) Copy(ctx context.Context) error {
	for _, p := range d.parts {
		if err := d.copyPart(ctx, p); err != nil {
			if ctx.Err() == nil {
				// Close removes what this leaves.
				_ = p.script(ctx, nil, nil, "discard")
			}
			return err
		}
	}
	return nil
}

func (d *Draft) copyPart(ctx context.Context, p part) error {
	// A failure cancels nothing: a copy that was left running would go on filling the disk.
	var group errgroup.Group
	group.SetLimit(1 + parallelNodes)
	if !d.manifest.OnlyLayers {
		group.Go(func() error { return p.script(ctx, nil, nil, "save") })
	}
	for _, n := range p.nodes() {
		group.Go(func() error {
			details, err := inspectFrozen(ctx, n)
			if err != nil {
				return err
			}
			return p.saveLayer(ctx, n.Slot, details, d.manifest.withheld())
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return plan.Each(p.nodes(), func(n state.Container) error {
		_, err := inspectFrozen(ctx, n)
		return err
	})
}

func inspectFrozen(ctx context.Context, n state.Container) (engine.Details, error) {
	details, err := n.Inspect(ctx)
	if err == nil && !details.Paused() {
		err = failure.WithFix(fmt.Errorf("%s is %s and not paused, so the copy would be inconsistent", n.Name(), details.State),
			"try again, and leave the cluster's containers alone meanwhile")
	}
	return details, err
}

// Publish makes the draft a snapshot, once its data is on the disk.
func (d *Draft) Publish(ctx context.Context) (_ Entry, err error) {
	w := d.parts[0].workspace
	if err := w.writeManifest(ctx, d.manifest); err != nil {
		return d.entry, err
	}
	if err := w.script(ctx, nil, nil, "sync"); err != nil {
		return d.entry, err
	}
	if d.entry.Size, err = w.number(ctx, "size"); err != nil {
		return d.entry, err
	}
	err = publish(ctx, d.engine, d.entry)
	d.published = err == nil
	return d.entry, err
}

// Source reads what Copy has copied, until the draft is closed. It needs no Close of its own.
func (d *Draft) Source() *Source {
	data := engine.Mount{Volume: d.entry.volume, ReadOnly: true}
	return &Source{Manifest: d.manifest, Name: d.entry.Name, engine: d.engine, data: data}
}

// Close removes the draft, unless it was published.
func (d *Draft) Close(ctx context.Context) error {
	if err := plan.Each(d.parts, func(p part) error { return p.Close(ctx) }); err != nil || d.published {
		return err
	}
	return d.engine.RemoveVolume(context.WithoutCancel(ctx), d.entry.volume)
}

// onBase returns those of some containers that belong to one of the Bases. The first has all that are not nodes.
func (m *Manifest) onBase(containers []state.Container, base int) []state.Container {
	bases := map[int]int{}
	for _, saved := range m.Nodes() {
		bases[saved.Slot] = saved.Base
	}
	return slices.DeleteFunc(slices.Clone(containers), func(c state.Container) bool {
		if !c.IsNode() {
			return base != 0
		}
		return bases[c.Slot] != base
	})
}
