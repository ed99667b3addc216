package machine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/diagnose"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// A healthy node is ready before it is first diagnosed, so diagnosis costs it nothing.
const (
	firstDiagnosis = 18 * time.Second
	shortestPause  = 4 * time.Second
	longestPause   = 12 * time.Second
	diagnosisLimit = 20 * time.Second
)

const (
	// lastDiagnosisLimit is for the diagnosis after a failure, for which the user waits.
	lastDiagnosisLimit = 5 * time.Second
	// exitLimit is how long the engine may list a node as running after its processes were killed.
	// A process that waits for a busy disk takes seconds to end.
	exitLimit = 15 * time.Second
)

// lastOutputBytes bounds what is quoted of a console whose lines are long.
const lastOutputBytes = 2048

// Supervisor boots nodes for a plan, and ends the plan as soon as one of them cannot succeed.
type Supervisor struct {
	// NewNodes says that the nodes have never run, so any restart of a program in them is a crash.
	NewNodes bool
	// NoAddons says that the plan waits for neither kube-proxy nor CoreDNS, so their faults do not end it.
	NoAddons bool
	// Needed are nodes that run already, and without which the plan cannot succeed.
	Needed []state.Container

	ctx     context.Context // Run's, which ends the watchers
	fail    context.CancelCauseFunc
	running sync.WaitGroup
	// turn lets one node be diagnosed at a time, however many there are.
	turn    chan struct{}
	mu      sync.Mutex
	watched map[string]watchedNode
}

type watchedNode struct {
	state.Container
	isNew bool
}

// nodeFault is a cause that the Supervisor found.
type nodeFault struct{ error }

func (f nodeFault) Unwrap() error { return f.error }

// Run runs a plan whose steps call Boot or Await.
func (s *Supervisor) Run(ctx context.Context, steps *plan.Plan, events event.Sink) error {
	return s.Do(ctx, func(ctx context.Context) error { return steps.Run(ctx, events) })
}

// Do is Run for work that is no plan.
func (s *Supervisor) Do(ctx context.Context, work func(context.Context) error) error {
	s.ctx, s.fail = context.WithCancelCause(ctx)
	s.turn, s.watched = make(chan struct{}, 1), map[string]watchedNode{}
	for _, n := range s.Needed {
		s.watch(n, false)
	}
	err := work(s.ctx)
	s.fail(nil)
	s.running.Wait()
	if err == nil {
		return nil
	}
	if found, ok := errors.AsType[nodeFault](context.Cause(s.ctx)); ok {
		return found.error
	}
	// A command that fails because its node died says little. The node says more. A refusal has said it all.
	failed := failure.Describe(err)
	if n, watched := s.watched[failed.Node]; watched && ctx.Err() == nil && !errors.Is(err, failure.ErrRefused) {
		ctx, cancel := deadline.Within(ctx, lastDiagnosisLimit+exitLimit)
		defer cancel()
		if cause := s.examine(ctx, n, lastDiagnosisLimit); cause != nil && ctx.Err() == nil {
			return failure.InStep(failed.Step, n.Name(), cause)
		}
	}
	return err
}

// watch ends the plan when a node exits, or shows a fault.
func (s *Supervisor) watch(n state.Container, isNew bool) {
	s.mu.Lock()
	s.watched[n.Name()] = watchedNode{n, isNew}
	s.mu.Unlock()
	report := func(err error) {
		if err != nil && s.ctx.Err() == nil {
			s.fail(nodeFault{failure.InStep("run", n.Name(), err)})
		}
	}
	s.running.Go(func() {
		err := n.Engine.Wait(s.ctx, n.ID)
		if err == nil || errors.Is(err, failure.ErrNotFound) {
			err = checkAlive(s.ctx, n, isNew)
		}
		report(err)
	})
	s.running.Go(func() {
		for pause := firstDiagnosis; sleep(s.ctx, pause); {
			s.turn <- struct{}{}
			began := time.Now()
			report(s.examine(s.ctx, watchedNode{n, isNew}, diagnosisLimit))
			// On a machine that is short of CPU, diagnosis must not be what slows it down.
			pause = max(shortestPause, min(5*time.Since(began), longestPause))
			sleep(s.ctx, 500*time.Millisecond)
			<-s.turn
		}
	})
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}

// examine returns what will keep a node from becoming ready, if anything will.
func (s *Supervisor) examine(ctx context.Context, n watchedNode, limit time.Duration) error {
	details, err := n.Inspect(ctx)
	if err := judge(ctx, n.Container, details, err, n.isNew); err != nil {
		return err
	}
	options := diagnose.Options{NoAddons: s.NoAddons}
	if !n.isNew {
		options.Since = details.StartedAt
	}
	// A command in a node that is paused meanwhile never ends.
	limited, cancel := deadline.Within(ctx, limit)
	defer cancel()
	fault, err := diagnose.Node(limited, n, options)
	if err == nil {
		return diagnose.WithKnownFix(fault)
	}
	// A diagnosis that failed, and did not time out, suggests that the node is exiting.
	if limited.Err() == nil {
		exiting, cancel := deadline.Within(ctx, exitLimit)
		defer cancel()
		_ = n.Engine.Wait(exiting, n.ID) // checkAlive says whether it has exited
	}
	return checkAlive(ctx, n.Container, n.isNew)
}

// checkAlive returns an error if a node has exited, has run out of memory, or was paused or disconnected.
func checkAlive(ctx context.Context, n state.Container, isNew bool) error {
	details, err := n.Inspect(ctx)
	return judge(ctx, n, details, err, isNew)
}

// judge is checkAlive for what Inspect has returned.
func judge(ctx context.Context, n state.Container, details engine.Details, err error, isNew bool) error {
	switch {
	case errors.Is(err, failure.ErrNotFound) || details.Dying():
		return failure.Errorf(failure.ErrLost, "its container was removed")
	case err != nil:
		return err
	case details.Paused():
		return errors.New("its container was paused")
	case ranOutOfMemory(ctx, n, details, isNew):
		return failure.WithFix(errors.New("it ran out of memory (OOM-killed)"), "give the node, or Docker, more memory")
	case details.Running() && !slices.Contains(details.Networks, n.Network):
		return fmt.Errorf("its container was disconnected from the network %s", n.Network)
	case details.Running():
		return nil
	}
	var last []byte
	if log, err := n.Engine.Logs(ctx, n.ID, details.StartedAt, false); err == nil {
		last, _ = io.ReadAll(log)
		_ = log.Close()
	}
	last = last[max(0, len(last)-lastOutputBytes):]
	return diagnose.WithKnownFix(failure.Errorf(failure.ErrLost, "its container exited with code %d; its last output:\n%s",
		details.ExitCode, engine.LastLines(colours.ReplaceAllString(string(last), ""), 5)))
}

// colours matches the escape sequences in systemd's console output.
var colours = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)
