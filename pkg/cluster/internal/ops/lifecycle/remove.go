package lifecycle

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
)

// removal is the plan that removes the drained nodes: workers all at once, and
// control planes in turn, those that are down first.
func (s *shrinker) removal() *plan.Plan {
	slices.SortStableFunc(s.leavers, func(a, b leaver) int {
		return strings.Compare(fmt.Sprint(a.container.Up()), fmt.Sprint(b.container.Up()))
	})
	var steps plan.Plan
	var previous *plan.Action
	for _, l := range s.leavers {
		var left *plan.Action
		if l.controlPlane {
			left = steps.Add("leave etcd", l.name, func(ctx context.Context) error { return s.leaveEtcd(ctx, l) }, previous)
		}
		removed := steps.Add("remove", l.name, func(ctx context.Context) error { return s.remove(ctx, l) }, left)
		if l.controlPlane {
			previous = removed
		}
	}
	return &steps
}

func (s *shrinker) leaveEtcd(ctx context.Context, l leaver) error {
	// An API server that is asked to end takes itself out of its Service. One
	// that just goes is sent pods' requests for up to 25 s more.
	if l.container.Up() && s.Engine.Exec(ctx, l.container.ID, engine.Command{Args: []string{"pkill", "-x", "kube-apiserver"}}) == nil {
		brief, cancel := deadline.Within(ctx, 3*time.Second)
		_ = s.api.AwaitWithdrawn(brief, l.addresses)
		cancel()
	}
	if s.Record.Facts.ExternalEtcd {
		return nil
	}
	return backend.Etcd(s.Engine, s.Record, s.via.ID, s.via.Slot).Remove(ctx, l.is)
}

// remove takes the Node away first and last. A running kubelet does not
// register again, but one that has just started may.
func (s *shrinker) remove(ctx context.Context, l leaver) error {
	if err := s.api.DeleteNode(ctx, l.object); err != nil {
		return err
	}
	if err := s.Named(l.name).Remove(ctx, s.Engine); err != nil {
		return err
	}
	if err := s.api.DeleteNode(ctx, l.object); err != nil || !l.controlPlane {
		return err
	}
	return s.api.ReleaseLeaders(ctx, func(node string, _ time.Time) bool { return node == l.name })
}
