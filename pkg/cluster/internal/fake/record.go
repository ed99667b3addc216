package fake

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/internal/failure"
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

// Messages returns the messages so far of some types of event, a line each.
func (w *World) Messages(types ...event.Type) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	var text strings.Builder
	for _, e := range w.events {
		if slices.Contains(types, e.Type) {
			text.WriteString(e.Message + " " + e.Remedy.Action + "\n")
		}
	}
	return text.String()
}

// Forget drops the calls and events so far.
func (w *World) Forget() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.calls, w.events = nil, nil
}

func (w *World) sink(e event.Event) {
	w.mu.Lock()
	w.events = append(w.events, e)
	w.mu.Unlock()
	if e.Type == event.StepStarted {
		_, _ = w.begin(context.Background(), Call{Op: Step, Target: e.Node, Detail: e.Step})
	}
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
	return w.slowly(ctx, Call{Op: op, Target: target, Detail: detail}, time.Millisecond, effect)
}

func (w *World) slowly(ctx context.Context, call Call, duration time.Duration, effect func() error) error {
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

func (w *World) newID() string {
	w.serial++
	return fmt.Sprintf("%012x", w.serial)
}

// Snapshot describes all that exists, apart from images and their stores, in sorted lines.
func (w *World) Snapshot() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	var lines []string
	described := map[*cluster]bool{}
	for _, c := range w.containers {
		lines = append(lines, fmt.Sprintf("container %s %s kept=%t %v", c.spec.Name, c.state, c.kept, c.listed().Networks))
		if k := w.clusterOf(c); k != nil && c.spec.Labels["io.kjoin.name"] == c.spec.Name && !described[k] {
			lines, described[k] = append(lines, k.describe()...), true
		}
	}
	for _, n := range w.networks[1:] {
		lines = append(lines, "network "+n.Name)
	}
	for name, volume := range w.volumes {
		if volume.Labels["io.kjoin.store"] == "" {
			lines = append(lines, "volume "+name)
		}
	}
	slices.Sort(lines)
	return lines
}

// Names returns those of one kind of thing in the Snapshot: "container",
// "network", "volume", "node", "member" or "token".
func (w *World) Names(kind string) []string {
	var names []string
	for _, line := range w.Snapshot() {
		if fields := strings.Fields(line); fields[0] == kind {
			names = append(names, fields[1])
		}
	}
	return names
}

// Must ends the test if err is not nil.
func (w *World) Must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// Want fails the test unless the things of one kind have exactly some names.
func (w *World) Want(kind string, names ...string) {
	w.t.Helper()
	if got := w.Names(kind); !slices.Equal(got, names) {
		w.t.Errorf("%ss: got %q, want %q", kind, got, names)
	}
}

// WantOrder ends the test unless the first calls that hold each of some texts came one after another.
func (w *World) WantOrder(texts ...string) {
	w.t.Helper()
	var previous Call
	for _, text := range texts {
		calls := w.Calls(text)
		if len(calls) == 0 || calls[0].Start.Before(previous.End) {
			w.t.Fatalf("%q did not come after %q", text, previous)
		}
		previous = calls[0]
	}
}

// WantSnapshot fails the test unless all is as it was.
func (w *World) WantSnapshot(before []string) {
	w.t.Helper()
	if diff := cmp.Diff(before, w.Snapshot()); diff != "" {
		w.t.Errorf("the engine has changed (-before +after):\n%s", diff)
	}
}

// WantError fails the test unless err is of a kind, if that is not nil, and it
// or its fix or its remedy holds each of some words.
func (w *World) WantError(err, kind error, words ...string) {
	w.t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) {
		w.t.Fatalf("got the error %v, want one of the kind %v with %q", err, kind, words)
	}
	for _, word := range words {
		details := failure.Describe(err)
		if text := fmt.Sprintln(err, details.Fix, details.Remedy); !strings.Contains(text, word) {
			w.t.Errorf("the error %q lacks %q", text, word)
		}
	}
}
