package create

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/simulated"
	"github.com/kjoin/kjoin/pkg/config"
)

// SimulatedNodes adds simulated nodes to a cluster, and returns their names. They join the group that has their settings, if there is one.
func SimulatedNodes(ctx context.Context, b backend.Backend, name string, group config.SimulatedNodes, wait time.Duration) (names []string, err error) {
	resolved, _, err := (&config.Cluster{SimulatedNodes: []config.SimulatedNodes{group}}).Resolve()
	if err != nil {
		return nil, err
	}
	if _, err := b.Open(ctx, name); err != nil {
		return nil, err
	}
	// Pulling or building kwok's image may take long, so it comes before the lock.
	if err := b.Images.FindCompanions(ctx, nodeimage.Kwok()); err != nil {
		return nil, err
	}
	limit := cmp.Or(wait, deadline.DefaultWait)
	err = b.Change(ctx, name, "add node", limit, func(cluster *backend.Cluster) error {
		limited, cancel := deadline.Within(ctx, limit)
		defer cancel()
		api, via, err := cluster.API(limited)
		if err != nil {
			return err
		}
		defer api.Close()
		existing, err := api.SimulatedNodes(limited)
		if err != nil {
			return err
		}
		before := simulated.Count(cluster.Record.Config.SimulatedNodes, existing)
		groups, err := withGroup(cluster.Record, before, resolved.SimulatedNodes[0])
		if err != nil {
			return err
		}
		changes := simulated.Compare(cluster, groups, existing)
		// A Node that the user has given kjoin's label stays.
		changes.Delete = nil
		err = b.Events.Step(describeSimulated(len(changes.Create)), "", func() error { return changes.Make(limited, cluster, api, via) })
		if err == nil {
			names = changes.Created()
			return nil
		}
		cleanup, cancel := deadline.ForCleanup(ctx, cleanupTimeout)
		defer cancel()
		if cluster, openErr := cluster.Open(cleanup, name); openErr == nil {
			err = errors.Join(err, simulated.Changes{Groups: before, Delete: changes.Created()}.Make(cleanup, cluster, api, via))
		}
		return deadline.WithCause(limited, err)
	})
	return names, err
}

func describeSimulated(count int) string {
	if count == 1 {
		return "add 1 simulated node"
	}
	return fmt.Sprintf("add %d simulated nodes", count)
}

// withGroup returns some groups with more nodes, or refuses those.
func withGroup(record *state.Record, groups []config.SimulatedNodes, added config.SimulatedNodes) ([]config.SimulatedNodes, error) {
	groups = slices.Clone(groups)
	if at := slices.IndexFunc(groups, func(g config.SimulatedNodes) bool { return simulated.Digest(g) == simulated.Digest(added) }); at >= 0 {
		groups[at].Count += added.Count
	} else {
		first := added.Name
		for number := 2; slices.ContainsFunc(groups, func(g config.SimulatedNodes) bool { return g.Name == added.Name }); number++ {
			added.Name = first + strconv.Itoa(number)
		}
		groups = append(groups, added)
	}
	whole := config.Cluster{Name: record.Installed().Name, SimulatedNodes: groups}
	_, _, err := whole.Resolve()
	return groups, cmp.Or(err, simulated.Check(record.Config.Networking, record.Ranges, groups))
}

// simulate adds the step that makes a new cluster's simulated nodes. It returns nil if there are none.
func (p *planner) simulate(cluster *backend.Cluster, bootstrap distro.BootstrapNode, after plan.Steps) *plan.Step {
	count := cluster.Record.SimulatedCount()
	if count == 0 {
		return nil
	}
	p.Stage = describeSimulated(count)
	defer func() { p.Stage = p.lastStage() }()
	return plan.With2(p.Step(p.Stage, "", after), bootstrap.API, bootstrap.Container, func(ctx context.Context, api kube.API, via state.Container) error {
		running := *cluster
		running.Complete, running.Cluster = []state.Container{via}, &state.Cluster{Identity: cluster.Identity}
		if err := simulated.Start(ctx, &running, api); err != nil {
			return err
		}
		return api.CreateSimulated(ctx, simulated.Compare(&running, cluster.Record.Config.SimulatedNodes, nil).Create)
	})
}
