// Package lifecycle works on clusters that exist: it stops, starts, shrinks and
// deletes them, cuts nodes off, and loads images.
package lifecycle

import (
	"context"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/create/actions"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
)

// stopGrace is how long Docker waits for a node that does not halt by itself.
const stopGrace = 30 * time.Second

// Stop stops some nodes or, with no names, the whole cluster. It goes through
// Docker, which then leaves them stopped when it restarts.
func Stop(ctx context.Context, site backend.Backend, name string, nodes []string) error {
	return site.Change(ctx, name, "stop", stopGrace, func(cluster *backend.Cluster) error {
		containers, err := chosen(cluster, nodes)
		if err != nil {
			return err
		}
		return plan.Each(containers, func(container state.Container) error {
			grace := stopGrace
			if container.Role == state.Balancer {
				// It holds no data, and would wait for its clients.
				grace = 0
			}
			return site.Events.Step("stop", container.Name, func() error { return site.Engine.Stop(ctx, container.ID, grace) })
		})
	})
}

// chosen returns some nodes by name or, with no names, all that runs with the cluster.
func chosen(cluster *backend.Cluster, names []string) ([]state.Container, error) {
	if len(names) == 0 {
		return cluster.Services(), nil
	}
	var nodes []state.Container
	seen := map[string]bool{}
	for _, name := range names {
		node, err := cluster.Node(name)
		if err != nil {
			return nil, err
		}
		if !seen[node.ID] {
			nodes, seen[node.ID] = append(nodes, node), true
		}
	}
	return nodes, nil
}

// Disconnect takes nodes off the network. They keep running.
func Disconnect(ctx context.Context, site backend.Backend, name string, nodes []string) error {
	return site.Change(ctx, name, "disconnect node", time.Minute, func(cluster *backend.Cluster) error {
		containers, err := chosen(cluster, nodes)
		if err != nil {
			return err
		}
		return plan.Each(containers, func(node state.Container) error {
			if !node.Connected() {
				return nil
			}
			return site.Events.Step("disconnect", node.Name, func() error { return site.Engine.Disconnect(ctx, node.ID, node.Network) })
		})
	})
}

// Reconnect gives nodes their addresses and routes back.
func Reconnect(ctx context.Context, site backend.Backend, name string, nodes []string) error {
	return site.Change(ctx, name, "reconnect node", time.Minute, func(cluster *backend.Cluster) error {
		containers, err := chosen(cluster, nodes)
		if err != nil {
			return err
		}
		env := &actions.Env{Backend: site, Record: cluster.Record}
		return plan.Each(containers, func(node state.Container) error {
			return site.Events.Step("reconnect", node.Name, func() error { return reconnect(ctx, env, node) })
		})
	})
}

func reconnect(ctx context.Context, env *actions.Env, container state.Container) error {
	node := actions.Existing(container)
	if !container.Connected() {
		if err := env.Engine.Connect(ctx, node.ID, actions.Endpoint(env.Record, node.Config.Role, node.Slot)); err != nil {
			return err
		}
	}
	if !container.Running() {
		return nil
	}
	return env.RestoreNetwork(ctx, node)
}
