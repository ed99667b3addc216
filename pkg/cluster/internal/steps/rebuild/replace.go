package rebuild

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/snapshot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/boot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/companion"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/save"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// swapLimit is how long replacing the containers, or removing the replacements, may take.
const swapLimit = 2 * time.Minute

// replace puts the containers that stage makes, which have not started, in the place of some old ones.
// One rename does so, and so the cluster has either all of the old or all of the new; see state's generations.
func replace(
	ctx context.Context, cluster *backend.Cluster, old []state.Container, stage func() ([]state.Container, error),
) error {
	made, err := prepare(ctx, cluster, stage)
	// From here on, an interrupt would only leave work for the next command.
	ctx, cancel := deadline.ForCleanup(ctx, swapLimit)
	defer cancel()
	if err == nil {
		err = cluster.Events.Step("replace containers", "", func() error { return commit(ctx, old, made[0]) })
	}
	return cmp.Or(err, state.Settle(ctx, cluster.Engine, cluster.Name))
}

func prepare(
	ctx context.Context, cluster *backend.Cluster, stage func() ([]state.Container, error),
) ([]state.Container, error) {
	if err := boot.RestoreNetwork(ctx, cluster); err != nil {
		return nil, err
	}
	made, err := stage()
	if err != nil {
		return nil, err
	}
	if err := keepNetworks(ctx, cluster, made); err != nil {
		return nil, err
	}
	err = plan.Each(made, func(c state.Container) error { return c.MarkComplete(ctx) })
	return made, cmp.Or(err, context.Cause(ctx))
}

// commit pauses the old containers first, so that none goes on serving once it no longer counts.
func commit(ctx context.Context, old []state.Container, staged state.Container) error {
	running := slices.DeleteFunc(slices.Clone(old), func(c state.Container) bool { return !c.Running() })
	if err := boot.Pause(ctx, running); err != nil {
		return errors.Join(err, boot.Resume(ctx, running))
	}
	if err := staged.Commit(ctx); err != nil {
		return errors.Join(err, boot.Resume(ctx, running))
	}
	return nil
}

// ReplaceNode gives a stopped node of a locked cluster a new container, with the settings of the cluster's Record,
// its own and some host ports. The node keeps its volume, its other files, its address and its Node.
// The caller starts it.
func ReplaceNode(
	ctx context.Context, cluster *backend.Cluster, old state.Container, settings config.Node, ports []engine.Port,
) error {
	details, err := old.Inspect(ctx)
	if err != nil {
		return err
	}
	if details.Alive() {
		return failure.Errorf(failure.ErrRefused, "the node %s must stop before its container is replaced", old.Name())
	}
	// The caller's Record may have a config that does not count yet.
	stored := node.File{Path: nodefs.Record, Mode: 0o600}
	if stored.Data, err = old.ReadFile(ctx, stored.Path); err != nil {
		return err
	}
	old.Status = details.Status
	placed := Placed{
		Next: new(*cluster.Record), ports: map[string][]engine.Port{old.Name(): ports}, volume: details.Volumes["/var"],
	}
	placed.Next.Staged = true
	return replace(ctx, cluster, []state.Container{old}, func() (made []state.Container, err error) {
		err = save.Node(ctx, cluster, old, func(source *snapshot.Source) (err error) {
			source.Containers[0].Config = settings
			if placed.Snapshot, err = WithImages(ctx, cluster.Backend, source); err != nil {
				return err
			}
			if made, err = placed.make(ctx, cluster.With(state.ControlPlane)[0].Slot, noCompanion); err != nil {
				return err
			}
			return made[0].WriteFiles(ctx, stored)
		})
		return made, err
	})
}

func noCompanion(companion.Companion) bool { return false }

// keepNetworks attaches each new container to the networks of the container that it replaces.
func keepNetworks(ctx context.Context, cluster *backend.Cluster, made []state.Container) error {
	return plan.Each(cluster.LongRunning(), func(old state.Container) error {
		at := slices.IndexFunc(made, func(c state.Container) bool { return c.Name() == old.Name() })
		if at < 0 || !slices.ContainsFunc(old.Networks, func(name string) bool { return name != old.Network }) {
			return nil
		}
		return copyNetworks(ctx, cluster, old, made[at])
	})
}

func copyNetworks(ctx context.Context, cluster *backend.Cluster, from, to state.Container) error {
	before, err := from.Inspect(ctx)
	if err != nil {
		return err
	}
	now, err := to.Inspect(ctx)
	if err != nil {
		return err
	}
	// Docker attaches a stopped container even to a network that is gone, and then cannot start it.
	existing, err := cluster.Engine.Networks(ctx)
	if err != nil {
		return err
	}
	for _, name := range before.Networks {
		if slices.Contains(now.Networks, name) {
			continue
		}
		err := failure.ErrNotFound
		if at := slices.IndexFunc(existing, func(n engine.Network) bool { return n.Name == name }); at >= 0 {
			err = boot.Attach(ctx, cluster, to, existing[at], before.Endpoint(name))
		}
		if errors.Is(err, failure.ErrNotFound) {
			boot.WarnOfGoneNetwork(cluster, to, name)
		} else if err != nil {
			return err
		}
	}
	return nil
}
