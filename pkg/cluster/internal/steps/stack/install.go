package stack

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/apply"
	"github.com/kjoin/kjoin/pkg/internal/manifest"
)

// Define deletes what has left the stack, and applies the namespaces and CRDs of all manifests that wait for no
// other entry. It needs only a ready API server.
func (in *Installer) Define(ctx context.Context, via state.Container) error {
	if err := in.Compare(ctx, via); err != nil {
		return err
	}
	return in.explain(ctx, in.define(ctx))
}

func (in *Installer) define(ctx context.Context) error {
	if in.InUse {
		if err := in.client.BeginUpdate(ctx); err != nil {
			return err
		}
	}
	if err := in.saveInventory(ctx, in.inventory(false)); err != nil {
		return err
	}
	if err := in.prune(ctx); err != nil {
		return err
	}
	later := map[manifest.Object]bool{}
	for _, e := range in.entries {
		for _, object := range e.undefined() {
			later[object] = true
		}
	}
	var definitions, unchanged []manifest.Object
	in.changed = map[manifest.Object]bool{}
	for _, t := range in.objects {
		switch {
		case !t.Pending:
			unchanged = append(unchanged, t.source)
		case later[t.source]:
			in.changed[t.source] = true
		default:
			definitions = append(definitions, t.source)
		}
	}
	for e, r := range in.releases {
		if e.objects = nil; !r.Pending {
			e.objects = objectsOf(r.Objects)
			unchanged = append(unchanged, e.objects...)
		}
	}
	if err := in.client.Adopt(ctx, "", unchanged); err != nil {
		return err
	}
	return in.client.Apply(ctx, "", definitions)
}

// undefined returns those of an entry's objects that Define does not apply.
func (e *entry) undefined() []manifest.Object {
	return slices.DeleteFunc(slices.Clone(e.objects), func(o manifest.Object) bool {
		return apply.IsDefinition(o) && e.chart == nil && len(e.after) == 0
	})
}

// changedOf returns those of an entry's objects that Install applies.
func (in *Installer) changedOf(e *entry) []manifest.Object {
	if e.chart != nil && in.releases[e].Pending {
		return e.objects
	}
	return slices.DeleteFunc(slices.Clone(e.objects), func(o manifest.Object) bool { return !in.changed[o] })
}

// Install follows Define, and installs each entry that has changed. With wait, it returns when those are ready.
func (in *Installer) Install(ctx context.Context, nodes []state.Container, wait bool, events event.Sink) error {
	in.client.OnPending = newProgress(events).show
	err := in.install(ctx, nodes, wait, events)
	// After a failure too, the inventory gets the names that were generated and the charts' objects.
	saving, cancel := deadline.ForCleanup(ctx, 10*time.Second)
	defer cancel()
	return in.explain(ctx, cmp.Or(err, in.saveInventory(saving, in.inventory(err == nil))))
}

func (in *Installer) install(ctx context.Context, nodes []state.Container, wait bool, events event.Sink) error {
	var awaited []manifest.Object
	for _, e := range in.entries {
		if len(in.changedOf(e)) == 0 && (e.chart == nil || !in.releases[e].Pending) {
			continue
		}
		if err := in.awaitTurn(ctx, e, nodes); err != nil {
			return err
		}
		var err error
		// The error names the entry in its own words.
		_ = events.Step(e.name, "", func() error { err = in.installOne(ctx, e); return nil })
		if awaited = append(awaited, in.changedOf(e)...); err != nil {
			return err
		}
	}
	restarted, err := in.client.ReplacePods(ctx, in.reloaded)
	if err != nil || !wait {
		return err
	}
	if err := in.awaitReady(ctx, append(awaited, restarted...), nodes); err != nil {
		return err
	}
	if err := in.awaitPruned(ctx); err != nil || in.AddonImages == nil {
		return err
	}
	return in.awaitAddons(ctx, nodes, events)
}

// awaitTurn waits for the entries that one comes after, and for the webhooks of all earlier ones.
func (in *Installer) awaitTurn(ctx context.Context, e *entry, nodes []state.Container) error {
	var earlier []manifest.Object
	for _, other := range in.entries {
		if e.follows(other) {
			earlier = append(earlier, other.undefined()...)
		}
	}
	// A name is not generated again for an object that has not changed.
	if earlier = slices.DeleteFunc(earlier, func(o manifest.Object) bool { return o.GetName() == "" }); len(earlier) > 0 {
		if err := in.awaitReady(ctx, earlier, nodes); err != nil {
			return err
		}
	}
	waited, err := in.client.AwaitWebhooks(ctx)
	if err != nil || !waited {
		return err
	}
	return in.awaitServices(ctx, state.WithRole(nodes, state.ControlPlane))
}

func (in *Installer) installOne(ctx context.Context, e *entry) error {
	if e.chart == nil {
		return in.client.Apply(ctx, e.namespace, in.changedOf(e))
	}
	r := in.releases[e]
	if err := in.forgetUnfinished(ctx, *r); err != nil {
		return err
	}
	err := in.withKubeconfig(func(path string) error {
		return in.client.Guard(ctx, func(ctx context.Context) (err error) {
			e.objects, err = installChart(ctx, path, e)
			return err
		})
	})
	if err != nil {
		return err
	}
	err = in.client.Adopt(ctx, e.namespace, e.objects)
	r.Objects = itemsOfChart(e.objects)
	return err
}

func (in *Installer) awaitReady(ctx context.Context, objects []manifest.Object, nodes []state.Container) error {
	if err := in.client.Await(ctx, objects); err != nil {
		return err
	}
	return in.awaitServices(ctx, nodes)
}
