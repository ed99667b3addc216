package create

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/distro/known"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/logs"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/peers"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/removal"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// How long each part of undoing a command may take.
const (
	revokeTimeout  = 3 * time.Second
	cleanupTimeout = 110 * time.Second
)

// undoing says how to undo one command.
type undoing struct {
	// made returns the part of the cluster that the command has made, or nil if it has made nothing.
	made   func(found *state.Cluster) *state.Cluster
	remove func(ctx context.Context, made *state.Cluster) error
	// remedy is how the user removes that part.
	remedy failure.Remedy
	// api is nil if the API server never started. With apiRemains, it outlives remove.
	api        kube.API
	apiRemains bool
}

// undoCreate removes what a failed create made. It goes by the cluster's ID, so
// the loser of a race for a name leaves the winner alone.
func (c command) undoCreate(ctx context.Context, cause error, api kube.API) error {
	return c.undo(ctx, cause, undoing{
		made: func(found *state.Cluster) *state.Cluster {
			if made := found.Only(c.request.Cluster.ID); len(made.Containers)+len(made.Networks) > 0 || made.Spread() && made.ID == c.request.Cluster.ID {
				return made
			}
			return nil
		},
		remove: func(ctx context.Context, made *state.Cluster) error {
			if len(c.request.Config.Connect) > 0 {
				defer peers.ForgetGone(ctx, c.Backend)
			}
			return made.Remove(ctx)
		},
		remedy: c.request.Cluster.Remedy(failure.DeleteCluster), api: api,
	})
}

// undoAdd takes the nodes of a failed command out of the cluster again.
func (c command) undoAdd(ctx context.Context, cause error, remover removal.Remover) error {
	if deleted, err := backend.WhyFailed(ctx, remover.Cluster.Cluster, cause); deleted {
		// What this command made after the deletion had listed the cluster is left to this command.
		cleanup, cancel := deadline.ForCleanup(ctx, cleanupTimeout)
		defer cancel()
		if left, findErr := state.Find(cleanup, c.Engine, remover.Name); findErr == nil {
			_ = left.Only(remover.ID).Remove(cleanup) // the deletion may be removing the same things
		}
		return err
	}
	names := c.nodeNames()
	if c.makesBalancer {
		names = append(names, remover.NameOf(state.Balancer))
	}
	return c.undo(ctx, cause, undoing{
		made:   func(found *state.Cluster) *state.Cluster { return found.Named(names...) },
		remove: func(ctx context.Context, made *state.Cluster) error { return c.removeNodes(ctx, remover, made) },
		remedy: remover.Remedy(failure.ForceDeleteNode, c.nodeNames()...), api: remover.API, apiRemains: true,
	})
}

// removeNodes removes the command's nodes, which may have joined, and its load balancer.
func (c command) removeNodes(ctx context.Context, remover removal.Remover, made *state.Cluster) error {
	var nodes []removal.Node
	for _, spec := range c.request.Nodes {
		container, _ := made.Node(spec.Name)
		nodes = append(nodes, removal.Node{Name: spec.Name, Container: container, Object: kube.Node{
			Name: c.facts.ObjectName(spec.Name), ControlPlane: spec.IsControlPlane(), Addresses: network.Of(remover.Record).Node(spec.Slot),
		}})
	}
	if nodes[0].Object.ControlPlane {
		if err := remover.AbortEtcdJoins(ctx, nodes); err != nil {
			return err
		}
	}
	// A container that may exist on an engine that has gone down keeps its name and its slot.
	if slices.ContainsFunc(c.request.Nodes, func(spec machine.Spec) bool { return made.IsDown(spec.Site.Name) }) {
		return errors.Join(made.ErrOutages(nil), state.UpdateRecord(ctx, c.Engine, remover.Name, func(record *state.Record) { record.SetNodes(c.storedNodes(record)...) }))
	}
	if err := made.Remove(ctx); err != nil {
		return err
	}
	// A connection to a paused node stays open, and never answers.
	if details, err := remover.Via.Inspect(ctx); err == nil && details.Paused() {
		return errors.Join(remover.Forget(ctx, nodes), fmt.Errorf("%s is paused, so any Node objects of the new nodes stay", remover.Via.Name()))
	}
	return errors.Join(remover.Forget(ctx, nodes), plan.Each(nodes, func(n removal.Node) error { return remover.Remove(ctx, n) }))
}

// undo saves the logs of what a command has made, and removes it. It returns the
// command's error, without secrets.
func (c command) undo(ctx context.Context, cause error, how undoing) error {
	failed := failure.Describe(state.WithoutSecrets(cause, c.request.Config))
	again := c.attempt.Repeats(cause)
	retain := c.options.Retain && !again
	cleanup, cancel := deadline.ForCleanup(ctx, logsTimeout+cleanupTimeout)
	defer cancel()
	found, err := state.Find(cleanup, c.current.Engine, c.request.Cluster.Name)
	if errors.Is(err, failure.ErrNotFound) || err == nil && how.made(found) == nil {
		return failed
	}
	if err == nil {
		made := how.made(found)
		// A user who has interrupted the command wants it to end, and needs no logs.
		if ctx.Err() == nil && len(made.Nodes()) > 0 && !again {
			c.saveLogs(ctx, made, failed)
		}
		if !retain {
			cleanup, cancel := deadline.Within(cleanup, cleanupTimeout)
			defer cancel()
			err = c.Events.Step("clean up", "", func() error { return how.remove(cleanup, made) })
		}
	}
	if how.api != nil && (how.apiRemains || retain || err != nil) {
		revoking, cancel := deadline.ForCleanup(ctx, revokeTimeout)
		defer cancel()
		if err := known.For(c.request.Config).RevokeTokens(revoking, how.api, c.request); err != nil {
			c.Events.Warnf("the bootstrap token could not be revoked, and expires by itself: %v", err)
		}
	}
	switch {
	case err != nil:
		c.Events.Advisef(event.Warning, how.remedy, "%v; remove what is left", err)
		c.attempt.Last = true
	case retain:
		c.Events.Advisef(event.Notice, how.remedy, "kept what was made; remove it when you are done")
	}
	return failed
}

// The logs are about to be removed, so on a slow host they get more time than the views of running nodes.
const (
	logsTimeout  = time.Minute
	viewsTimeout = 15 * time.Second
)

// saveLogs saves the logs of what a command has made, and adds to its error where they are and what they lack.
func (c command) saveLogs(ctx context.Context, made *state.Cluster, failed *failure.Error) {
	ctx, cancel := deadline.Within(ctx, logsTimeout)
	defer cancel()
	name := fmt.Sprintf("kjoin-%s-logs", made.Name)
	dir := cmp.Or(c.options.LogDir, name)
	var gaps []string
	err := c.Events.Step("save logs", "", func() (err error) {
		// Save fails only if it cannot write.
		if gaps, err = logs.Save(ctx, c.Backend, made, dir, viewsTimeout, c.stack.Secrets()...); err == nil {
			return nil
		}
		c.Events.Warnf("the logs go to a temporary folder: %v", err)
		if dir, err = os.MkdirTemp("", name+"-"); err == nil {
			gaps, err = logs.Save(ctx, c.Backend, made, dir, viewsTimeout, c.stack.Secrets()...)
		}
		return err
	})
	if err != nil {
		failed.Err = fmt.Errorf("%w\n  no logs were saved: %s", failed.Err, failure.Describe(err).Err.Error())
		return
	}
	if failed.Logs = dir; len(gaps) > 0 {
		failed.Err = fmt.Errorf("%w\n  %s", failed.Err, logs.DescribeGaps(gaps))
	}
}
