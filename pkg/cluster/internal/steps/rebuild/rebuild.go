// Package rebuild makes a cluster's containers from a snapshot. A restore puts them in the
// place of a cluster's own, and a clone is a new cluster of them.
package rebuild

import (
	"context"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/distro/known"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/snapshot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/companion"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/publish"
)

// Snapshot is a snapshot with the images that its containers run.
type Snapshot struct {
	backend.Backend
	*snapshot.Source
	// Bases has the image for each of the Manifest's.
	Bases      []state.Image
	companions map[state.Role]string
}

// WithImages finds a snapshot's images, and pulls those that the engine lacks.
func WithImages(ctx context.Context, b backend.Backend, source *snapshot.Source) (Snapshot, error) {
	s := Snapshot{Backend: b, Source: source, companions: map[state.Role]string{}}
	for _, base := range source.Bases {
		image, err := source.FindBase(ctx, b.Images, base)
		if err != nil {
			return s, err
		}
		s.Bases = append(s.Bases, image)
	}
	for role, program := range map[state.Role]nodeimage.Companion{state.Balancer: nodeimage.HAProxy(), state.Registry: nodeimage.Distribution()} {
		if len(source.With(role)) == 0 {
			continue
		}
		var err error
		if s.companions[role], err = b.Images.Companion(ctx, program); err != nil {
			return s, err
		}
	}
	return s, nil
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
}

// moves reports whether the nodes get other addresses than they had.
func (p Placed) moves() bool {
	return !slices.Equal(network.Of(p.Record).Node(0), network.Of(p.Next).Node(0))
}

// Make creates the containers with the snapshot's data in them, and starts none.
func (p Placed) Make(ctx context.Context) ([]state.Container, error) {
	d, err := known.Open(p.Next, p.Dial)
	if err != nil {
		return nil, err
	}
	factory := machine.Factory{
		Engine: p.Engine, Host: p.Host, Record: p.Next, BootstrapSlot: p.With(state.ControlPlane)[0].Slot,
		KubeProxy: d.HasKubeProxy(), Kubeconfig: d.AdminKubeconfig(),
	}
	var made []state.Container
	err = p.Events.Step("create containers", "", func() (err error) { made, err = p.create(ctx, factory); return err })
	if err == nil {
		err = p.Events.Step("copy data", "", func() error {
			return p.Fill(ctx, snapshot.Target{Cluster: p.Next.Identity, Containers: made, Bases: p.Bases, Events: p.Events})
		})
	}
	if err != nil {
		return nil, err
	}
	if err := p.checkSharing(ctx, d, made); err != nil {
		// They have no logs to save, and must not be kept where somebody could start them.
		return nil, errors.Join(err, plan.Each(made, func(c state.Container) error { return c.Remove(ctx) }))
	}
	return made, plan.Each(p.Nodes(), func(saved snapshot.Container) error {
		spec := p.spec(saved)
		n := made[slices.IndexFunc(made, func(c state.Container) bool { return c.Name() == spec.Name })]
		return p.Events.Step("configure", n.Name(), func() error {
			if p.moves() {
				if err := d.Readdress(ctx, n, network.Moves(p.Record, p.Next)); err != nil {
					return err
				}
			}
			if err := p.giveAccess(ctx, d, n, saved); err != nil {
				return err
			}
			return factory.Configure(ctx, n, spec)
		})
	})
}

func (p Placed) spec(saved snapshot.Container) machine.Spec {
	return machine.Spec{
		Name: p.nameIn(p.Next.Identity, saved.Name), Slot: saved.Slot,
		Config: saved.Config, Image: p.Bases[saved.Base], Ports: p.ports[saved.Name],
	}
}

func (p Placed) create(ctx context.Context, factory machine.Factory) ([]state.Container, error) {
	made := make([]state.Container, len(p.Containers)+len(p.Next.Ports))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(4, p.Host.CPUs))
	for i, saved := range p.Containers {
		group.Go(func() (err error) {
			if saved.IsNode() {
				made[i], err = factory.CreateEmpty(ctx, p.spec(saved), saved.Hostname)
			} else {
				made[i], err = companion.Create(ctx, p.Engine, p.Next, saved.Role, p.companions[saved.Role], p.ports[saved.Name])
			}
			return err
		})
	}
	for i, port := range p.Next.Ports {
		group.Go(func() (err error) {
			made[len(p.Containers)+i], err = publish.Create(ctx, p.Engine, p.Next, p.Bases[0].ID, port)
			return err
		})
	}
	return made, group.Wait()
}
