package create

import (
	"context"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/hostcheck"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/spread"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// onEngines returns a create with its engines opened, and one chosen for each node.
func (c command) onEngines(ctx context.Context) (_ command, err error) {
	cluster := c.request.Cluster
	// The cluster that has the name may be missing an engine, which must not hide that the name is taken.
	if cluster.Spread() {
		if err := cluster.CheckNameFree(ctx, c.current.Engine); err != nil {
			return c, err
		}
	}
	if c.engines, err = spread.Open(ctx, c.current, cluster.EngineNames()); err != nil {
		return c, err
	}
	c.Backend, c.request.Host = c.engines[0].Backend, c.engines[0].Host
	// All kubelets share one config, which must allow cgroup v1 if any has it.
	c.request.Host.CgroupV1 = slices.ContainsFunc(c.engines, func(e *spread.Engine) bool { return e.Host.CgroupV1 })
	if c.request.Nodes, err = c.engines.Place(c.request.Nodes, nil); err != nil || !cluster.Spread() {
		return c, err
	}
	if err := c.engines.CheckSwarm(); err != nil {
		return c, err
	}
	// Nodes that have come to share an engine may ask for the same host port.
	placed := *c.request.Config
	placed.Nodes = slices.Clone(placed.Nodes)
	for i, spec := range c.request.Nodes {
		placed.Nodes[i].Engine = spec.Site.Name
	}
	_, _, err = placed.Resolve()
	return c, err
}

// onEnginesOf returns an add with an engine chosen for each node, among those that answer, and the node's base on it.
func (c command) onEnginesOf(ctx context.Context, cluster *backend.Cluster, chosen string) (_ command, err error) {
	if !cluster.Spread() && chosen != "" {
		return c, failure.Errorf(failure.ErrInvalid, "the cluster %q runs on one engine, so a node cannot choose the engine %s", cluster.Name, chosen)
	}
	if c.engines, err = spread.Open(ctx, c.Backend, slices.DeleteFunc(cluster.EngineNames(), cluster.IsDown)); err != nil {
		return c, err
	}
	c.engines = c.engines.Distinct(cluster.Containers)
	if c.request.Nodes, err = c.engines.Place(c.request.Nodes, cluster.Record.Nodes); err != nil {
		return c, err
	}
	err = c.engines.Each(c.request.Config, c.request.Nodes, func(e *spread.Engine, part *config.Cluster) error {
		return hostcheck.CPULimits(e.Host, part.Nodes)
	})
	if err != nil {
		return c, err
	}
	c.request.Nodes, err = c.engines.ShareBases(ctx, c.Images, c.request.Nodes)
	return c, err
}

// baseID returns the ID of a new cluster's base that its first engine has.
func (c command) baseID() string {
	return c.request.Nodes[slices.IndexFunc(c.request.Nodes, isBootstrap)].Image.ID
}
