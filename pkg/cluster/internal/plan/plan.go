// Package plan runs steps, each as soon as the steps that it depends on are done.
package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Plan is a list of steps in which each comes after those that it depends on.
type Plan struct {
	// Stage is what the user is told of the steps that are added from now on.
	Stage string
	all   []*Step
}

// Step is one piece of work on one node, or on the whole cluster.
type Step struct {
	name, node string
	stage      string
	needs      []*Step
	slots      Slots
	run        func(context.Context) error
	done       chan struct{}
	err        error
}

// Dependency is what a step can wait for: a *Step, a Result or Steps. A nil one
// counts as done, so a step that was left out needs no special case.
type Dependency interface{ steps() []*Step }

func (s *Step) steps() []*Step {
	if s == nil {
		return nil
	}
	return []*Step{s}
}

// Steps is a Dependency on each of its members.
type Steps []Dependency

func (s Steps) steps() (all []*Step) {
	for _, member := range s {
		if member != nil {
			all = append(all, member.steps()...)
		}
	}
	return all
}

// Slots is a counting semaphore.
type Slots chan struct{}

// Step adds a step, whose work is then given by Do or by a function in result.go.
// The node is empty for a step that concerns the whole cluster.
func (p *Plan) Step(name, node string, after ...Dependency) *Step {
	step := &Step{name: name, node: node, stage: p.Stage, needs: Steps(after).steps(), done: make(chan struct{})}
	p.all = append(p.all, step)
	return step
}

// Limit makes the step hold one of some slots while it runs.
func (s *Step) Limit(slots Slots) *Step {
	s.slots = slots
	return s
}

// Do gives the step work that has no input and no result.
func (s *Step) Do(run func(context.Context) error) *Step {
	s.run = run
	return s
}

// errOtherStep cancels the other steps when one has failed.
var errOtherStep = errors.New("another step failed")

// Run runs the plan once, and returns when no step is running. The first failure
// stops the rest. If ctx ends first, the error is that of the earliest step that
// was under way, since the later ones were probably waiting for it. A timeout lists those too.
func (p *Plan) Run(ctx context.Context, events event.Sink) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var (
		running sync.WaitGroup
		once    sync.Once
		first   error
	)
	for _, step := range p.all {
		events.In(step.stage).Send(event.Event{Type: event.StepPlanned, Step: step.name, Node: step.node})
	}
	for _, step := range p.all {
		running.Go(func() {
			if !step.await(ctx) {
				return
			}
			defer step.release()
			step.err = events.In(step.stage).Step(step.name, step.node, func() error { return deadline.WithCause(ctx, step.run(ctx)) })
			if step.err == nil {
				close(step.done)
			} else if ctx.Err() == nil {
				once.Do(func() { first = step.err })
				cancel(errOtherStep)
			}
		})
	}
	running.Wait()
	if first != nil {
		return first
	}
	if cutShort := slices.DeleteFunc(slices.Clone(p.all), func(step *Step) bool { return step.err == nil }); len(cutShort) > 0 {
		return withPending(cutShort[0].err, cutShort[1:], context.Cause(ctx))
	}
	for _, step := range p.all {
		select {
		case <-step.done:
		default:
			return failure.InStep(step.name, step.node, context.Cause(ctx))
		}
	}
	return nil
}

// mostPending is how many further steps a timeout lists.
const mostPending = 8

// withPending adds to a timeout what the other steps were waiting for, a line each.
func withPending(err error, others []*Step, cause error) error {
	if !errors.Is(cause, failure.ErrTimeout) || len(others) == 0 {
		return err
	}
	var lines strings.Builder
	for _, step := range others[:min(len(others), mostPending)] {
		lines.WriteString("\n  also pending: " + strings.Replace(step.err.Error(), ": "+cause.Error(), "", 1))
	}
	if len(others) > mostPending {
		fmt.Fprintf(&lines, "\n  and %d more steps", len(others)-mostPending)
	}
	described := failure.Describe(err)
	described.Err = fmt.Errorf("%w%s", described.Err, &lines)
	return described
}

// await reports whether the step may start.
func (s *Step) await(ctx context.Context) bool {
	for _, need := range s.needs {
		select {
		case <-need.done:
		case <-ctx.Done():
			return false
		}
	}
	if s.slots != nil {
		select {
		case s.slots <- struct{}{}:
		case <-ctx.Done():
			return false
		}
	}
	if ctx.Err() != nil {
		s.release()
		return false
	}
	return true
}

func (s *Step) release() {
	if s.slots != nil {
		<-s.slots
	}
}
