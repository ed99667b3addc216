// Package ready adds the steps that wait until nodes are usable.
package ready

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/retry"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// Stage is what the user is told while a Waiter's steps run.
const Stage = "wait for Ready nodes and DNS"

// Waiter adds the waits of one plan.
type Waiter struct {
	Plan   *plan.Plan
	Events event.Sink
	Config *config.Cluster
	// Slots, if not nil, limits how many nodes query DNS at once. Many would take
	// the CPU from what they wait for.
	Slots plan.Slots
	// WarnAfter, if not 0, is a time limit that all the waits share. Running out of it only warns.
	WarnAfter time.Duration
	// Down has the addresses of the cluster's nodes that are stopped, paused or disconnected, and stay so.
	Down []netip.Addr
	// AfterStack says that a network plugin of the user's has just become ready, so DNS must answer with it too.
	AfterStack bool

	begun sync.Once
	end   time.Time
}

// Expectation is what can become ready in a cluster.
type Expectation struct {
	api        kube.API
	objects    []kube.Node
	ready, dns bool
	// isolated says that a policy may keep nodes from cluster DNS.
	isolated bool
}

// CheckAddons adds the step that finds out what can become ready, and says what cannot.
func (w *Waiter) CheckAddons(api plan.Result[kube.API], controlPlane plan.Result[state.Container]) plan.Result[Expectation] {
	return plan.From2(w.Plan.Step("check add-ons", ""), api, controlPlane, func(ctx context.Context, api kube.API, n state.Container) (Expectation, error) {
		objects, err := api.Nodes(ctx)
		expected := Expectation{api: api, objects: objects, ready: true}
		if err != nil {
			return expected, err
		}
		if w.Config.Networking.DisableDefaultCNI {
			if expected.ready, err = HasNetworkPlugin(ctx, n); !expected.ready && err == nil {
				w.Events.Noticef("not waiting for Ready nodes or DNS: the default CNI is disabled, so they come when you install one")
			}
			if !expected.ready || !w.AfterStack {
				return expected, err
			}
		}
		why, err := api.WhyNoDNS(ctx)
		if why == "" && err == nil && len(w.Down) > 0 {
			var replicas []kube.DNSReplica
			replicas, err = api.DNSReplicas(ctx)
			if len(replicas) > 0 && !slices.ContainsFunc(replicas, func(replica kube.DNSReplica) bool { return !slices.Contains(w.Down, replica.Host) }) {
				why = "CoreDNS is only on nodes that are down"
			}
		}
		if err != nil {
			return expected, err
		}
		if expected.dns = why == ""; !expected.dns {
			w.Events.Noticef("not waiting for DNS: %s", why)
			return expected, nil
		}
		expected.isolated, err = mayIsolateDNS(ctx, api)
		return expected, err
	})
}

// HasNetworkPlugin reports whether a node has the configuration of one.
func HasNetworkPlugin(ctx context.Context, n node.Node) (bool, error) {
	plugins, err := node.Output(ctx, n, "ls", nodefs.CNIFolder)
	return len(plugins) > 0, err
}

// ServiceAccount adds the wait for the default service account, without which no pod can be created.
func (w *Waiter) ServiceAccount(expected plan.Result[Expectation]) *plan.Step {
	return plan.With(w.Plan.Step("service account", ""), expected, func(ctx context.Context, e Expectation) error {
		return w.limited(ctx, "the default service account", e.api.AwaitServiceAccount)
	})
}

// Node adds the wait for a node's first heartbeat since it started, and until it takes pods
// if it can. objectName is that of its Node object, as far as the caller knows.
func (w *Waiter) Node(name, objectName string, booted plan.Result[state.Container], expected plan.Result[Expectation]) *plan.Step {
	return plan.With2(w.Plan.Step("ready", name), booted, expected, func(ctx context.Context, n state.Container, e Expectation) error {
		return w.limited(ctx, name, func(ctx context.Context) error {
			object, err := e.findNode(ctx, objectName, n)
			if err != nil {
				return err
			}
			return e.api.AwaitNode(ctx, object.Name, n.StartedAt, e.ready)
		})
	})
}

// findNode waits for a node's Node object, which the user may have deleted, and a patch may have renamed.
func (e Expectation) findNode(ctx context.Context, objectName string, n state.Container) (kube.Node, error) {
	object, found := kube.FindNode(e.objects, objectName, n.Addresses)
	if found {
		return object, nil
	}
	err := retry.Until(ctx, 200*time.Millisecond, func() error {
		objects, err := e.api.Nodes(ctx)
		if object, found = kube.FindNode(objects, objectName, n.Addresses); err == nil && !found {
			return errors.New("its kubelet has not registered")
		}
		return err
	})
	return object, err
}

// DNS adds the wait until cluster DNS answers on a node, if it can.
func (w *Waiter) DNS(name string, booted plan.Result[state.Container], expected plan.Result[Expectation]) *plan.Step {
	return plan.With2(w.Plan.Step("DNS", name).Limit(w.Slots), booted, expected, func(ctx context.Context, n state.Container, e Expectation) error {
		if !e.dns {
			return nil
		}
		return w.limited(ctx, name, func(ctx context.Context) error { return awaitDNS(ctx, n, e.api, e.isolated) })
	})
}

// limited runs the wait for one thing within WarnAfter.
func (w *Waiter) limited(ctx context.Context, what string, wait func(context.Context) error) error {
	if w.WarnAfter == 0 {
		return wait(ctx)
	}
	w.begun.Do(func() { w.end = time.Now().Add(w.WarnAfter) })
	limited, cancel := deadline.Within(ctx, time.Until(w.end))
	defer cancel()
	err := deadline.WithCause(limited, wait(limited))
	if errors.Is(err, failure.ErrTimeout) && limited.Err() != nil && ctx.Err() == nil {
		pending := what + strings.TrimPrefix(err.Error(), context.Cause(limited).Error())
		w.Events.Warnf("the cluster was not ready within %s; still pending: %s", w.WarnAfter, pending)
		return nil
	}
	return err
}
