package create

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/kubeconfig"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/removal"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/quorum"
	"github.com/kjoin/kjoin/pkg/internal/redact"
)

// Request says what nodes to add.
type Request struct {
	Role   config.Role
	Count  int
	Labels map[string]string
	Taints []config.Taint
	// Resources replace the limits that the nodes would have.
	Resources config.Resources
	// Engine, if set, is the one of a spread cluster's that the nodes run on.
	Engine string
	// Kubelet, if set, is where the nodes' kubelet comes from.
	Kubelet nodeimage.Wanted
	// Listed, if set, has an index into the Record's config for each of the nodes, which get exactly those settings.
	Listed []int
}

// Nodes adds nodes to a cluster, and returns their names.
func Nodes(ctx context.Context, b backend.Backend, name string, request Request, options Options) (names []string, err error) {
	if request.Count < 1 || request.Count > config.MaxNodes {
		return nil, failure.Errorf(failure.ErrInvalid, "the count must be from 1 to %d, not %d", config.MaxNodes, request.Count)
	}
	asked := config.Cluster{Nodes: []config.Node{{Role: config.ControlPlane}, {Role: request.Role, Labels: request.Labels, Taints: request.Taints, Resources: request.Resources}}}
	resolved, _, err := asked.Resolve()
	if err != nil {
		return nil, err
	}
	request.Resources = resolved.Nodes[1].Resources
	if err := findBalancerImage(ctx, b, name, request); err != nil {
		return nil, err
	}
	kubelet, err := findKubelet(ctx, b, name, request)
	if err != nil {
		return nil, err
	}
	limit := cmp.Or(options.Wait, deadline.DefaultWait)
	err = b.Change(ctx, name, "add node", limit, func(cluster *backend.Cluster) error {
		if err := cluster.CheckMajority(cluster.Record); err != nil {
			return err
		}
		c := command{Backend: cluster.Backend, current: cluster.Backend, options: options, kubelet: kubelet}
		c.makesBalancer = needsBalancer(cluster, request)
		limited, cancel := deadline.Within(ctx, limit)
		defer cancel()
		api, via, err := cluster.API(limited)
		if err != nil {
			return err
		}
		defer api.Close()
		if c, err = c.withNewNodes(limited, cluster, api, via, request, limit); err != nil {
			return deadline.WithCause(limited, err)
		}
		remover := removal.Remover{Cluster: cluster, API: api, Via: via}
		return network.RetryPorts(limited, c.Events, c.request.Config, func(attempt *network.Attempt) error {
			c.attempt = attempt
			if err := c.runAddPlan(limited, cluster, api, via); err != nil {
				return c.undoAdd(ctx, deadline.WithCause(limited, err), remover)
			}
			err := c.announceBalancer(ctx)
			if err != nil && ctx.Err() != nil {
				return c.undoAdd(ctx, deadline.WithCause(limited, err), remover)
			}
			if names = c.nodeNames(); err != nil {
				done := strings.Join(names, ", ") + " joined and the API is now behind a load balancer"
				return c.withoutKubeconfig(err, done)
			}
			return nil
		})
	})
	return names, err
}

func needsBalancer(cluster *backend.Cluster, request Request) bool {
	return request.Role == config.ControlPlane && len(cluster.With(state.Balancer)) == 0
}

// findBalancerImage may take long. So it comes before the lock, but after the refusal that a
// second control plane is likeliest to meet.
func findBalancerImage(ctx context.Context, b backend.Backend, name string, request Request) error {
	if request.Role != config.ControlPlane {
		return nil
	}
	cluster, err := b.Open(ctx, name)
	if err != nil || !needsBalancer(cluster, request) {
		return err
	}
	specs, err := newSpecs(ctx, cluster, nil, request)
	if err != nil {
		return err
	}
	created, err := cluster.Distro.CreationFacts()
	if err != nil {
		return err
	}
	if !cluster.Spread() {
		if err := checkPrivateStateOnEngine(ctx, cluster.Engine, created.Storage, specs, ""); err != nil {
			return err
		}
	}
	return cluster.Images.FindCompanions(ctx, nodeimage.HAProxy())
}

// withNewNodes checks that the cluster can take the nodes, and returns the command with them decided.
func (c command) withNewNodes(ctx context.Context, cluster *backend.Cluster, api kube.API, via state.Container, request Request, limit time.Duration) (command, error) {
	if err := c.checkControlPlanes(ctx, cluster, via, request); err != nil {
		return c, err
	}
	objects, err := api.Nodes(ctx)
	if err != nil {
		return c, err
	}
	c.request = distro.Request{Cluster: cluster.Record.Identity, Config: cluster.Record.Config, Host: c.Host, Tokens: distro.NewTokens(""), Wait: c.options.distroWait(limit)}
	if c.request.Nodes, err = newSpecs(ctx, cluster, objects, request); err != nil {
		return c, err
	}
	if c, err = c.onEnginesOf(ctx, cluster, request.Engine); err != nil {
		return c, err
	}
	if err := c.checkRoom(cluster.Record); err != nil {
		return c, err
	}
	if c.facts, err = cluster.Distro.Facts(c.request); err != nil {
		return c, err
	}
	created, err := cluster.Distro.CreationFacts()
	if err != nil {
		return c, err
	}
	if err := c.checkPrivateStateOnEngines(ctx, created.Storage, ""); err != nil {
		return c, err
	}
	for _, warning := range slices.Concat(c.facts.Warnings, volatileEtcdWarnings(created.Storage, c.request.Nodes)) {
		if !slices.Contains(created.Warnings, warning) {
			c.Events.Warnf("%s", redact.String(warning, state.Secrets(c.request.Config)...))
		}
	}
	for _, name := range c.nodeNames() {
		if object, taken := kube.FindNode(objects, c.facts.ObjectName(name), nil); taken {
			return c, failure.Errorf(failure.ErrRefused, "a patch would register the new node as %s, which exists", object.Name)
		}
	}
	return c, nil
}

// checkControlPlanes refuses new control planes that could not join, as etcd would.
func (c command) checkControlPlanes(ctx context.Context, cluster *backend.Cluster, via state.Container, request Request) error {
	if request.Role != config.ControlPlane {
		return nil
	}
	if c.makesBalancer && !c.options.NoKubeconfig {
		if err := kubeconfig.Check(c.options.Kubeconfig); err != nil {
			return err
		}
	}
	members, err := cluster.EtcdMembers(ctx, via)
	if down := members.Down(); len(down) > 0 {
		return failure.WithRemedy(failure.Errorf(failure.ErrRefused, "etcd takes no new member while one is down: %s", strings.Join(down, ", ")),
			"start that node, or delete it", cluster.Remedy(failure.DeleteNode, down...))
	}
	if warning := quorum.Warning(len(cluster.With(state.ControlPlane)) + request.Count); warning != "" && err == nil {
		c.Events.Warnf("%s", warning)
	}
	return err
}

func (c command) nodeNames() (names []string) {
	for _, spec := range c.request.Nodes {
		names = append(names, spec.Name)
	}
	return names
}
