package create

import (
	"cmp"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/enforcement"
)

// decideServices stores whether a new cluster enforces NetworkPolicy and serves LoadBalancer Services.
func decideServices(cluster *backend.Cluster) {
	networking := &cluster.Record.Config.Networking
	serves := cluster.Distro.HasKubeProxy() && !cluster.Conventions.LeavesLoadBalancers
	networking.EnforceNetworkPolicy = cmp.Or(networking.EnforceNetworkPolicy, new(!networking.DisableDefaultCNI))
	networking.LoadBalancerServices = cmp.Or(networking.LoadBalancerServices, &serves)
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
