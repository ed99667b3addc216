package remove

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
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

func (r nodeRemoval) evictPods(ctx context.Context, n removal.Node, options kube.DrainOptions) error {
	err := r.API.Drain(ctx, n.Object.Name, options)
	if !errors.Is(err, failure.ErrRefused) && !errors.Is(err, failure.ErrTimeout) {
		return err
	}
	return failure.WithRemedy(err, "remove what holds the pod back, or delete the node anyway", r.Remedy(failure.Force))
}

// drain moves the pods off all the nodes. If it fails, it removes its cordons and restores the
// control planes' taints. It leaves what the user had set.
func (r nodeRemoval) drain(ctx context.Context, objects []kube.Node) error {
	nodes := slices.DeleteFunc(slices.Clone(r.nodes), func(n removal.Node) bool { return !drainable(n) })
	opening := r.controlPlanesToOpen(objects)
	prepare := func(ctx context.Context, on bool) error {
		cordoned := plan.Each(nodes, func(n removal.Node) error {
			if n.Object.Cordoned {
				return nil
			}
			return r.API.EditNode(ctx, n.Object.Name, kube.NodeEdit{Unschedulable: &on})
		})
		return errors.Join(cordoned, plan.Each(opening, func(object kube.Node) error {
			return r.API.EditNode(ctx, object.Name, kube.NodeEdit{AllowWorkloads: on, Reserve: !on && object.Reserved})
		}))
	}
	err := prepare(ctx, true)
	if err == nil {
		err = plan.Each(nodes, func(n removal.Node) error {
			return r.Events.Step("drain", n.Name, func() error { return r.drainNode(ctx, n) })
		})
	}
	if err == nil {
		return r.keepOpen(ctx, opening)
	}
	undo, cancel := deadline.ForCleanup(ctx, 5*time.Second)
	defer cancel()
	return errors.Join(err, prepare(undo, false))
}

// keepOpen has some control planes take ordinary pods also after they have registered again.
func (r nodeRemoval) keepOpen(ctx context.Context, opened []kube.Node) error {
	return plan.Each(r.With(state.ControlPlane), func(n state.Container) error {
		if _, found := kube.FindNode(opened, n.Hostname(), n.Addresses); !found {
			return nil
		}
		registration, err := distro.ReadRegistration(ctx, n)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil {
			return err
		}
		file, err := distro.RegistrationFile(registration.AllowingWorkloads())
		if err != nil {
			return err
		}
		return n.WriteFiles(ctx, file)
	})
}

func (r nodeRemoval) drainNode(ctx context.Context, n removal.Node) error {
	if r.force {
		brief, cancel := deadline.Within(ctx, forcedDrainLimit)
		defer cancel()
		// Whatever is left goes with the node.
		_ = r.evictPods(brief, n, kube.DrainOptions{BlockedLimit: forcedDrainLimit})
		return context.Cause(ctx)
	}
	// A pod may have arrived between the check and the cordon.
	lost, err := r.findLosses(ctx, n)
	if err != nil {
		return err
	}
	if err := r.refuseLosses(lost); err != nil {
		return err
	}
	return r.evictPods(ctx, n, kube.DrainOptions{BlockedLimit: drainLimit})
}

// controlPlanesToOpen returns those that must take ordinary pods, because the last worker leaves.
func (r nodeRemoval) controlPlanesToOpen(objects []kube.Node) []kube.Node {
	staying := slices.DeleteFunc(slices.Clone(objects), func(object kube.Node) bool {
		return slices.ContainsFunc(r.nodes, func(n removal.Node) bool { return n.Object.Name == object.Name })
	})
	workerLeaves := slices.ContainsFunc(r.nodes, func(n removal.Node) bool { return !isControlPlane(n) })
	if !workerLeaves || slices.ContainsFunc(staying, func(object kube.Node) bool { return !object.ControlPlane }) {
		return nil
	}
	return staying
}
