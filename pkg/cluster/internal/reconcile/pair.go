package reconcile

import (
	"context"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/current"
	"github.com/kjoin/kjoin/pkg/config"
)

// decideNodes finds which node is which part of the target.
func (d *decision) decideNodes(ctx context.Context) error {
	nodes, err := current.Nodes(ctx, d.Cluster)
	if err != nil {
		return err
	}
	for _, role := range []config.Role{config.ControlPlane, config.Worker} {
		d.pair(current.WithRole(nodes, role), role)
	}
	for _, n := range d.Nodes() {
		if !slices.ContainsFunc(nodes, func(other current.Node) bool { return other.ID == n.ID }) {
			d.leftovers = append(d.leftovers, n.Name())
		}
	}
	for _, n := range d.Removed(d.Record) {
		d.leftovers = append(d.leftovers, n.Name)
	}
	return plan.Each(d.staying, func(m *member) error {
		on, err := d.On(ctx, m.EngineName)
		if err != nil {
			return err
		}
		m.host = on.Host
		m.details, err = m.Inspect(ctx)
		return err
	})
}

// pair takes the nodes of a role in their order. After a node was deleted, their names may fit the target better.
func (d *decision) pair(nodes []current.Node, role config.Role) {
	var indexes []int
	for i, n := range d.target.Nodes {
		if n.Role == role {
			indexes = append(indexes, i)
		}
	}
	var members, byName []*member
	names := d.target.NodeNames()
	for at, index := range indexes {
		if at < len(nodes) {
			members = append(members, &member{Node: nodes[at], index: index})
		}
		if named := slices.IndexFunc(nodes, func(n current.Node) bool { return n.Name() == names[index] }); named >= 0 {
			byName = append(byName, &member{Node: nodes[named], index: index})
		}
	}
	if len(byName) == len(members) && d.countDifferences(byName) < d.countDifferences(members) {
		members = byName
	}
	for _, m := range members {
		indexes = slices.DeleteFunc(indexes, func(index int) bool { return index == m.index })
		nodes = slices.DeleteFunc(nodes, func(n current.Node) bool { return n.ID == m.ID })
	}
	d.staying, d.adding, d.leaving = append(d.staying, members...), append(d.adding, indexes...), append(d.leaving, nodes...)
}

func (d *decision) countDifferences(members []*member) (count int) {
	for _, m := range members {
		count += len(m.Differences(d.wanted(m)))
	}
	return count
}
