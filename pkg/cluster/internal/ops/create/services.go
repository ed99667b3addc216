package create

import (
	"cmp"
	"context"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/distro/known"
	"github.com/kjoin/kjoin/pkg/cluster/internal/hostcheck"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/enforcement"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// decideServices stores whether a new cluster enforces NetworkPolicy and serves LoadBalancer Services.
func (c command) decideServices(record *state.Record) error {
	d, err := known.Open(record, c.Dial)
	networking := &record.Config.Networking
	networking.EnforceNetworkPolicy = cmp.Or(networking.EnforceNetworkPolicy, new(!networking.DisableDefaultCNI))
	networking.LoadBalancerServices = cmp.Or(networking.LoadBalancerServices, new(d.HasKubeProxy() && !c.Conventions.LeavesLoadBalancers))
	return err
}

// checkNetworkPolicy says so if a node cannot enforce policies. That is an error only if the config asks for them.
func (c command) checkNetworkPolicy(ctx context.Context, n state.Container) error {
	output, err := node.Output(ctx, n, nodefs.NetworkPolicy, "check")
	var why, fix string
	switch strings.TrimSpace(string(output)) {
	case "kernel":
		why, fix = hostcheck.NoQueue, hostcheck.NoQueueFix
	case "image":
		why, fix = "the node image holds no policy evaluator", "use a kindest/node image from kind v0.24.0 or later, or build the image again"
	default:
		return err
	}
	if c.request.Config.Networking.EnforceNetworkPolicy != nil {
		return failure.WithFix(failure.Errorf(failure.ErrRefused, "NetworkPolicy cannot be enforced: %s", why), fix)
	}
	c.Events.Warnf("NetworkPolicy is not enforced on %s: %s; fix: %s", n.Name(), why, fix)
	return nil
}

// checkPolicies adds the check that new nodes can enforce NetworkPolicy.
func (p *planner) checkPolicies(api plan.Result[kube.API], nodes []newNode, newCluster bool) *plan.Step {
	checker := enforcement.Checker{
		Events:   p.Events,
		Record:   p.factory.Record,
		Required: newCluster && p.request.Config.Networking.EnforceNetworkPolicy != nil,
		Kinds:    map[string]string{},
	}
	var booted []plan.Result[state.Container]
	for _, n := range nodes {
		checker.Kinds[n.Name] = n.Site.Name + " " + n.Image.ID
		booted = append(booted, n.booted.After(n.Registered))
	}
	return checker.Add(&p.Plan, api, booted)
}
