package upgrade

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/snapshot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/boot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/rebuild"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/save"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// rollBack returns the cluster to the snapshot from before the upgrade, and keeps its present state as
// another. The error is the upgrade's cause with what has become of the cluster, and done says that it is back.
func (u *upgrade) rollBack(ctx context.Context, cause error) (done bool, err error) {
	byHand := "restore the snapshot " + u.snapshotName() + ", and then delete it"
	frozen, kept, err := u.keepState(ctx)
	if err != nil {
		err = fmt.Errorf("%w; and the cluster stays as the upgrade left it, because that state could not be saved: %s",
			cause, err.Error())
		return false, failure.WithFix(err, "copy out what was written since the upgrade began; then "+byHand)
	}
	if err := u.restore(ctx, frozen); err != nil {
		// The old containers remain if the restore failed before it replaced them.
		_ = boot.Resume(ctx, frozen.LongRunning())
		err = fmt.Errorf("%w; and returning to the snapshot failed: %s\nWhat the upgrade left is in the snapshot %s",
			cause, err.Error(), kept)
		return false, failure.WithFix(err, byHand)
	}
	described := failure.Describe(cause)
	described.Err = fmt.Errorf("%w\nThe cluster is as it was before the upgrade. "+
		"What was written since then is in the snapshot %s", described.Err, kept)
	return true, described
}

// keepState saves the cluster under a free name, and leaves it paused, so that it accepts no write
// that the snapshot lacks.
func (u *upgrade) keepState(ctx context.Context) (frozen *backend.Cluster, name string, err error) {
	if name, err = u.freeName(ctx); err != nil {
		return nil, "", err
	}
	// A node may have stopped during the upgrade.
	now, err := u.Open(ctx, u.Name)
	if err != nil {
		return nil, "", err
	}
	running := slices.DeleteFunc(now.LongRunning(), func(c state.Container) bool { return !c.Running() })
	defer func() {
		if err != nil {
			err = errors.Join(err, boot.Resume(ctx, running))
		}
	}()
	if err := boot.Pause(ctx, running); err != nil {
		return nil, "", err
	}
	if frozen, err = u.Open(ctx, u.Name); err != nil {
		return nil, "", err
	}
	_, err = save.Cluster(ctx, frozen, name)
	return frozen, name, err
}

func (u *upgrade) freeName(ctx context.Context) (string, error) {
	name := u.Name + "-failed-upgrade"
	for number := 2; ; number++ {
		if err := snapshot.CheckFree(ctx, u.Engine, name); !errors.Is(err, failure.ErrExists) {
			return name, err
		}
		name = fmt.Sprintf("%s-failed-upgrade-%d", u.Name, number)
	}
}

func (u *upgrade) restore(ctx context.Context, cluster *backend.Cluster) (err error) {
	source, err := snapshot.Open(ctx, u.Engine, u.Host.Architecture, u.snapshotName())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, source.Close(ctx)) }()
	saved, err := rebuild.WithImages(ctx, u.Backend, source)
	if err != nil {
		return err
	}
	// The cluster is back even if one of its workloads is not.
	limit := max(u.limit, deadline.DefaultWait)
	return saved.Restore(ctx, cluster, boot.Options{Wait: 2 * limit, WarnAfter: limit, NoKubeconfig: true})
}
