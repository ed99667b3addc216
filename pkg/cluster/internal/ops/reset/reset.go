// Package reset sets a cluster's checkpoint, and returns a running cluster to it.
//
// A reset writes to etcd under the running API servers, so no finalizer, webhook or
// permission can hold it up, and watchers see ordinary events. It keeps no state of
// its own but checkpoint.Head.Removals: each run finds what differs, and changes that.
package reset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/retry"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/checkpoint"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Cluster returns a cluster to its checkpoint within a time limit, or deadline.DefaultWait.
func Cluster(ctx context.Context, b backend.Backend, name string, limit time.Duration) error {
	return change(ctx, b, name, "reset cluster", limit, func(ctx context.Context, store *checkpoint.Store) error {
		sandboxes := openSandboxes(ctx, store.Cluster.Complete)
		saved, err := store.Load(ctx)
		if err != nil {
			return err
		}
		r := &reset{Store: store, saved: saved, objects: newObjects(store, saved), recreated: map[string]bool{}}
		r.pods = newPods(store, r.objects, sandboxes)
		return r.run(ctx)
	})
}

// change runs work with the cluster locked and its checkpoint's Store open.
func change(
	ctx context.Context, b backend.Backend, name, command string, limit time.Duration,
	work func(context.Context, *checkpoint.Store) error,
) error {
	limit = cmp.Or(limit, deadline.DefaultWait)
	return b.Change(ctx, name, command, limit, func(cluster *backend.Cluster) error {
		ctx, cancel := deadline.Within(ctx, limit)
		defer cancel()
		store, err := checkpoint.Open(ctx, cluster)
		if err != nil {
			return deadline.WithCause(ctx, err)
		}
		defer store.Close()
		return deadline.WithCause(ctx, work(ctx, store))
	})
}

// reset is one run.
type reset struct {
	*checkpoint.Store
	saved   *checkpoint.Checkpoint
	objects *objects
	pods    *pods
	// recreated has the pods that it has created from their manifests.
	recreated map[string]bool
	// began is etcd's revision before the first change.
	began int64
}

func (r *reset) run(ctx context.Context) error {
	if err := r.checkVolumes(ctx); err != nil {
		return err
	}
	var rewound []checkpoint.Volume
	events := r.Cluster.Events
	err := events.Step("rewind", "", func() (err error) {
		if err := r.settle(ctx); err != nil {
			return err
		}
		rewound, err = r.rewindVolumes(ctx)
		return err
	})
	if err != nil {
		return err
	}
	if contested := r.objects.tries.contested; len(contested) > 0 {
		events.Warnf("a controller or a client keeps changing these, so its version stays: %s", failure.FirstFew(contested))
	}
	if err := events.Step("wait for the workloads", "", func() error { return r.awaitWorkloads(ctx) }); err != nil {
		return err
	}
	// A pod may change its volume as it starts, which is no reason to restart it at the next reset.
	if _, err := checkpoint.OnVolumes(ctx, r.Cluster.Complete, rewound, "accept", r.saved.ID); err != nil {
		return failure.WithFix(err, "reset the cluster again")
	}
	// The API server compacts only every five minutes, in which etcd would grow with each reset.
	return r.Keys.Compact(ctx, r.began)
}

const (
	// pause is the time between two rounds.
	pause = 20 * time.Millisecond
	// restlessLimit is how long after the first round the others may still find changes.
	restlessLimit = 30 * time.Second
)

// settle repeats rounds until controllers have had the time to react to the last change, and none has.
func (r *reset) settle(ctx context.Context) error {
	var firstChange time.Time
	return retry.Until(ctx, pause, func() error {
		started := time.Now()
		changed, err := r.round(ctx)
		switch {
		case err != nil:
			return err
		case len(changed) > 0:
			firstChange = cmp.Or(firstChange, time.Now())
			err := fmt.Errorf("the cluster does not come to rest; something keeps changing %s", failure.FirstFew(changed))
			if started.Sub(firstChange) > restlessLimit {
				return retry.Stop(failure.WithFix(err, "stop the program that does so, and reset the cluster again"))
			}
			return err
		case started.Before(r.objects.quietAt):
			sleep(ctx, time.Until(r.objects.quietAt)-pause)
			return errors.New("the cluster has not come to rest")
		}
		return nil
	})
}

// round puts back what differs, and names it. etcd comes first, which unblocks the API.
func (r *reset) round(ctx context.Context) (changed []string, _ error) {
	r.objects.tries.contested = nil
	differences, err := r.objects.compare(ctx)
	if err != nil {
		return nil, retry.Stop(err)
	}
	switch err := r.planRemovals(ctx, differences, r.began == 0); {
	case apierrors.IsForbidden(err):
		// Only the API can read a volume that is encrypted at rest, and the administrator has lost the right to.
		rights := slices.DeleteFunc(differences, func(d difference) bool { return !isRBAC(d.key) })
		_, writeErr := r.objects.rewind(ctx, rights)
		return nil, cmp.Or(writeErr, err)
	case err != nil:
		return nil, retry.Stop(err)
	}
	r.began = cmp.Or(r.began, r.objects.revision)
	if changed, err = r.objects.rewind(ctx, differences); err != nil {
		return nil, retry.Stop(err)
	}
	var nodes []string
	var nodesErr error
	done := make(chan struct{})
	go func() {
		defer close(done)
		nodes, nodesErr = r.rewindNodes(ctx)
	}()
	pods, err := r.pods.rewind(ctx)
	<-done
	if err := cmp.Or(err, nodesErr); err != nil {
		return nil, err
	}
	if len(nodes)+len(pods) > 0 {
		r.objects.expectReactions(reactionTime)
	}
	return slices.Concat(changed, nodes, pods), r.pods.stopGone()
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
