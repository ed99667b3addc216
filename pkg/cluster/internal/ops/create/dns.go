package create

import (
	"context"
	"slices"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
)

// holdLimit is how long CoreDNS's second replica waits for a second node to be Ready.
const holdLimit = 20 * time.Second

// dnsHosts names two nodes of a new cluster that soon take CoreDNS, or none if there are no two.
func (c command) dnsHosts() []string {
	if c.request.Config.Networking.DisableDefaultCNI {
		return nil
	}
	// Further control planes join last.
	var early, late []string
	for _, spec := range c.request.Nodes {
		switch {
		case len(spec.Config.Taints) > 0:
		case isBootstrap(spec) || !spec.IsControlPlane():
			early = append(early, spec.Name)
		default:
			late = append(late, spec.Name)
		}
	}
	if hosts := append(early, late...); len(hosts) > 1 {
		return hosts[:2]
	}
	return nil
}

// releaseDNS adds the step that starts CoreDNS's second replica once both of dnsHosts take pods.
func (p *planner) releaseDNS(api plan.Result[kube.API], nodes []newNode) *plan.Step {
	hosts := p.dnsHosts()
	if hosts == nil {
		return nil
	}
	var joined plan.Steps
	if p.options.NoWait {
		// The replica starts as late as it can without making the command wait.
		for _, n := range nodes {
			joined = append(joined, n.Registered, n.Installed)
		}
		return plan.Call(p.Step("scale DNS", "", joined), api, kube.API.ReleaseDNS)
	}
	for _, n := range nodes {
		if isBootstrap(n.Spec) || slices.Contains(hosts, n.Name) {
			joined = append(joined, n.Registered)
		}
	}
	return plan.With(p.Step("scale DNS", "", joined), api, func(ctx context.Context, api kube.API) error {
		limited, cancel := deadline.Within(ctx, holdLimit)
		defer cancel()
		for _, name := range hosts {
			// The waits for the nodes report one that is not Ready.
			_ = api.AwaitNode(limited, p.facts.ObjectName(name), time.Time{}, true)
		}
		return api.ReleaseDNS(ctx)
	})
}
