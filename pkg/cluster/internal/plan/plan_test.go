package plan

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

// clock notes the second at which each step starts.
type clock struct {
	Plan
	zero   time.Time
	starts [8]string
}

func (c *clock) add(seconds time.Duration, err error, needs ...Dependency) *Step {
	i := len(c.all)
	c.starts[i] = "never"
	return c.Step(fmt.Sprint("step", i), "node", needs...).Do(func(ctx context.Context) error {
		c.starts[i] = time.Since(c.zero).String()
		select {
		case <-time.After(seconds * time.Second):
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}

func (c *clock) run(ctx context.Context, t *testing.T, want string) {
	t.Helper()
	c.zero = time.Now()
	err := c.Run(ctx, nil)
	if got := fmt.Sprintf("%v %s %v", c.starts[:len(c.all)], time.Since(c.zero), err); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestStepsStartWhenTheirOwnNeedsAreDone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c clock
		slow, quick := c.add(5, nil), c.add(1, nil, (*Step)(nil))
		c.add(1, nil, slow, c.add(1, nil, quick))
		c.run(t.Context(), t, "[0s 0s 1s 5s] 6s <nil>")
	})
}

func TestSlotsAreHeldOnlyWhileRunning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c clock
		slots := make(Slots, 1)
		late, first := c.add(1, nil), c.add(3, nil)
		first.Limit(slots)
		c.add(1, nil, late).Limit(slots)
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

func TestEndOfContextBlamesTheEarliestStepUnderWay(t *testing.T) {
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

func TestReadingAResultMakesTheEdge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c clock
		after := func(seconds time.Duration, value int) func(context.Context) (int, error) {
			return func(context.Context) (int, error) { time.Sleep(seconds * time.Second); return value, nil }
		}
		add := func(_ context.Context, a, b int) (int, error) { return a + b, nil }
		sum := From2(c.Step("sum", ""), Make(c.Step("slow", ""), after(5, 1)), Make(c.Step("quick", ""), after(1, 2)), add)
		late := Given(10).After(Make(c.Step("later", ""), after(7, 0)))
		var got string
		began := time.Now()
		WithAll(c.Step("all", ""), []Result[int]{sum, late}, func(_ context.Context, values []int) error {
			got = fmt.Sprint(values, time.Since(began))
			return nil
		})
		if err := c.Run(t.Context(), nil); err != nil || got != "[3 10] 7s" {
			t.Errorf("got %q, %v", got, err)
		}
	})
}
