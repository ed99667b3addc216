package reconcile

import (
	"context"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/checkpoint"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/preload"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/stack"
	"github.com/kjoin/kjoin/pkg/internal/addon"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// stackChanges is how the stack differs.
type stackChanges struct {
	phrases []string
	// objects says that some are applied or deleted, and addons that those of an add-on are.
	objects, addons bool
}

func (d *decision) installer() *stack.Installer {
	return &stack.Installer{Stack: d.stack, Cluster: d.Cluster, InUse: true}
}

// compareStack returns what changing the stack would lose.
func (d *decision) compareStack(ctx context.Context, via state.Container) (losses []string, _ error) {
	if made := d.Record.Config; !d.stack.HasObjects() && d.Record.StackRevision == 0 &&
		len(d.target.Images)+len(made.Images)+len(made.Addons)+len(made.Manifests)+len(made.Charts) == 0 {
		return nil, nil
	}
	in := d.installer()
	defer in.Close()
	if err := in.Compare(ctx, via); err != nil {
		return nil, err
	}
	var phrases []string
	for _, image := range d.stack.Images {
		if !slices.ContainsFunc(d.Record.StackImages, image.Equal) {
			phrases = append(phrases, "load the image "+image.Source)
		}
	}
	for _, image := range d.Record.StackImages {
		if !slices.Contains(d.target.Images, image.Source) {
			phrases = append(phrases, "remove the image "+image.Source)
		}
	}
	objects := in.Changes()
	d.stackChanges = stackChanges{phrases: append(phrases, objects...), objects: len(objects) > 0, addons: in.ChangesAddons()}
	return in.Losses(ctx)
}

// changeStack does not undo a failure. The inventory says what is pending, for the next apply.
func (d *decision) changeStack(ctx context.Context) error {
	if len(d.stackChanges.phrases) > 0 {
		if err := d.withAPI(ctx, d.installStack); err != nil {
			return err
		}
	}
	store := func(r *state.Record) {
		cfg := *r.Config
		cfg.Addons, cfg.Images, cfg.Manifests, cfg.Charts = d.target.Addons, d.target.Images, d.target.Manifests, d.target.Charts
		if r.Config = &cfg; len(d.stackChanges.phrases) > 0 {
			r.StackImages = d.stack.Images
		}
		if d.stackChanges.addons {
			r.AddonImages = d.stack.AddonImages
		}
	}
	if !d.changesRecord(store) {
		return nil
	}
	return d.update(ctx, store)
}

func (d *decision) installStack(ctx context.Context, _ kube.API, via state.Container) error {
	if d.stackChanges.objects {
		if err := d.outdateCheckpoint(ctx, via); err != nil {
			return err
		}
	}
	in := d.installer()
	defer in.Close()
	return d.Events.Stage("change the stack", func(events event.Sink) error {
		if d.stackChanges.addons && addon.VerifiesKubelets(d.target.Addons) {
			if err := d.signKubelets(ctx, via); err != nil {
				return err
			}
		}
		if err := in.LoadImages(ctx, d.current, events.OnlyMessages()); err != nil {
			return err
		}
		if err := in.Define(ctx, via); err != nil {
			return err
		}
		if err := in.Install(ctx, d.Complete, true, events); err != nil {
			return err
		}
		return d.removeImages(ctx)
	})
}

// outdateCheckpoint makes a reset refuse the present checkpoint, which would bring the earlier stack back.
func (d *decision) outdateCheckpoint(ctx context.Context, via state.Container) error {
	err := checkpoint.IfAny(ctx, d.Cluster, via, func(store *checkpoint.Store) error {
		if err := store.Check(ctx); err != nil {
			return err
		}
		d.Events.Advisef(event.Notice, d.Remedy(failure.CreateCheckpoint),
			"the checkpoint has the earlier stack; before the next reset, take a new one")
		return nil
	})
	if err != nil {
		return err
	}
	return d.update(ctx, func(r *state.Record) { r.StackRevision++ })
}

func (d *decision) signKubelets(ctx context.Context, via state.Container) error {
	return d.withAPI(ctx, func(ctx context.Context, api kube.API, _ state.Container) error {
		objects, err := api.Nodes(ctx)
		if err != nil {
			return err
		}
		return plan.Each(d.Complete, func(n state.Container) error {
			object, _ := kube.FindNode(objects, n.Hostname(), n.Addresses)
			if err := d.Distro.SignKubelet(ctx, n, via); err != nil {
				return err
			}
			return api.AwaitKubelet(ctx, object.Name)
		})
	})
}

// removeImages removes those that the stack has loaded, and no longer has.
func (d *decision) removeImages(ctx context.Context) error {
	namesOf := func(images []state.StackImage) (names []string) {
		for _, image := range images {
			names = append(names, image.Names...)
		}
		return names
	}
	gone := onlyIn(namesOf(d.Record.StackImages), namesOf(d.stack.Images))
	if d.stackChanges.addons {
		gone = append(gone, onlyIn(d.Record.AddonImages, d.stack.AddonImages)...)
	}
	if len(gone) == 0 {
		return nil
	}
	return plan.Each(d.Complete, func(n state.Container) error { return preload.Remove(ctx, n, gone) })
}
