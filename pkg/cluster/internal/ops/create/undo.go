package create

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/logs"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// How long each part of undoing a command may take.
const (
	revokeTimeout  = 3 * time.Second
	logsTimeout    = 15 * time.Second
	cleanupTimeout = 110 * time.Second
)

// undoCreate removes what a failed create made. It goes by the cluster's ID, so
// the loser of a race for a name leaves the winner alone.
func (j *job) undoCreate(ctx context.Context, cause error) error {
	return j.undo(ctx, cause, "kjoin delete cluster --name "+j.Record.Name,
		func(found *state.Cluster) *state.Cluster { return found.Only(j.Record.ID) },
		func(ctx context.Context, made *state.Cluster) error { return made.Remove(ctx, j.Engine) })
}

// undoAdd takes the nodes of a failed command out of the cluster again.
func (j *job) undoAdd(ctx context.Context, cause error) error {
	var names []string
	advice := "kjoin delete node --force --name " + j.Record.Name
	for _, node := range j.nodes {
		names, advice = append(names, node.Name), advice+" "+node.Name
	}
	if j.balancer != "" {
		names = append(names, j.Record.NameOf(state.Balancer))
	}
	return j.undo(ctx, cause, advice, func(found *state.Cluster) *state.Cluster { return found.Named(names...) }, j.withdraw)
}

// undo saves the logs of the part of the cluster that a command made, and removes it.
func (j *job) undo(ctx context.Context, cause error, advice string, part func(*state.Cluster) *state.Cluster, remove func(context.Context, *state.Cluster) error) error {
	described := failure.Describe(cause)
	cleanup, cancel := deadline.ForCleanup(ctx, cleanupTimeout)
	defer cancel()
	found, err := state.Find(cleanup, j.Engine, j.Record.Name)
	if errors.Is(err, failure.ErrNotFound) {
		return described
	}
	if err == nil {
		made := part(found)
		// The loser of a race for the name has nothing to keep, remove or advise on.
		if j.Source.Bootstrap && len(made.Containers)+len(made.Networks) == 0 {
			return described
		}
		// Who interrupts wants it to end, and knows why it did.
		if ctx.Err() == nil && len(made.Nodes()) > 0 {
			described.Logs = j.saveLogs(cleanup, made)
		}
		if !j.options.Retain {
			err = j.Events.Step("clean up", "", func() error { return remove(cleanup, made) })
		}
	}
	if j.API != nil && (j.options.Retain || err != nil || !j.Source.Bootstrap) {
		revoking, cancel := deadline.ForCleanup(ctx, revokeTimeout)
		defer cancel()
		if err := j.RevokeToken(revoking); err != nil {
			j.Events.Warnf("the bootstrap token could not be revoked, and expires by itself: %v", err)
		}
	}
	if err != nil {
		j.Events.Warnf("%v; to remove what is left, run `%s`", err, advice)
	} else if j.options.Retain {
		j.Events.Noticef("kept what was made; to remove it, run `%s`", advice)
	}
	return described
}

// saveLogs returns the folder that it saved logs in, or "" if it could not.
func (j *job) saveLogs(ctx context.Context, made *state.Cluster) string {
	ctx, cancel := deadline.Within(ctx, logsTimeout)
	defer cancel()
	dir := cmp.Or(j.options.LogDir, fmt.Sprintf("kjoin-%s-logs", j.Record.Name))
	if err := j.Events.Step("save logs", "", func() error { return logs.Export(ctx, j.Backend, made, dir) }); err != nil {
		j.Events.Warnf("%v", err)
		return ""
	}
	return dir
}
