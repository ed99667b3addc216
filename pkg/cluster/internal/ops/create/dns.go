package create

import (
	"context"
	"slices"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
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
// The first of the nodes is the bootstrap node, whose steps create CoreDNS.
func (p *planner) releaseDNS(bootstrap distro.BootstrapNode, nodes []newNode) *plan.Step {
	hosts := p.dnsHosts()
	if hosts == nil {
		return nil
	}
	var objects []string
	joined := plan.Steps{nodes[0].Registered}
	for _, n := range nodes {
		if slices.Contains(hosts, n.Name) {
			objects, joined = append(objects, p.facts.ObjectName(n.Name)), append(joined, n.Registered)
		}
	}
	step := p.Step("scale DNS", "", joined)
	if p.options.NoWait || p.warnAfter != 0 {
		// The command may have to return before the nodes are Ready. The node's kubectl has its rights once it is installed.
		script := nodefs.Script("release-dns", append([]string{p.setup.AdminKubeconfig()}, objects...)...)
		return plan.With(step, bootstrap.Container.After(nodes[0].Installed), func(ctx context.Context, n state.Container) error {
			return n.Run(ctx, node.Command{Args: script})
		})
	}
	return plan.With(step, bootstrap.API, func(ctx context.Context, api kube.API) error {
		limited, cancel := deadline.Within(ctx, holdLimit)
		defer cancel()
		for _, name := range objects {
			// The waits for the nodes report one that is not Ready.
			_ = api.AwaitNode(limited, name, time.Time{}, true)
		}
		return api.ReleaseDNS(ctx)
	})
}
