package fake

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Fault is what goes wrong at a point of a command.
type Fault string

// The kinds of Fault.
const (
	// CallFails fails one call.
	CallFails Fault = "failure"
	// Interrupt cancels the command's context.
	Interrupt Fault = "interrupt"
	// Kill fails that call and every later one, as if the process were gone.
	Kill Fault = "kill"
)

// ErrInjected is the error of a call that a Fault fails.
var ErrInjected = errors.New("injected fault")

// point is the nth of the calls or steps that have one description.
type point struct {
	call string
	n    int
}

// counter names the points of one run.
type counter map[string]int

func (c counter) next(call Call) point {
	// Some commands hold an address or an ID, which differs between runs.
	name, _, _ := strings.Cut(call.String(), " curl ")
	c[name]++
	return point{name, c[name]}
}

// Outcome is how a command ended.
type Outcome struct {
	Err error
	// Failed is the call that was made to fail.
	Failed Call
	// Lag is the time from the fault to the command's end.
	Lag time.Duration
}

// inject runs a command with a fault at a point.
func inject(t *testing.T, w *World, kind Fault, at point, command func(context.Context) error) Outcome {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var (
		mu      sync.Mutex
		seen    = counter{}
		reached time.Time
		result  Outcome
	)
	w.Forget()
	w.Intercept(func(_ context.Context, call Call) error {
		mu.Lock()
		defer mu.Unlock()
		if seen.next(call) == at {
			reached = time.Now()
		}
		if reached.IsZero() {
			return nil
		}
		if kind != CallFails {
			cancel()
		}
		if kind == Kill || kind == CallFails && result.Failed.Op == "" {
			result.Failed = call
			return ErrInjected
		}
		return nil
	})
	err := command(ctx)
	w.Intercept(nil)
	mu.Lock()
	defer mu.Unlock()
	if result.Err = err; !reached.IsZero() {
		result.Lag = time.Since(reached)
	}
	return result
}

// Sweep learns a command's steps and calls from a run that succeeds, and runs it
// again with each fault at each of them. After every run, check judges what is
// left and puts the World back as it was.
func Sweep(t *testing.T, setUp func(*World), command func(context.Context, *World) error, check func(*testing.T, *World, Fault, Outcome)) {
	SweepOf(t, []Fault{CallFails, Interrupt, Kill}, setUp, command, check)
}

// SweepOf is Sweep with some of the faults.
func SweepOf(t *testing.T, kinds []Fault, setUp func(*World), command func(context.Context, *World) error, check func(*testing.T, *World, Fault, Outcome)) {
	for _, kind := range kinds {
		t.Run(string(kind), func(t *testing.T) {
			Run(t, func(t *testing.T, w *World) {
				setUp(w)
				w.Forget()
				w.Must(command(t.Context(), w))
				history, seen := w.History(), counter{}
				check(t, w, kind, Outcome{})
				for _, call := range history {
					at := seen.next(call)
					// A step fails, or is killed, through its calls; and being killed at a
					// read leaves the same as at the next call that changes something.
					if kind != Interrupt && call.Op == Step || kind == Kill && isRead(call) {
						continue
					}
					func() {
						defer func() {
							if t.Failed() {
								t.Fatalf("that was with the %s at %q, number %d", kind, at.call, at.n)
							}
						}()
						result := inject(t, w, kind, at, func(ctx context.Context) error { return command(ctx, w) })
						check(t, w, kind, result)
					}()
				}
			})
		})
	}
}

func isRead(call Call) bool {
	return slices.Contains([]string{"Containers", "Networks", "Volumes", "Inspect", "Image", "ReadFile", "Logs", "Wait"}, call.Op)
}
