package lifecycle

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/retry"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/companion"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// mostRaces is how often Ensure may lose the name to a create that then fails.
const mostRaces = 5

// listingLag is how long a busy engine may reserve a container's name before it lists that container.
const listingLag = 2 * time.Second

// errVanished says that the cluster which held the name is gone.
var errVanished = errors.New("the cluster is gone")

// Ensure calls create. If the name is taken, it waits until that cluster is usable instead, and reports
// that it existed. It refuses a cluster that is not as asked.
// It first waits for a command that creates or changes that cluster.
func Ensure(
	ctx context.Context, b backend.Backend, asked Asked, options StartOptions, create func() error,
) (existed bool, err error) {
	for range mostRaces {
		if err = create(); !errors.Is(err, failure.ErrExists) {
			return false, err
		}
		if err := markCurrentEngine(ctx, b, asked.Cluster); err != nil {
			return false, err
		}
		if err := adopt(ctx, b, asked, options); !errors.Is(err, errVanished) {
			return true, err
		}
	}
	return false, err
}

// markCurrentEngine lets this and later commands find a spread cluster that was created against another engine.
func markCurrentEngine(ctx context.Context, b backend.Backend, asked *config.Cluster) error {
	if len(asked.Engines) == 0 {
		return nil
	}
	if here, err := state.Find(ctx, b.Engine, asked.Name); err == nil && here.HoldsName() {
		return nil
	}
	first, err := b.Engine.Reach(ctx, asked.Engines[0])
	if err != nil {
		return err
	}
	// Any other cluster keeps its name, which the next create reports.
	if found, err := state.Find(ctx, first, asked.Name); err == nil && found.Spread() {
		return found.Mark(ctx, b.Engine)
	}
	return nil
}

func adopt(ctx context.Context, b backend.Backend, asked Asked, options StartOptions) error {
	limited, cancel := deadline.Within(ctx, options.Limit())
	defer cancel()
	var (
		announced sync.Once
		changed   bool
		result    error
	)
	try := func() error {
		found, err := findHolder(ctx, b, asked.Name)
		if err != nil {
			return err
		}
		if _, err := b.Open(ctx, asked.Name); errors.Is(err, failure.ErrRefused) && found.BeingCreated() {
			return failure.Errorf(failure.ErrBusy, "another command is creating the cluster %q", asked.Name)
		}
		return b.Change(ctx, asked.Name, state.AwaitCommand, options.Limit(), func(cluster *backend.Cluster) error {
			return awaitUsable(ctx, cluster, asked, options, changed)
		})
	}
	err := retry.Until(limited, 500*time.Millisecond, func() error {
		if result = try(); !errors.Is(result, failure.ErrBusy) {
			return nil
		}
		changed = true
		announced.Do(func() { b.Events.Noticef("waiting: %v", result) })
		return result
	})
	if err != nil {
		return err
	}
	if errors.Is(result, failure.ErrNotFound) {
		if _, err := state.Find(ctx, b.Engine, asked.Name); errors.Is(err, failure.ErrNotFound) {
			return errVanished
		}
	}
	return result
}

// findHolder returns the cluster that holds a name, or errVanished.
func findHolder(ctx context.Context, b backend.Backend, name string) (*state.Cluster, error) {
	for began := time.Now(); time.Since(began) < listingLag; time.Sleep(50 * time.Millisecond) {
		found, err := state.Find(ctx, b.Engine, name)
		if err == nil && found.HoldsName() || err != nil && !errors.Is(err, failure.ErrNotFound) {
			return found, err
		}
	}
	return nil, errVanished
}

// awaitUsable refuses a cluster that the user has left stopped. With mayStart, another command
// has stopped it under this one, which then starts it so that both succeed.
func awaitUsable(
	ctx context.Context, cluster *backend.Cluster, asked Asked, options StartOptions, mayStart bool,
) error {
	if err := asked.check(ctx, cluster); err != nil {
		return err
	}
	cluster.Events.Noticef("the cluster %q exists", cluster.Name)
	for _, container := range companion.Needed(cluster.Cluster, cluster.Record) {
		if container.Up() || mayStart {
			continue
		}
		how := "stopped or disconnected"
		if container.Paused() {
			how = "paused"
		}
		return failure.WithRemedy(failure.Errorf(failure.ErrRefused, "the cluster %q exists, but %s is %s", cluster.Name, container.Name(), how),
			"start it", cluster.Remedy(failure.StartCluster))
	}
	return start(ctx, cluster, cluster.LongRunning(), options)
}
