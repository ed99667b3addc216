// Package plan runs actions, each as soon as those that it needs are done.
package plan

import (
	"context"
	"errors"
	"sync"

	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Action is one step on one node, or on the whole cluster when Node is empty.
type Action struct {
	Name, Node string
	Needs      []*Action
	// Slots, when not nil, limits how many actions that share it run at once.
	Slots Slots
	run   func(context.Context) error
	done  chan struct{}
	err   error
}

// Slots is a counting semaphore.
type Slots chan struct{}

// Plan is a list of actions in which each comes after those that it needs.
type Plan struct {
	Actions []*Action
}

// Add appends an action. A nil need is skipped, so that an action that was
// left out needs no special case.
func (p *Plan) Add(name, node string, run func(context.Context) error, needs ...*Action) *Action {
	action := &Action{Name: name, Node: node, run: run, done: make(chan struct{})}
	for _, need := range needs {
		if need != nil {
			action.Needs = append(action.Needs, need)
		}
	}
	p.Actions = append(p.Actions, action)
	return action
}

// errSibling cancels the other actions when one has failed.
var errSibling = errors.New("another action failed")

// Run runs the plan once, and returns when no action is running. The first
// failure stops the rest. If ctx ends first, the error is that of the earliest
// action that was under way, since the later ones were probably waiting for it.
func (p *Plan) Run(ctx context.Context, events event.Sink) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var (
		running sync.WaitGroup
		once    sync.Once
		first   error
	)
	for _, action := range p.Actions {
		running.Go(func() {
			if !action.await(ctx) {
				return
			}
			defer action.release()
			action.err = events.Step(action.Name, action.Node, func() error { return deadline.WithCause(ctx, action.run(ctx)) })
			if action.err == nil {
				close(action.done)
			} else if ctx.Err() == nil {
				once.Do(func() { first = action.err })
				cancel(errSibling)
			}
		})
	}
	running.Wait()
	if first != nil {
		return first
	}
	for _, action := range p.Actions {
		if action.err != nil {
			return action.err
		}
	}
	for _, action := range p.Actions {
		select {
		case <-action.done:
		default:
			return failure.InStep(action.Name, action.Node, context.Cause(ctx))
		}
	}
	return nil
}

// await reports whether the action may start.
func (a *Action) await(ctx context.Context) bool {
	for _, need := range a.Needs {
		select {
		case <-need.done:
		case <-ctx.Done():
			return false
		}
	}
	if a.Slots != nil {
		select {
		case a.Slots <- struct{}{}:
		case <-ctx.Done():
			return false
		}
	}
	if ctx.Err() != nil {
		a.release()
		return false
	}
	return true
}

func (a *Action) release() {
	if a.Slots != nil {
		<-a.Slots
	}
}
