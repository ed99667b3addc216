package nodeimage

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// pullPauses lie between the tries of a pull.
var pullPauses = []time.Duration{time.Second, 3 * time.Second, 9 * time.Second}

// answerLimit is how long a registry gets to answer if an image from packages could serve in its place.
// Behind a firewall that drops packets, the engine itself would wait for 15 s or more at every create.
const answerLimit = 5 * time.Second

// pull pulls an image, and tries again after a failure that may pass. Its error matches
// engine.ErrNoRegistry only if no try reached the registry.
func (b Builder) pull(ctx context.Context, ref string) error {
	step := "pull " + ref
	tagged, _, _ := strings.Cut(ref, "@")
	return b.Events.In("pull "+tagged+firstTimeOnly).Step(step, "", func() error {
		reached := false
		for tries := 1; ; tries++ {
			err := b.Engine.Pull(ctx, ref, func(current, total int64) {
				if total > 0 {
					b.Events.Send(event.Event{Type: event.Progress, Step: step, Current: current, Total: total})
				}
			})
			if err == nil || ctx.Err() != nil || isFinal(err) {
				return err
			}
			reached = reached || !errors.Is(err, engine.ErrNoRegistry)
			if !reached && tries > 1 {
				return failure.WithFix(err, "check the engine's network and proxy, or use `docker load`")
			}
			if tries > len(pullPauses) {
				return errAfterLastTry(err, tries)
			}
			pause := pullPauses[tries-1]
			if reached {
				b.Events.Noticef("the pull of %s failed, and is tried again in %s: %v", tagged, pause, err)
			}
			select {
			case <-ctx.Done():
				return context.Cause(ctx)
			case <-time.After(pause):
			}
		}
	})
}

// isFinal reports whether another try of a pull would end in the same error. A fault
// that has a known fix, such as a full disk, does not pass by itself.
func isFinal(err error) bool {
	if errors.Is(err, engine.ErrUnreachable) {
		return false
	}
	return errors.Is(err, failure.ErrNotFound) || errors.Is(err, engine.ErrPullDenied) || failure.Describe(err).Fix != ""
}

// errKeepsFailing is the kind of a pull's error after its last try.
var errKeepsFailing = errors.New("the pull keeps failing")

func errAfterLastTry(last error, tries int) error {
	if errors.Is(last, engine.ErrUnreachable) {
		return last
	}
	// The last error loses its kind, because an earlier try has reached the registry.
	return failure.WithFix(failure.Errorf(errKeepsFailing, "%d tries failed, the last with: %s", tries, last.Error()),
		"try again later; for a rate limit, run `docker login`")
}

// askRegistry returns an engine.ErrNoRegistry if the registry of an image does not answer within answerLimit,
// and otherwise nil. It is no step, because a machine with no registry meets that failure at every create.
func (b Builder) askRegistry(ctx context.Context, ref string) error {
	asking, stop := context.WithTimeout(ctx, answerLimit)
	defer stop()
	err := b.Engine.Pull(asking, ref, func(_, _ int64) { stop() })
	switch {
	case errors.Is(err, engine.ErrNoRegistry):
		return err
	case errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil:
		return failure.Errorf(engine.ErrNoRegistry, "no answer within %s", answerLimit)
	}
	return nil
}

// pullOverStandIn pulls an image in whose place the engine has one from packages. It
// reports false if the engine reaches no registry, and then says that standIn serves.
func (b Builder) pullOverStandIn(ctx context.Context, ref, standIn string) (pulled bool, err error) {
	if err = b.askRegistry(ctx, ref); err == nil {
		err = b.withPackagesAsFix(b.Ensure(ctx, ref))
	}
	if !errors.Is(err, engine.ErrNoRegistry) {
		return err == nil, err
	}
	tagged, _, _ := strings.Cut(ref, "@")
	b.Events.Debugf("pull %s: %v", ref, err)
	b.Events.Noticef("the engine reaches no registry, so %s from packages stands in for %s", standIn, tagged)
	return false, nil
}
