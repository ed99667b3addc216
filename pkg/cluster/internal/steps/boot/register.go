package boot

import (
	"context"
	"errors"
	"io/fs"

	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
)

// restoreNodes completes the Node objects that the user had deleted, and that their kubelets have
// registered again. The nodes do so too, but only seconds later, and not those of earlier releases.
func (p *startPlan) restoreNodes(ctx context.Context, api kube.API, nodes []state.Container) error {
	objects, err := api.Nodes(ctx)
	if err != nil {
		return err
	}
	return plan.Each(nodes, func(n state.Container) error {
		object, found := kube.FindNode(objects, n.Hostname(), n.Addresses)
		if !found || object.Registered {
			return nil
		}
		registration, err := distro.ReadRegistration(ctx, n)
		if errors.Is(err, fs.ErrNotExist) {
			// Only a missing pod range shows that the Node of such a node is new.
			if object.HasPodRange || p.Distro.PodRanges(n.Slot) == nil {
				return nil
			}
			registration, err = p.registrationFromConfig(n)
		}
		if err != nil {
			return err
		}
		return api.EditNode(ctx, object.Name, registration.Edit())
	})
}

// registrationFromConfig stands in for the file of a node that has none.
func (p *startPlan) registrationFromConfig(n state.Container) (kube.Registration, error) {
	facts, err := p.Distro.CreationFacts()
	own, listed := facts.Nodes[n.Name()]
	if !listed {
		// A node that was added follows the first of its role.
		own = facts.Nodes[p.NameOf(n.Role)]
	}
	registration := p.Distro.Registration(own, n.Slot)
	if len(p.With(state.Worker)) == 0 {
		return registration.AllowingWorkloads(), err
	}
	return registration, err
}
