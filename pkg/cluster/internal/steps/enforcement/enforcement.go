// Package enforcement keeps a cluster from holding a NetworkPolicy that one of its nodes cannot enforce.
package enforcement

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/hostcheck"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/retry"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// Checker checks the nodes that a command makes or starts.
type Checker struct {
	Events event.Sink
	Record *state.Record
	// Required makes a node that cannot enforce policies an error, even if the cluster has none.
	Required bool
	// Kinds, for new nodes, has the engine and the image of each, by name. One node of each kind is asked.
	// Nodes that exist are all asked, and may have gained what they lacked.
	Kinds map[string]string
}

// Add adds the check to a plan. It returns nil for a cluster that leaves policies alone.
func (c Checker) Add(p *plan.Plan, api plan.Result[kube.API], booted []plan.Result[state.Container]) *plan.Step {
	if !c.Record.EnforcesNetworkPolicy() || len(booted) == 0 {
		return nil
	}
	var byAnswer map[string][]state.Container
	asked := p.Step("check NetworkPolicy", "", api)
	plan.WithAll(asked, booted, func(ctx context.Context, nodes []state.Container) (err error) {
		byAnswer, err = c.ask(ctx, nodes)
		return err
	})
	return plan.With(p.Step("guard NetworkPolicy", "", asked), api, func(ctx context.Context, api kube.API) error {
		for _, answer := range slices.Sorted(maps.Keys(byAnswer)) {
			if err := c.guard(ctx, api, byAnswer[answer], answer); err != nil {
				return err
			}
		}
		return nil
	})
}

// ask sorts nodes by what they say that they lack.
func (c Checker) ask(ctx context.Context, nodes []state.Container) (map[string][]state.Container, error) {
	kind := func(n state.Container) string { return cmp.Or(c.Kinds[n.Name()], n.Name()) }
	answers := map[string]*[]byte{}
	var asked []state.Container
	for _, n := range nodes {
		if answers[kind(n)] == nil {
			answers[kind(n)], asked = new([]byte), append(asked, n)
		}
	}
	err := plan.Each(asked, func(n state.Container) (err error) {
		*answers[kind(n)], err = node.Output(ctx, n, nodefs.NetworkPolicy, "check")
		return err
	})
	byAnswer := map[string][]state.Container{}
	for _, n := range nodes {
		answer := strings.TrimSpace(string(*answers[kind(n)]))
		byAnswer[answer] = append(byAnswer[answer], n)
	}
	return byAnswer, err
}

// lack is what keeps a node from enforcing policies.
type lack struct{ why, fix string }

// lacks has the answers of the node's program.
var lacks = map[string]lack{
	"kernel": {hostcheck.NoQueue, hostcheck.NoQueueFix},
	"image": {
		"the node image holds no policy evaluator",
		"use a kindest/node image from kind v0.24.0 or later, or build the image again",
	},
	"overflow": {
		"kindnetd would pass packets unchecked under load, and preventing that needs Linux 5.6 and perl in the node",
		"use a newer kernel, or an image from `kjoin build node-image`",
	},
}

// guard acts on the answer that some nodes gave.
func (c Checker) guard(ctx context.Context, api kube.API, nodes []state.Container, answer string) error {
	var names, hostnames []string
	for _, n := range nodes {
		names, hostnames = append(names, n.Name()), append(hostnames, n.Hostname())
	}
	missing, found := lacks[answer]
	if !found && c.Kinds != nil {
		return nil
	}
	if !found {
		return api.AdmitPolicies(ctx, hostnames)
	}
	problem := fmt.Sprintf("NetworkPolicy cannot be enforced on %s: %s", strings.Join(names, ", "), missing.why)
	if c.Required {
		return failure.WithFix(failure.Errorf(failure.ErrRefused, "%s", problem), missing.fix)
	}
	if err := plan.Each(nodes, func(n state.Container) error { return c.refuse(ctx, api, n, missing) }); err != nil {
		return err
	}
	if c.Record.KindLabels {
		c.Events.Warnf("%s; fix: %s", problem, missing.fix)
		return nil
	}
	policies, err := api.NetworkPolicies(ctx, "")
	if err != nil {
		return err
	}
	if len(policies) > 0 {
		err := failure.Errorf(failure.ErrRefused, "the cluster has the policy %s, but %s", policies[0], problem)
		return failure.WithFix(err, missing.fix+"; or delete the cluster's policies")
	}
	c.Events.Warnf("%s, so the cluster refuses policies; fix: %s", problem, missing.fix)
	return nil
}

func (c Checker) refuse(ctx context.Context, api kube.API, n state.Container, missing lack) error {
	refusal := kube.Refusal{
		Hostname: n.Hostname(),
		Why:      missing.why,
		Fix:      missing.fix + "; a cluster with networking.enforceNetworkPolicy false accepts policies and ignores them",
		OnlyWarn: c.Record.KindLabels,
	}
	// A node that a patch has renamed is found by its address, which its kubelet may have yet to report.
	err := retry.Until(ctx, 200*time.Millisecond, func() error {
		objects, err := api.Nodes(ctx)
		if err != nil {
			return err
		}
		object, found := kube.FindNode(objects, n.Hostname(), n.Addresses)
		if !found {
			return fmt.Errorf("%s has not registered", n.Name())
		}
		refusal.Node = object.Name
		return nil
	})
	if err != nil {
		return err
	}
	return api.RefusePolicies(ctx, refusal)
}
