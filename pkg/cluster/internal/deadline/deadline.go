// Package deadline gives contexts time limits, with errors that say which limit ran out.
package deadline

import (
	"context"
	"errors"
	"time"

	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// DefaultWait is the time limit of a command that is given none.
const DefaultWait = 5 * time.Minute

// Within limits a context. Its cause then matches failure.ErrTimeout.
func Within(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit, failure.Errorf(failure.ErrTimeout, "timed out after %s", limit))
}

// ForCleanup returns a context for undoing work after ctx has ended.
func ForCleanup(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return Within(context.WithoutCancel(ctx), limit)
}

// WithCause replaces an error that only says that ctx ended with the reason why it ended.
func WithCause(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); err != nil && cause != nil && !errors.Is(err, cause) {
		return cause
	}
	return err
}
