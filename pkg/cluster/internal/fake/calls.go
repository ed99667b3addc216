package fake

import (
	"context"
	"slices"
	"strings"
	"time"
)

// Step is the Op of a Call that stands for the start of a step.
const Step = "step"

// Call is one call of the engine or of an API.
type Call struct {
	// Op is the method, Target the name of what it concerns, Detail a command, path or step.
	Op, Target, Detail string
	Start, End         time.Time
}

func (c Call) String() string { return strings.TrimSpace(c.Op + " " + c.Target + " " + c.Detail) }

// Intercept has each later call go through before, and fail if that does. It
// may be called from several goroutines at once, and may block.
func (w *World) Intercept(before func(context.Context, Call) error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.intercept = before
}

// Fail has the calls that hold all of some words fail with err.
func (w *World) Fail(err error, words ...string) {
	w.Intercept(func(_ context.Context, call Call) error {
		if call.Has(words...) {
			return err
		}
		return nil
	})
}

// Has reports whether the call's description holds all of some words.
func (c Call) Has(words ...string) bool {
	text := c.String() + " "
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

// Calls returns those so far, other than steps, that hold all of some words.
func (w *World) Calls(words ...string) []Call {
	return slices.DeleteFunc(w.History(), func(call Call) bool { return call.Op == Step || !call.Has(words...) })
}

// History returns every call and step so far.
func (w *World) History() []Call {
	w.mu.Lock()
	defer w.mu.Unlock()
	var calls []Call
	for _, call := range w.calls {
		calls = append(calls, *call)
	}
	return calls
}

// Forget drops the calls and events so far.
func (w *World) Forget() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.calls, w.events = nil, nil
}

func (w *World) begin(ctx context.Context, call Call) (*Call, error) {
	w.mu.Lock()
	if c, err := w.container(call.Target); err == nil {
		call.Target = c.spec.Name
	} else if n, err := w.network(call.Target); err == nil {
		call.Target = n.Name
	}
	call.Start = time.Now()
	recorded, intercept := new(call), w.intercept
	w.calls = append(w.calls, recorded)
	w.mu.Unlock()
	if intercept == nil {
		return recorded, nil
	}
	return recorded, intercept(ctx, call)
}

// do records a call, and runs its effect with the World locked.
func (w *World) do(ctx context.Context, op, target, detail string, effect func() error) error {
	return w.doFor(ctx, Call{Op: op, Target: target, Detail: detail}, time.Millisecond, effect)
}

// doFor is do for a call that takes some time.
func (w *World) doFor(ctx context.Context, call Call, duration time.Duration, effect func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	recorded, err := w.begin(ctx, call)
	// As in the real engine, these run to their end once they have begun.
	if call.Op == "Create" || call.Op == "CreateNetwork" || call.Op == "Start" {
		ctx = context.WithoutCancel(ctx)
	}
	if err == nil {
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-time.After(duration):
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	recorded.End = time.Now()
	if err != nil {
		return err
	}
	return effect()
}
