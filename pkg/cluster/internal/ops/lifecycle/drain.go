package lifecycle

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// How long a disruption budget may block: before anything is changed, and once
// the drain has begun and waits for pods to come up elsewhere.
const (
	checkPatience = 3 * time.Second
	drainPatience = time.Minute
	// forcedDrain is all the time that pods get under Force.
	forcedDrain = 10 * time.Second
)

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
	return plan.Each(s.leavers, func(l leaver) error {
		return s.Events.Step("check", l.name, func() error {
			claims, err := s.api.LocalClaims(ctx, l.object)
			list := strings.Join(claims, ", ")
			switch {
			case err != nil:
				return err
			case len(claims) > 0 && !s.Force && l.container.ID != "":
				return failure.WithFix(failure.Errorf(failure.ErrRefused, "it holds the data of the claim %s", list), "delete the claim, or pass --force to lose its data")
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
	if !errors.Is(err, failure.ErrRefused) && !errors.Is(err, failure.ErrTimeout) {
		return err
	}
	return failure.WithFix(err, "remove what holds the pod back, or pass --force")
}

// drain moves the pods off all the nodes. If it fails, those that the user had
// not cordoned take pods again.
func (s *shrinker) drain(ctx context.Context) error {
	known, err := s.api.Nodes(ctx)
	if err != nil {
		return err
	}
	drainable := slices.DeleteFunc(slices.Clone(s.leavers), func(l leaver) bool { return !l.drainable() })
	open := slices.DeleteFunc(slices.Clone(drainable), func(l leaver) bool {
		return slices.ContainsFunc(known, func(node kube.Node) bool { return node.Name == l.object && node.Cordoned })
	})
	cordon := func(ctx context.Context, on bool) error {
		return plan.Each(open, func(l leaver) error { return s.api.EditNode(ctx, l.object, kube.NodeEdit{Unschedulable: &on}) })
	}
	err = cordon(ctx, true)
	if err == nil {
		err = s.openControlPlanes(ctx, known)
	}
	if err == nil {
		err = plan.Each(drainable, func(l leaver) error {
			return s.Events.Step("drain", l.name, func() error {
				if !s.Force {
					return forceable(s.api.Drain(ctx, l.object, kube.DrainOptions{Patience: drainPatience}))
				}
				brief, cancel := deadline.Within(ctx, forcedDrain)
				defer cancel()
				// Whatever is left goes with the node.
				_ = s.api.Drain(brief, l.object, kube.DrainOptions{Patience: forcedDrain})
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

// openControlPlanes lets pods onto the control planes when the last worker leaves.
func (s *shrinker) openControlPlanes(ctx context.Context, known []kube.Node) error {
	if !slices.ContainsFunc(s.leavers, func(l leaver) bool { return !l.controlPlane }) {
		return nil
	}
	staying := slices.DeleteFunc(slices.Clone(known), func(node kube.Node) bool {
		return slices.ContainsFunc(s.leavers, func(l leaver) bool { return l.object == node.Name })
	})
	if slices.ContainsFunc(staying, func(node kube.Node) bool { return !node.ControlPlane }) {
		return nil
	}
	return plan.Each(staying, func(node kube.Node) error { return s.api.EditNode(ctx, node.Name, kube.NodeEdit{TakeWorkloads: true}) })
}
