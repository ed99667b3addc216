package create

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/create/actions"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// waits adds the actions that wait until the cluster is usable.
func (p *planner) waits(addons *plan.Action) []*plan.Action {
	patiently := p.patience()
	expected := p.Add("check add-ons", "", p.Expect, append(slices.Clone(p.registered), addons)...)
	waits := []*plan.Action{p.Add("service account", "", patiently(func(ctx context.Context) error { return p.API.AwaitServiceAccount(ctx) }), expected)}
	for _, node := range p.nodes {
		ready := p.Add("ready", node.Name, patiently(func(ctx context.Context) error { return p.AwaitReady(ctx, node) }), expected)
		answered := p.Add("DNS", node.Name, patiently(func(ctx context.Context) error { return p.AwaitDNS(ctx, node) }), ready)
		// Many nodes that ask at once would take the CPU from what they wait for.
		answered.Slots = p.joins
		waits = append(waits, answered)
	}
	return waits
}

type step = func(context.Context) error

// patience returns a wrapper for waits. Under kind's conventions they share a
// time limit of their own, and running out of it only warns.
func (p *planner) patience() func(step) step {
	if !p.options.Kind {
		return func(wait step) step { return wait }
	}
	var begun, warned sync.Once
	var end time.Time
	limit := cmp.Or(p.options.Wait, actions.DefaultWait/2)
	return func(wait step) step {
		return func(ctx context.Context) error {
			begun.Do(func() { end = time.Now().Add(limit) })
			limited, cancel := deadline.Within(ctx, time.Until(end))
			defer cancel()
			err := deadline.WithCause(limited, wait(limited))
			if errors.Is(err, failure.ErrTimeout) && ctx.Err() == nil {
				warned.Do(func() { p.Events.Warnf("the cluster was not ready within %s", limit) })
				return nil
			}
			return err
		}
	}
}
