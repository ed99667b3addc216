package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/kjoin/kjoin/internal/access"
	"github.com/kjoin/kjoin/internal/create/actions"
	"github.com/kjoin/kjoin/internal/engine"
	"github.com/kjoin/kjoin/internal/etcd"
	"github.com/kjoin/kjoin/internal/event"
	"github.com/kjoin/kjoin/internal/kube"
	"github.com/kjoin/kjoin/internal/plan"
	"github.com/kjoin/kjoin/internal/state"
)

// ShrinkOptions say how far deleting a node may go.
type ShrinkOptions struct {
	// Force accepts the loss of local volumes and of pods that will not be evicted.
	Force bool
	// Wait is the time limit; 0 is actions.DefaultWait.
	Wait time.Duration
}

// How long a disruption budget may block: before anything is changed, and once
// the drain has begun and waits for pods to come up elsewhere.
const (
	checkPatience = 3 * time.Second
	drainPatience = time.Minute
	// forcedDrain is all the time that pods get under Force.
	forcedDrain = 10 * time.Second
)

// leaver is a node that is being deleted. Its container, or its Node object, may be gone.
type leaver struct {
	name         string
	container    state.Container
	object       string
	registered   bool
	controlPlane bool
	addresses    []netip.Addr
}

// drainable reports whether a kubelet is there to end the node's pods.
func (l leaver) drainable() bool { return l.registered && l.container.Up() }

func (l leaver) is(m etcd.Member) bool { return m.At(l.addresses) || m.Name == l.object }

type shrinker struct {
	*access.Cluster
	ShrinkOptions
	api     kube.API
	via     state.Container
	leavers []leaver
}

// DeleteNodes takes nodes out of a cluster. It refuses before it changes anything.
func DeleteNodes(ctx context.Context, site access.Site, name string, nodes []string, options ShrinkOptions) error {
	limit := cmp.Or(options.Wait, actions.DefaultWait)
	return site.Change(ctx, name, "delete node", limit, func(cluster *access.Cluster) error {
		ctx, cancel := access.Within(ctx, limit)
		defer cancel()
		s := &shrinker{Cluster: cluster, ShrinkOptions: options}
		if err := s.connect(ctx, nodes); err != nil {
			return err
		}
		defer s.api.Close()
		if err := s.find(ctx, nodes); err != nil {
			return err
		}
		if err := s.check(ctx); err != nil {
			return err
		}
		if err := s.drain(ctx); err != nil {
			return err
		}
		return s.removal().Run(ctx, s.Events)
	})
}

// connect reaches the API through a control plane that stays.
func (s *shrinker) connect(ctx context.Context, names []string) (err error) {
	var leaving []string
	for _, name := range names {
		if node, err := s.Node(name); err == nil {
			leaving = append(leaving, node.Name)
		}
	}
	if !slices.ContainsFunc(s.Finished, func(node state.Container) bool {
		return node.Role == state.ControlPlane && !slices.Contains(leaving, node.Name)
	}) {
		return event.WithFix(event.Errorf(event.ErrRefused, "the last control plane of a cluster cannot be deleted"),
			"add another first, or run `kjoin delete cluster --name "+s.Name+"`")
	}
	s.api, s.via, err = s.API(ctx, leaving...)
	return err
}

func (s *shrinker) find(ctx context.Context, names []string) error {
	known, err := s.api.Nodes(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		container, err := s.Node(name)
		found := leaver{name: container.Name, container: container, controlPlane: container.Role == state.ControlPlane, addresses: container.Addresses}
		found.object, found.registered = access.NodeName(known, container)
		if err != nil {
			at := slices.IndexFunc(known, func(node kube.Node) bool { return node.Name == name || node.Name == s.Name+"-"+name })
			if at < 0 || slices.ContainsFunc(s.Nodes(), func(node state.Container) bool {
				object, _ := access.NodeName(known, node)
				return object == known[at].Name
			}) {
				return err
			}
			node := known[at]
			found = leaver{name: node.Name, object: node.Name, registered: true, controlPlane: node.ControlPlane, addresses: node.Addresses}
		}
		if !slices.ContainsFunc(s.leavers, func(other leaver) bool { return other.name == found.name }) {
			s.leavers = append(s.leavers, found)
		}
	}
	return nil
}

func (s *shrinker) check(ctx context.Context) error {
	if slices.ContainsFunc(s.leavers, func(l leaver) bool { return l.controlPlane }) {
		all, err := members(ctx, s.Cluster, s.via)
		if err != nil {
			return err
		}
		err = checkQuorum(all, func(m member) bool {
			return slices.ContainsFunc(s.leavers, func(l leaver) bool { return l.is(m.Member) })
		})
		if err != nil {
			return err
		}
	}
	return state.Each(s.leavers, func(l leaver) error {
		return s.Events.Step("check", l.name, func() error {
			claims, err := s.api.LocalClaims(ctx, l.object)
			list := strings.Join(claims, ", ")
			switch {
			case err != nil:
				return err
			case len(claims) > 0 && !s.Force && l.container.ID != "":
				return event.WithFix(event.Errorf(event.ErrRefused, "it holds the data of the claim %s", list), "delete the claim, or pass --force to lose its data")
			case len(claims) > 0:
				s.Events.Warnf("the data of the claim %s is lost with %s; delete the claim to get a new volume", list, l.name)
			}
			if s.Force || !l.drainable() {
				return nil
			}
			return forceable(s.api.Drain(ctx, l.object, kube.DrainOptions{DryRun: true, Patience: checkPatience}))
		})
	})
}

func forceable(err error) error {
	if err == nil {
		return nil
	}
	return event.WithFix(err, "change the disruption budget, or pass --force")
}

// drain moves the pods off all the nodes. If it fails, they take pods again.
func (s *shrinker) drain(ctx context.Context) error {
	drainable := slices.DeleteFunc(slices.Clone(s.leavers), func(l leaver) bool { return !l.drainable() })
	cordon := func(ctx context.Context, on bool) error {
		return state.Each(drainable, func(l leaver) error { return s.api.EditNode(ctx, l.object, kube.NodeEdit{Unschedulable: &on}) })
	}
	err := cordon(ctx, true)
	if err == nil {
		err = s.openControlPlanes(ctx)
	}
	if err == nil {
		err = state.Each(drainable, func(l leaver) error {
			return s.Events.Step("drain", l.name, func() error {
				if !s.Force {
					return forceable(s.api.Drain(ctx, l.object, kube.DrainOptions{Patience: drainPatience}))
				}
				brief, cancel := access.Within(ctx, forcedDrain)
				defer cancel()
				// Whatever is left goes with the node.
				_ = s.api.Drain(brief, l.object, kube.DrainOptions{})
				return context.Cause(ctx)
			})
		})
	}
	if err != nil {
		undo, cancel := access.ForCleanup(ctx, 5*time.Second)
		defer cancel()
		return errors.Join(err, cordon(undo, false))
	}
	return nil
}

// openControlPlanes lets pods onto the control planes when the last worker leaves.
func (s *shrinker) openControlPlanes(ctx context.Context) error {
	known, err := s.api.Nodes(ctx)
	if err != nil || !slices.ContainsFunc(s.leavers, func(l leaver) bool { return !l.controlPlane }) {
		return err
	}
	staying := slices.DeleteFunc(known, func(node kube.Node) bool {
		return slices.ContainsFunc(s.leavers, func(l leaver) bool { return l.object == node.Name })
	})
	if slices.ContainsFunc(staying, func(node kube.Node) bool { return !node.ControlPlane }) {
		return nil
	}
	return state.Each(staying, func(node kube.Node) error { return s.api.EditNode(ctx, node.Name, kube.NodeEdit{TakeWorkloads: true}) })
}

// removal is the plan that removes the drained nodes: workers all at once, and
// control planes in turn, those that are down first.
func (s *shrinker) removal() *plan.Plan {
	slices.SortStableFunc(s.leavers, func(a, b leaver) int {
		return strings.Compare(fmt.Sprint(a.container.Up()), fmt.Sprint(b.container.Up()))
	})
	var steps plan.Plan
	var previous *plan.Action
	for _, l := range s.leavers {
		var left *plan.Action
		if l.controlPlane {
			left = steps.Add("leave etcd", l.name, func(ctx context.Context) error { return s.leaveEtcd(ctx, l) }, previous)
		}
		removed := steps.Add("remove", l.name, func(ctx context.Context) error { return s.remove(ctx, l) }, left)
		if l.controlPlane {
			previous = removed
		}
	}
	return &steps
}

func (s *shrinker) leaveEtcd(ctx context.Context, l leaver) error {
	// An API server that is asked to end takes itself out of its Service. One
	// that just goes is sent pods' requests for up to 25 s more.
	if l.container.Up() && s.Engine.Exec(ctx, l.container.ID, engine.Command{Args: []string{"pkill", "-x", "kube-apiserver"}}) == nil {
		brief, cancel := access.Within(ctx, 3*time.Second)
		_ = s.api.AwaitWithdrawn(brief, l.addresses)
		cancel()
	}
	if s.Record.Facts.ExternalEtcd {
		return nil
	}
	return access.Etcd(s.Engine, s.Record, s.via.ID, s.via.Slot).Remove(ctx, l.is)
}

// remove takes the Node away first and last. A running kubelet does not
// register again, but one that has just started may.
func (s *shrinker) remove(ctx context.Context, l leaver) error {
	if err := s.api.DeleteNode(ctx, l.object); err != nil {
		return err
	}
	if err := s.Named(l.name).Remove(ctx, s.Engine); err != nil {
		return err
	}
	if err := s.api.DeleteNode(ctx, l.object); err != nil || !l.controlPlane {
		return err
	}
	return s.api.ReleaseLeaders(ctx, func(node string, _ time.Time) bool { return node == l.name })
}
