package reconcile

import (
	"cmp"
	"context"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/boot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/rebuild"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// replace gives some nodes new containers, and boots those. All stop first, since a host port may move between them.
func (r *rollout) replace(ctx context.Context, members []*member) error {
	if len(members) == 0 {
		return nil
	}
	err := r.Events.Stage("replace "+failure.FirstFew(namesOf(members)), func(events event.Sink) error {
		stopping := *r.Cluster
		stopping.Events = events
		if err := boot.Stop(ctx, &stopping, containersOf(members)); err != nil {
			return err
		}
		for _, m := range members {
			replace := func(ctx context.Context) error { return r.replaceOne(ctx, m) }
			if err := events.Step("replace", m.Name(), func() error { return r.limited(ctx, replace) }); err != nil {
				return err
			}
		}
		return events.Step("boot", "", func() error { return r.boot(ctx, members) })
	})
	if err != nil {
		return err
	}
	return plan.Each(members, func(m *member) error {
		ever := slices.Concat(targetsOf(m.Stored), targetsOf(m.Config), targetsOf(r.wanted(m)))
		gone := onlyIn(ever, targetsOf(r.to.spec(m).Config))
		if len(gone) == 0 {
			return nil
		}
		return m.Run(ctx, node.Command{Args: nodefs.Script("reconfigure", append([]string{"unmounted"}, gone...)...)})
	})
}

func (r *rollout) replaceOne(ctx context.Context, m *member) error {
	settings := r.to.spec(m).Config
	kept, fresh := m.keptPorts(settings.ExtraPortMappings)
	picker, err := network.NewPortPicker(ctx, r.Engine, r.asked)
	if err != nil {
		return err
	}
	picked, err := picker.Pick(fresh...)
	if err := cmp.Or(err, r.refresh(ctx)); err != nil {
		return err
	}
	if err := rebuild.ReplaceNode(ctx, r.to.in(r.Cluster), m.Container, settings, append(kept, picked...)); err != nil {
		return err
	}
	return r.refresh(ctx)
}

// boot does not wait for the nodes' programs, which may need their new settings to start.
func (r *rollout) boot(ctx context.Context, members []*member) error {
	if len(members) == 0 {
		return nil
	}
	options := boot.Options{Wait: r.options.Wait, NoWait: true, NoKubeconfig: true}
	return cmp.Or(boot.Start(ctx, r.to.in(r.Cluster), containersOf(members), options), r.refresh(ctx))
}

func namesOf(members []*member) (names []string) {
	for _, m := range members {
		names = append(names, m.Name())
	}
	return names
}
