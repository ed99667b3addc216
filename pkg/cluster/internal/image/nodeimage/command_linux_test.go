package nodeimage

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestInterruptedCommandCleansUp(t *testing.T) {
	litter, interrupted := filepath.Join(t.TempDir(), "litter"), errors.New("interrupted")
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	go func() {
		for _, err := os.Stat(litter); err != nil && ctx.Err() == nil; _, err = os.Stat(litter) {
			time.Sleep(10 * time.Millisecond)
		}
		cancel(interrupted)
	}()
	// Like mmdebstrap, it cleans up only once its child has ended.
	const script = `trap : TERM; sh -c 'trap exit TERM; : >"$0"; for i in $(seq 300); do sleep 0.1; done' "$0"; rm "$0"; exit 1`
	if err := run(ctx, withChildren(hostCommand(ctx, "sh", "-c", script, litter))); !errors.Is(err, interrupted) {
		t.Errorf("got %v, want only that it was interrupted", err)
	}
	if _, err := os.Stat(litter); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("its file is left: %v", err)
	}
}
