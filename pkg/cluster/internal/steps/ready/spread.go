package ready

import (
	"context"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
)

// spreadLimit is how long CoreDNS gets to become ready on a second node.
const spreadLimit = time.Minute

// SpreadDNS makes cluster DNS outlive the loss of any one node. All nodes must be up, since
// the scheduler takes one that has just stopped for Ready. The user's own settings may keep
// CoreDNS on one node, and the cluster works all the same, so that only warns.
func SpreadDNS(ctx context.Context, api kube.API, events event.Sink) error {
	limited, cancel := deadline.Within(ctx, spreadLimit)
	defer cancel()
	err := api.SpreadDNS(limited)
	if err == nil || ctx.Err() != nil {
		return err
	}
	events.Warnf("cluster DNS depends on one node: %v", err)
	return nil
}

// SpreadDNS adds the step that runs the function of that name once the nodes are Ready.
func (w *Waiter) SpreadDNS(expected plan.Result[Expectation], after ...plan.Dependency) *plan.Step {
	return plan.With(w.Plan.Step("spread DNS", "", after...), expected, func(ctx context.Context, e Expectation) error {
		if len(w.Down) > 0 {
			return nil
		}
		return w.limited(ctx, "a second replica of CoreDNS", func(ctx context.Context) error { return SpreadDNS(ctx, e.api, w.Events) })
	})
}
