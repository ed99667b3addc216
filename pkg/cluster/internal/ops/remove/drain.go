package remove

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/removal"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// How long a disruption budget may block: before anything is changed, and once
// the drain has begun and waits for pods to come up elsewhere.
const (
	checkLimit = 3 * time.Second
	drainLimit = time.Minute
	// forcedDrainLimit is all the time that pods get under Force.
	forcedDrainLimit = 10 * time.Second
)

// drainable reports whether a kubelet is there to end the node's pods.
func drainable(n removal.Node) bool { return n.Registered && n.Container.Up() }

func isControlPlane(n removal.Node) bool { return n.Object.ControlPlane }

// check refuses a removal that would break etcd's quorum, lose a claim's data or violate a budget.
func (r nodeRemoval) check(ctx context.Context) error {
	if slices.ContainsFunc(r.nodes, isControlPlane) {
		all, err := r.EtcdMembers(ctx, r.Via)
		if err != nil {
			return err
		}
		staying := slices.DeleteFunc(slices.Clone(all), func(member backend.EtcdMember) bool {
			return member.IsLearner || slices.ContainsFunc(r.nodes, func(n removal.Node) bool { return n.Owns(member.Member) })
		})
		if down := staying.Down(); len(all) > 0 && 2*len(down) >= len(staying) {
			return failure.WithFix(failure.Errorf(failure.ErrRefused, "etcd would lose its quorum: %d of the %d members that remain are down (%s)",
				len(down), len(staying), strings.Join(down, ", ")), "start or delete those first")
		}
	}
	return plan.Each(r.nodes, func(n removal.Node) error {
		return r.Events.Step("check", n.Name, func() error {
			claims, err := r.API.LocalClaims(ctx, n.Object.Name)
			list := strings.Join(claims, ", ")
			switch {
			case err != nil:
				return err
			case len(claims) > 0 && !r.force && n.Container.ID != "":
				return failure.WithRemedy(failure.Errorf(failure.ErrRefused, "it holds the data of the claim %s", list),
					"delete the claim, or accept the loss of its data", r.Remedy(failure.Force))
			case len(claims) > 0:
				r.Events.Warnf("the data of the claim %s is lost with %s; delete the claim to get a new volume", list, n.Name)
			}
			if r.force || !drainable(n) {
				return nil
			}
			return r.evictPods(ctx, n, kube.DrainOptions{DryRun: true, BlockedLimit: checkLimit})
		})
	})
}

func (r nodeRemoval) evictPods(ctx context.Context, n removal.Node, options kube.DrainOptions) error {
	err := r.API.Drain(ctx, n.Object.Name, options)
	if !errors.Is(err, failure.ErrRefused) && !errors.Is(err, failure.ErrTimeout) {
		return err
	}
	return failure.WithRemedy(err, "remove what holds the pod back, or delete the node anyway", r.Remedy(failure.Force))
}

// drain moves the pods off all the nodes. If it fails, those that the user had
// not cordoned take pods again.
func (r nodeRemoval) drain(ctx context.Context, objects []kube.Node) error {
	nodes := slices.DeleteFunc(slices.Clone(r.nodes), func(n removal.Node) bool { return !drainable(n) })
	cordon := func(ctx context.Context, on bool) error {
		return plan.Each(nodes, func(n removal.Node) error {
			if n.Object.Cordoned {
				return nil
			}
			return r.API.EditNode(ctx, n.Object.Name, kube.NodeEdit{Unschedulable: &on})
		})
	}
	err := cordon(ctx, true)
	if err == nil {
		err = r.untaintControlPlanes(ctx, objects)
	}
	if err == nil {
		err = plan.Each(nodes, func(n removal.Node) error {
			return r.Events.Step("drain", n.Name, func() error {
				if !r.force {
					return r.evictPods(ctx, n, kube.DrainOptions{BlockedLimit: drainLimit})
				}
				brief, cancel := deadline.Within(ctx, forcedDrainLimit)
				defer cancel()
				// Whatever is left goes with the node.
				_ = r.evictPods(brief, n, kube.DrainOptions{BlockedLimit: forcedDrainLimit})
				return context.Cause(ctx)
			})
		})
	}
	if err != nil {
		undo, cancel := deadline.ForCleanup(ctx, 5*time.Second)
		defer cancel()
		return errors.Join(err, cordon(undo, false))
	}
	return nil
}

// untaintControlPlanes lets pods onto the control planes when the last worker leaves.
func (r nodeRemoval) untaintControlPlanes(ctx context.Context, objects []kube.Node) error {
	staying := slices.DeleteFunc(slices.Clone(objects), func(object kube.Node) bool {
		return slices.ContainsFunc(r.nodes, func(n removal.Node) bool { return n.Object.Name == object.Name })
	})
	workerLeaves := slices.ContainsFunc(r.nodes, func(n removal.Node) bool { return !isControlPlane(n) })
	if !workerLeaves || slices.ContainsFunc(staying, func(object kube.Node) bool { return !object.ControlPlane }) {
		return nil
	}
	return plan.Each(staying, func(object kube.Node) error {
		return r.API.EditNode(ctx, object.Name, kube.NodeEdit{AllowWorkloads: true})
	})
}
