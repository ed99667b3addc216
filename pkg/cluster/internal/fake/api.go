package fake

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/kubeconfig"
	"github.com/kjoin/kjoin/pkg/cluster/internal/retry"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Node is what has been set on a Node object through the API.
type Node struct {
	PodRanges               []string
	Labels                  map[string]string
	Cordoned, TakesWorkload bool
	on                      *container
}

// Node returns the Node object of a container, or its zero value.
func (w *World) Node(name string) (node Node) {
	w.t.Helper()
	w.with(name, func(c *container) {
		if found := w.clusterOf(c).nodes[name]; found != nil {
			node = *found
		}
	})
	return node
}

type api struct {
	w  *World
	on *container
}

func (w *World) dial(on kube.ControlPlane, _ kubeconfig.Entry) (kube.API, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	c, err := w.container(on.Name())
	if err != nil {
		return nil, err
	}
	return api{w, c}, nil
}

// call records a call once, and like the real one persists until the server
// answers and effect, if not nil, has no complaint.
func (a api) call(ctx context.Context, op, node string, effect func(*cluster) error) error {
	if err := a.w.do(ctx, "API."+op, node, "", func() error { return nil }); err != nil {
		return err
	}
	return retry.Until(ctx, 100*time.Millisecond, func() error {
		a.w.mu.Lock()
		defer a.w.mu.Unlock()
		k := a.w.clusterOf(a.on)
		if err := k.serves(a.on); err != nil || effect == nil {
			return err
		}
		return effect(k)
	})
}

func (a api) Close() {}

func (a api) AwaitServing(ctx context.Context) error {
	return a.call(ctx, "AwaitServing", a.on.id, nil)
}

func (a api) AwaitReady(ctx context.Context) error { return a.call(ctx, "AwaitReady", a.on.id, nil) }

func (a api) AwaitClusterRole(ctx context.Context, _ string) error {
	return a.call(ctx, "AwaitClusterRole", "", nil)
}

func (a api) Create(ctx context.Context, _ []runtime.Object) error {
	return a.call(ctx, "Create", "", nil)
}

func (a api) AwaitServiceAccount(ctx context.Context) error {
	return a.call(ctx, "AwaitServiceAccount", "", nil)
}

func (a api) WhyNoDNS(ctx context.Context) (string, error) {
	return "", a.call(ctx, "WhyNoDNS", "", nil)
}

func (a api) GrantToken(ctx context.Context, token string, grant kube.Grant) error {
	return a.call(ctx, "GrantToken", "", func(k *cluster) error { k.tokens[token] = time.Now().Add(grant.TTL); return nil })
}

func (a api) RevokeToken(ctx context.Context, token string) error {
	return a.call(ctx, "RevokeToken", "", func(k *cluster) error { delete(k.tokens, token); return nil })
}

func (a api) Nodes(ctx context.Context) (nodes []kube.Node, err error) {
	err = a.call(ctx, "Nodes", "", func(k *cluster) error {
		for _, name := range slices.Sorted(maps.Keys(k.nodes)) {
			c := k.nodes[name].on
			nodes = append(nodes, kube.Node{Name: name, ControlPlane: c.isControlPlane(), Cordoned: k.nodes[name].Cordoned, Addresses: c.spec.Endpoint.Addresses})
		}
		return nil
	})
	return nodes, err
}

func (a api) EditNode(ctx context.Context, name string, edit kube.NodeEdit) error {
	return a.call(ctx, "EditNode", name, func(k *cluster) error {
		node := k.nodes[name]
		if node == nil {
			return fmt.Errorf("the node %s does not exist", name)
		}
		if node.PodRanges == nil {
			node.PodRanges = edit.PodRanges
		}
		node.Labels, node.TakesWorkload = merged(node.Labels, edit.Labels), node.TakesWorkload || edit.AllowWorkloads
		if edit.Unschedulable != nil {
			node.Cordoned = *edit.Unschedulable
		}
		return nil
	})
}

func (a api) AwaitNode(ctx context.Context, name string, _ time.Time, _ bool) error {
	return a.call(ctx, "AwaitNode", name, func(k *cluster) error {
		if node := k.nodes[name]; node == nil || !node.on.up() {
			return fmt.Errorf("the kubelet of %s has not reported", name)
		}
		return nil
	})
}

func (a api) DeleteNode(ctx context.Context, name string) error {
	return a.call(ctx, "DeleteNode", name, func(k *cluster) error { delete(k.nodes, name); return nil })
}

func (a api) LocalClaims(ctx context.Context, node string) ([]string, error) {
	return a.w.Claims[node], a.call(ctx, "LocalClaims", node, nil)
}

func (a api) Drain(ctx context.Context, node string, options kube.DrainOptions) error {
	op := "Drain"
	if options.DryRun {
		op = "TryDrain"
	}
	if err := a.call(ctx, op, node, nil); err != nil || !a.w.Budgets[node] {
		return err
	}
	return failure.Errorf(failure.ErrRefused, "its drain is blocked by a disruption budget")
}

func (a api) ReleaseLeaders(ctx context.Context, _ func(string, time.Time) bool) error {
	return a.call(ctx, "ReleaseLeaders", "", nil)
}

func (a api) AwaitLeaders(ctx context.Context, _ time.Time) error {
	return a.call(ctx, "AwaitLeaders", "", nil)
}

func (a api) AwaitWithdrawn(ctx context.Context, _ []netip.Addr) error {
	return a.call(ctx, "AwaitWithdrawn", "", nil)
}
