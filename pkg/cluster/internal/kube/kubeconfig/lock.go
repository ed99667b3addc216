package kubeconfig

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"time"

	"github.com/kjoin/kjoin/pkg/internal/failure"
)

const (
	// A writer holds the lock for milliseconds, so a lock file that is unchanged
	// for staleAfter is stale. lockTimeout limits the wait behind many writers.
	staleAfter  = 5 * time.Second
	lockTimeout = time.Minute
	lockPoll    = 10 * time.Millisecond
)

// lock creates kubectl's lock file, path.lock. If path is a symlink it also
// creates target.lock, because other writers may use the target's path.
func lock(ctx context.Context, path, target string) (unlock func(), err error) {
	outer, inner := path+".lock", target+".lock"
	if err := acquire(ctx, outer); err != nil {
		return nil, err
	}
	if sameFile(outer, inner) {
		return func() { _ = os.Remove(outer) }, nil
	}
	if err := acquire(ctx, inner); err != nil {
		_ = os.Remove(outer)
		return nil, err
	}
	return func() {
		_ = os.Remove(inner)
		_ = os.Remove(outer)
	}, nil
}

func acquire(ctx context.Context, name string) error {
	began := time.Now()
	heldSince, modified := began, time.Time{}
	for ctx.Err() == nil {
		file, err := os.OpenFile(name, os.O_CREATE|os.O_EXCL|os.O_WRONLY, newFileMode)
		if err == nil {
			return file.Close()
		}
		// Windows denies access to a name whose deletion is under way.
		deleting := runtime.GOOS == "windows" && errors.Is(err, fs.ErrPermission) && time.Since(heldSince) < time.Second
		if !errors.Is(err, fs.ErrExist) && !deleting {
			return err
		}
		if info, err := os.Lstat(name); err == nil && !info.ModTime().Equal(modified) {
			heldSince, modified = time.Now(), info.ModTime()
		}
		if time.Since(heldSince) > staleAfter || time.Since(began) > lockTimeout {
			return failure.WithFix(
				failure.Errorf(failure.ErrBusy, "the lock %s did not clear", name),
				fmt.Sprintf("if no other program is changing the kubeconfig, delete %s", name))
		}
		time.Sleep(lockPoll)
	}
	return ctx.Err()
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
