package plan

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

// clock notes the second at which each action starts.
type clock struct {
	Plan
	zero   time.Time
	starts [8]string
}

func (c *clock) add(seconds time.Duration, err error, needs ...*Action) *Action {
	i := len(c.Actions)
	c.starts[i] = "never"
	return c.Add(fmt.Sprint("step", i), "node", func(ctx context.Context) error {
		c.starts[i] = time.Since(c.zero).String()
		select {
		case <-time.After(seconds * time.Second):
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}, needs...)
}

func (c *clock) run(ctx context.Context, t *testing.T, want string) {
	t.Helper()
	c.zero = time.Now()
	err := c.Run(ctx, nil)
	if got := fmt.Sprintf("%v %s %v", c.starts[:len(c.Actions)], time.Since(c.zero), err); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestActionsStartWhenTheirOwnNeedsAreDone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c clock
		slow, quick := c.add(5, nil), c.add(1, nil, nil)
		c.add(1, nil, slow, c.add(1, nil, quick))
		c.run(t.Context(), t, "[0s 0s 1s 5s] 6s <nil>")
	})
}

func TestSlotsAreHeldOnlyWhileRunning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c clock
		slots := make(Slots, 1)
		late, first := c.add(1, nil), c.add(3, nil)
		first.Slots, c.add(1, nil, late).Slots = slots, slots
		c.run(t.Context(), t, "[0s 0s 3s] 4s <nil>")
	})
}

func TestFirstFailureStopsTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c clock
		c.add(9, nil)
		c.add(1, nil, c.add(2, errors.New("broken")))
		c.run(t.Context(), t, "[0s 0s never] 2s step1 node: broken")
	})
}

func TestEndOfContextBlamesTheEarliestActionUnderWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeoutCause(t.Context(), 3*time.Second, errors.New("out of time"))
		defer cancel()
		var c, late clock
		c.add(9, nil, c.add(1, nil))
		c.add(9, nil)
		c.run(ctx, t, "[0s 1s 0s] 3s step1 node: out of time")
		late.add(1, nil)
		late.run(ctx, t, "[never] 0s step0 node: out of time")
	})
}
