package ready

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/retry"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// round is how long a node asks cluster DNS before kjoin looks for the reason.
const round = 12 * time.Second

// mayIsolateDNS reports whether a policy may admit only pods to cluster DNS.
func mayIsolateDNS(ctx context.Context, api kube.API) (bool, error) {
	policies, err := api.NetworkPolicies(ctx, metav1.NamespaceSystem)
	return len(policies) > 0, err
}

// awaitDNS gives up when it has found every replica stuck twice in a row. Those may be on any node.
func awaitDNS(ctx context.Context, n state.Container, api kube.API, isolated bool) error {
	for wasStuck := false; ; {
		answered, err := ask(ctx, n, api, isolated)
		if ctx.Err() != nil {
			return fmt.Errorf("%w: cluster DNS does not answer", context.Cause(ctx))
		}
		if answered || err != nil {
			return err
		}
		replicas, err := api.DNSReplicas(ctx)
		if err != nil {
			return err
		}
		mayRun := func(replica kube.DNSReplica) bool { return replica.Stuck == "" }
		stuck := len(replicas) > 0 && !slices.ContainsFunc(replicas, mayRun)
		if stuck && wasStuck {
			return fmt.Errorf("cluster DNS cannot answer: %s", replicas[0].Stuck)
		}
		wasStuck = stuck
		// A hook or a controller may have made the policy meanwhile.
		if isolated, err = mayIsolateDNS(ctx, api); err != nil {
			return err
		}
	}
}

// ask has a node ask cluster DNS for one round.
func ask(ctx context.Context, n state.Container, api kube.API, isolated bool) (answered bool, err error) {
	if !isolated {
		return run(ctx, n, []string{nodefs.AwaitDNS, "0.05", fmt.Sprint(round.Seconds())})
	}
	end := time.Now().Add(round)
	err = retry.Until(ctx, 200*time.Millisecond, func() error {
		if answered, err = askIsolated(ctx, n, api); err != nil {
			return retry.Stop(err)
		}
		if !answered && time.Now().Before(end) {
			return errors.New("no answer")
		}
		return nil
	})
	return answered, err
}

// Answers has a node ask cluster DNS for at most a second.
func Answers(ctx context.Context, n state.Container, api kube.API) (bool, error) {
	isolated, err := mayIsolateDNS(ctx, api)
	if err != nil {
		return false, err
	}
	if isolated {
		return askIsolated(ctx, n, api)
	}
	return run(ctx, n, []string{nodefs.AwaitDNS, "0.2", "1"})
}

// askIsolated has a node ask the replicas that no policy can keep from it: its own. It sends
// the program, since the one in a node of an earlier release expects an answer from every replica.
func askIsolated(ctx context.Context, n state.Container, api kube.API) (bool, error) {
	replicas, err := api.ReadyDNS(ctx)
	if err != nil || len(replicas) == 0 {
		return false, err
	}
	args := []string{"0.05", "2", "isolated"}
	for _, host := range n.Addresses {
		for _, address := range replicas[host] {
			args = append(args, address.String())
		}
	}
	return run(ctx, n, nodefs.Program("await-dns", args...))
}

// run runs await-dns, which ends by itself, since nothing can end it from here.
func run(ctx context.Context, n node.Node, args []string) (answered bool, err error) {
	const timedOut = 124
	err = n.Run(ctx, node.Command{Args: args})
	if exit, ok := errors.AsType[*node.ExitError](err); ok && exit.Code == timedOut {
		return false, nil
	}
	return err == nil, err
}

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
