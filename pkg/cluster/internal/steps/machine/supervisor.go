package machine

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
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
)

// Supervisor boots nodes for a plan, and ends the plan as soon as one of them cannot succeed.
type Supervisor struct {
	// NewNodes says that the nodes have never run, so any restart of a program in them is a crash.
	NewNodes bool

	ctx     context.Context // Run's, which ends the watchers
	fail    context.CancelCauseFunc
	running sync.WaitGroup
	// turn lets one node be diagnosed at a time, however many there are.
	turn   chan struct{}
	mu     sync.Mutex
	booted map[string]state.Container
}

// nodeFault is a cause that the Supervisor found.
type nodeFault struct{ error }

func (f nodeFault) Unwrap() error { return f.error }

// Run runs a plan whose steps call Boot.
func (s *Supervisor) Run(ctx context.Context, steps *plan.Plan, events event.Sink) error {
	s.ctx, s.fail = context.WithCancelCause(ctx)
	s.turn, s.booted = make(chan struct{}, 1), map[string]state.Container{}
	err := steps.Run(s.ctx, events)
	s.fail(nil)
	s.running.Wait()
	if err == nil {
		return nil
	}
	if found, ok := errors.AsType[nodeFault](context.Cause(s.ctx)); ok {
		return found.error
	}
	// A command that fails because its node died says little. The node says more.
	failed := failure.Describe(err)
	if n, booted := s.booted[failed.Node]; booted && ctx.Err() == nil {
		ctx, cancel := deadline.Within(ctx, 5*time.Second)
		defer cancel()
		if cause := s.examine(ctx, n); cause != nil && ctx.Err() == nil {
			return failure.InStep(failed.Step, n.Name(), cause)
		}
	}
	return err
}

// Boot starts a node, unless it runs, and waits until it prints one of nodefs' lines.
// It watches the log instead of trying a command: on cgroup v2, a command that comes
// too early keeps the node from setting up its cgroups.
func (s *Supervisor) Boot(ctx context.Context, n state.Container, line string) (state.Container, error) {
	if err := n.Start(ctx); err != nil {
		return n, err
	}
	details, err := n.Inspect(ctx)
	if err != nil {
		return n, err
	}
	n.StartedAt = details.StartedAt
	s.watch(n)
	log, err := n.Engine.Logs(ctx, n.ID, n.StartedAt, true)
	if err != nil {
		return n, err
	}
	defer log.Close()
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if strings.Contains(lines.Text(), line) {
			return n, nil
		}
	}
	return n, cmp.Or(s.checkAlive(ctx, n), errors.New("its log ended before it was up"))
}

func (s *Supervisor) watch(n state.Container) {
	s.mu.Lock()
	s.booted[n.Name()] = n
	s.mu.Unlock()
	report := func(err error) {
		if err != nil && s.ctx.Err() == nil {
			s.fail(nodeFault{failure.InStep("run", n.Name(), err)})
		}
	}
	s.running.Go(func() {
		err := n.Engine.Wait(s.ctx, n.ID)
		if err == nil {
			err = s.checkAlive(s.ctx, n)
		}
		report(err)
	})
	s.running.Go(func() {
		for pause := firstDiagnosis; s.NewNodes && sleep(s.ctx, pause); {
			s.turn <- struct{}{}
			began := time.Now()
			report(s.examine(s.ctx, n))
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
func (s *Supervisor) examine(ctx context.Context, n state.Container) error {
	if err := s.checkAlive(ctx, n); err != nil || !s.NewNodes {
		return err
	}
	fault, err := diagnose.Node(ctx, n)
	if err != nil {
		// Docker lists a node as running for a moment after its processes have died.
		brief, cancel := deadline.Within(ctx, 2*time.Second)
		defer cancel()
		_ = n.Engine.Wait(brief, n.ID)
		return s.checkAlive(ctx, n)
	}
	if fault == nil {
		return nil
	}
	return diagnose.WithKnownFix(fault)
}

// checkAlive returns an error if a node has exited or run out of memory.
func (s *Supervisor) checkAlive(ctx context.Context, n state.Container) error {
	details, err := n.Inspect(ctx)
	switch {
	case errors.Is(err, failure.ErrNotFound):
		return errors.New("its container was removed")
	case err != nil:
		return err
	case details.OOMKilled && (!details.Running() || s.NewNodes && details.MemoryLimit > 0):
		return failure.WithFix(errors.New("it ran out of memory (OOM-killed)"), "give the node, or Docker, more memory")
	case details.Running():
		return nil
	}
	var last []byte
	if log, err := n.Engine.Logs(ctx, n.ID, details.StartedAt, false); err == nil {
		last, _ = io.ReadAll(log)
		_ = log.Close()
	}
	return diagnose.WithKnownFix(fmt.Errorf("its container exited with code %d; its last output:\n%s",
		details.ExitCode, engine.LastLines(colours.ReplaceAllString(string(last), ""), 5)))
}

// colours matches the escape sequences in systemd's console output.
var colours = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)
