package remove

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/removal"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// check refuses a removal that would break etcd's quorum, lose a pod or its data, or violate a budget.
func (r nodeRemoval) check(ctx context.Context) error {
	if err := r.checkQuorum(ctx); err != nil {
		return err
	}
	return plan.Each(r.nodes, func(n removal.Node) error {
		return r.Events.Step("check", n.Name, func() error { return r.checkNode(ctx, n) })
	})
}

func (r nodeRemoval) checkQuorum(ctx context.Context) error {
	if !slices.ContainsFunc(r.nodes, isControlPlane) {
		return nil
	}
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
	return nil
}

func (r nodeRemoval) checkNode(ctx context.Context, n removal.Node) error {
	lost, err := r.findLosses(ctx, n)
	if err != nil {
		return err
	}
	// Without a container, there is nothing left to keep.
	if r.force || n.Container.ID == "" {
		r.warnOfLosses(n, lost)
		return nil
	}
	refusal := r.refuseLosses(lost)
	if !drainable(n) {
		return refusal
	}
	// The user who is about to force the removal learns of all that it overrides.
	blocked := r.evictPods(ctx, n, kube.DrainOptions{DryRun: true, BlockedLimit: checkLimit})
	if refusal == nil || blocked == nil || ctx.Err() != nil {
		return cmp.Or(blocked, refusal)
	}
	return failure.WithRemedy(failure.Errorf(failure.ErrRefused, "%v; %v", refusal, blocked), acceptLoss, r.Remedy(failure.Force))
}

// losses names what goes for good with a node.
type losses struct{ claims, pods, emptyDirs []string }

func (r nodeRemoval) findLosses(ctx context.Context, n removal.Node) (losses, error) {
	claims, err := r.API.LocalClaims(ctx, n.Object.Name)
	if err != nil {
		return losses{}, err
	}
	found, err := r.API.Losses(ctx, n.Object.Name)
	lost := losses{claims, found.Unowned, found.EmptyDirs}
	if err != nil || len(found.HostPaths)+len(found.IdleHostPaths) == 0 || n.Container.ID == "" {
		return lost, err
	}
	details, err := n.Container.Inspect(ctx)
	isLocal := func(folder string) bool {
		onHost, _ := machine.Mounts(details.Binds).Locate(folder)
		return onHost == "" && !nodefs.Within(folder, nodefs.SharedStorage)
	}
	for claim, folder := range found.HostPaths {
		if isLocal(folder) {
			lost.claims = append(lost.claims, claim)
		}
	}
	for claim, folder := range found.IdleHostPaths {
		if isLocal(folder) && mayHoldFiles(ctx, n, folder) {
			lost.claims = append(lost.claims, claim)
		}
	}
	slices.Sort(lost.claims)
	return lost, err
}

// mayHoldFiles is also true for a node that does not run, and so cannot be asked.
func mayHoldFiles(ctx context.Context, n removal.Node, folder string) bool {
	output, err := node.Output(ctx, n.Container, "sh", "-c", `ls -A -- "$0" 2>/dev/null | head -n 1`, folder)
	return err != nil || len(output) > 0
}

const acceptLoss = "delete or move what is named, or accept its loss"

func (r nodeRemoval) refuseLosses(lost losses) error {
	var reasons []string
	add := func(format string, names []string) {
		if len(names) > 0 {
			reasons = append(reasons, fmt.Sprintf(format, strings.Join(names, ", ")))
		}
	}
	add("it holds the data of the claim %s", lost.claims)
	add("no controller would make the pod %s again", lost.pods)
	add("it holds the emptyDir data of the pod %s", lost.emptyDirs)
	if len(reasons) == 0 {
		return nil
	}
	return failure.WithRemedy(failure.Errorf(failure.ErrRefused, "%s", strings.Join(reasons, "; ")), acceptLoss, r.Remedy(failure.Force))
}

func (r nodeRemoval) warnOfLosses(n removal.Node, lost losses) {
	warn := func(format string, names []string) {
		if len(names) > 0 {
			r.Events.Warnf(format, strings.Join(names, ", "), n.Name)
		}
	}
	warn("the data of the claim %s is lost with %s; delete the claim to get a new volume", lost.claims)
	warn("the pod %s is lost with %s, since no controller owns it", lost.pods)
	warn("the emptyDir data of the pod %s is lost with %s", lost.emptyDirs)
}
