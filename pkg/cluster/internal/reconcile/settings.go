package reconcile

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/checkpoint"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/companion"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/diagnose"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// changeSettings gives the nodes that stay the target's settings, and then stores the target. After a failure or an
// interrupt, it gives the nodes that it has touched their earlier settings.
func (d *decision) changeSettings(ctx context.Context) error {
	if !d.work.ChangesSettings() {
		return d.commit(ctx, d.after)
	}
	forward := &rollout{decision: d, to: d.after, work: d.work}
	cause := forward.run(ctx)
	if cause == nil {
		return d.commit(ctx, d.after)
	}
	if deleted, err := backend.WhyFailed(ctx, d.Cluster.Cluster, cause); deleted {
		return err
	}
	d.Events.Noticef("the change did not work, so the cluster gets its earlier settings back")
	described := failure.Describe(diagnose.WithKnownFix(cause))
	if err := d.undo(context.WithoutCancel(ctx)); err != nil {
		described.Err = fmt.Errorf("%w\nUndoing the change failed too: %s", described.Err, err.Error())
		return failure.WithRemedy(described, "apply a corrected config, or the earlier one", d.Remedy(failure.ApplyCluster))
	}
	described.Err = fmt.Errorf("%w\nThe change is undone", described.Err)
	return described
}

func (d *decision) undo(ctx context.Context) error {
	// A replacement that was cut short may have left two containers of one name.
	if err := cmp.Or(state.Settle(ctx, d.Engine, d.Record.Name), d.refresh(ctx)); err != nil {
		return err
	}
	work := d.Record.Unfinished
	work.Nodes = maps.Clone(work.Nodes)
	for _, m := range d.staying {
		if begun, touched := work.Nodes[m.Slot]; touched {
			back, err := workOn(m, d.after, d.before)
			if err != nil {
				return err
			}
			work.Nodes[m.Slot] = begun.With(back)
		}
	}
	if err := (&rollout{decision: d, to: d.before, work: work, undoes: true}).run(ctx); err != nil {
		return err
	}
	return d.commit(ctx, d.before)
}

// commit makes a side's config the one that counts.
func (d *decision) commit(ctx context.Context, to *side) error {
	err := plan.Each(d.staying, func(m *member) error {
		_, touched := d.Record.Unfinished.Nodes[m.Slot]
		file, err := machine.ConfigFile(to.spec(m).Config)
		if stored, _ := machine.ConfigFile(m.Stored); err != nil || m.IsFormat1 || !touched && bytes.Equal(stored.Data, file.Data) {
			return err
		}
		return m.WriteFiles(ctx, file)
	})
	store := func(r *state.Record) {
		r.Unfinished.Companions, r.Unfinished.Nodes, r.Unfinished.Shared = false, nil, nil
		if to == d.before {
			return
		}
		d.store(r)
		r.Nodes = slices.Clone(r.Nodes)
		for i, n := range r.Nodes {
			if at := slices.IndexFunc(d.staying, func(m *member) bool { return m.Name() == n.Name }); at >= 0 {
				r.Nodes[i].Registration = to.distro.StoredRegistration(to.facts.Nodes[d.staying[at].Hostname()], n)
			}
		}
	}
	if err != nil || !d.changesRecord(store) {
		return err
	}
	if err := d.update(ctx, store); err != nil {
		return err
	}
	return companion.RemoveSurplus(ctx, d.Cluster.Cluster, d.Record)
}

// changesRecord reports whether a change, which replaces the Record's fields and edits none in place, makes a difference.
func (d *decision) changesRecord(change func(*state.Record)) bool {
	next := *d.Record
	change(&next)
	was, _ := d.Record.File() // it was read from JSON
	will, _ := next.File()
	return !bytes.Equal(was.Data, will.Data)
}

// amendCheckpoint makes a reset keep the new settings. A cluster without a checkpoint needs nothing.
func (d *decision) amendCheckpoint(ctx context.Context, via state.Container, configMaps []string, edits map[string]kube.NodeEdit) error {
	if len(configMaps)+len(edits) == 0 {
		return nil
	}
	return checkpoint.IfAny(ctx, d.Cluster, via, func(store *checkpoint.Store) error { return store.Amend(ctx, configMaps, edits) })
}
