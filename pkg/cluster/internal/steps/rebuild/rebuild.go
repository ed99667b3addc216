// Package rebuild makes containers from saved state. They replace a cluster's own, or
// become a new cluster, which is a clone.
package rebuild

import (
	"context"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/snapshot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/boot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/companion"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/internal/addon"
)

// Snapshot is a snapshot with the images that its containers run.
type Snapshot struct {
	backend.Backend
	*snapshot.Source
	// Bases has the image for each of the Manifest's.
	Bases []state.Image
}

// WithImages finds a snapshot's images, and pulls those that the engine lacks.
func WithImages(ctx context.Context, b backend.Backend, source *snapshot.Source) (Snapshot, error) {
	s := Snapshot{Backend: b, Source: source}
	for _, base := range source.Bases {
		image, err := source.FindBase(ctx, b.Images, base)
		if err != nil {
			return s, err
		}
		s.Bases = append(s.Bases, image)
	}
	saved := slices.DeleteFunc(companion.Of(source.Record), func(c companion.Companion) bool { return !c.IsEssential() })
	return s, b.Images.FindCompanions(ctx, companion.Programs(saved)...)
}

// nameIn returns the name that a saved container has in a cluster.
func (s Snapshot) nameIn(cluster state.Identity, saved string) string {
	return cluster.Name + strings.TrimPrefix(saved, s.Record.Name)
}

// Placed is a snapshot with a place: a name, a network and host ports.
type Placed struct {
	Snapshot
	// Next is the Record of the cluster in that place.
	Next *state.Record
	// ports has the host ports of each container, by its saved name.
	ports map[string][]engine.Port
	// volume is the /var that the only node keeps, if it does.
	volume string
}

// moves reports whether the nodes get other addresses than they had.
func (p Placed) moves() bool {
	return !slices.Equal(network.Of(p.Record).Node(0), network.Of(p.Next).Node(0))
}

// Make creates the nodes and the essential companions, with the snapshot's data in them, and starts none.
func (p Placed) Make(ctx context.Context) ([]state.Container, error) {
	return p.make(ctx, p.With(state.ControlPlane)[0].Slot, companion.Companion.IsEssential)
}

func (p Placed) make(
	ctx context.Context, bootstrapSlot int, only func(companion.Companion) bool,
) ([]state.Container, error) {
	next, err := p.Planned(p.Next)
	if err != nil {
		return nil, err
	}
	factory := next.Distro.Factory(bootstrapSlot)
	companions := boot.Companions{Cluster: next, Base: p.Bases[0].ID, Only: only, Stopped: true}
	var made []state.Container
	err = p.Events.Step("create containers", "", func() (err error) {
		made, err = p.create(ctx, factory, companions)
		return err
	})
	if err != nil {
		return nil, err
	}
	target := snapshot.Target{Cluster: p.Next.Identity, Containers: made, Bases: p.Bases, Events: p.Events}
	if err := p.Events.Step("copy data", "", func() error { return p.Fill(ctx, target) }); err != nil {
		return nil, err
	}
	if err := p.checkSharing(ctx, next.Distro, made); err != nil {
		// They have no logs to save, and must not be kept where somebody could start them.
		return nil, errors.Join(err, plan.Each(made, func(c state.Container) error { return c.Remove(ctx) }))
	}
	return made, plan.Each(p.Nodes(), func(saved snapshot.Container) error {
		spec := p.spec(saved)
		n := made[slices.IndexFunc(made, func(c state.Container) bool { return c.Name() == spec.Name })]
		return p.Events.Step("configure", n.Name(), func() error {
			if p.moves() {
				if err := next.Distro.Readdress(ctx, n, network.Moves(p.Record, p.Next)); err != nil {
					return err
				}
			}
			if p.moves() && addon.VerifiesKubelets(p.Next.Config.Addons) {
				_, err := next.Distro.SignKubeletCertificate(ctx, n, state.WithRole(made, state.ControlPlane)[0])
				if err != nil {
					return err
				}
			}
			if err := p.giveAccess(ctx, next.Distro, n, saved); err != nil {
				return err
			}
			return factory.Configure(ctx, n, spec)
		})
	})
}

func (p Placed) spec(saved snapshot.Container) machine.Spec {
	return machine.Spec{
		Name: p.nameIn(p.Next.Identity, saved.Name), Slot: saved.Slot, Config: saved.Config,
		Site: machine.Site{Engine: p.Engine, Host: p.Host}, Image: p.Bases[saved.Base], Ports: p.ports[saved.Name],
		Volume: p.volume,
	}
}

// create returns the nodes, and then the companions.
func (p Placed) create(
	ctx context.Context, factory machine.Factory, companions boot.Companions,
) ([]state.Container, error) {
	nodes := make([]state.Container, len(p.Nodes()))
	var others []state.Container
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(4, p.Host.CPUs))
	group.Go(func() (err error) {
		others, err = companions.Run(ctx)
		return err
	})
	for i, saved := range p.Nodes() {
		group.Go(func() (err error) {
			nodes[i], err = factory.CreateEmpty(ctx, p.spec(saved), saved.Hostname)
			return err
		})
	}
	err := group.Wait()
	return append(nodes, others...), err
}
