package actions

import (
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
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
)

// A healthy node is done before it is first examined, and pays nothing for it.
const (
	firstExamination = 18 * time.Second
	examinationPause = 4 * time.Second
	longestPause     = 12 * time.Second
)

// supervisor ends a plan as soon as one of its nodes cannot succeed.
type supervisor struct {
	env  *Env
	ctx  context.Context // it is the supervisor's lifetime
	fail context.CancelCauseFunc
	// fresh is set when the nodes are new, so that any restart in them is a crash.
	fresh   bool
	running sync.WaitGroup
	// turn lets one node be examined at a time, however many there are.
	turn chan struct{}
	mu   sync.Mutex
	seen map[string]*Node
}

// fault is a cause that the supervisor found.
type fault struct{ error }

func (f fault) Unwrap() error { return f.error }

// Execute runs a plan while watching the nodes that it boots. With fresh, it also
// looks for programs that crash in them.
func (e *Env) Execute(ctx context.Context, steps *plan.Plan, fresh bool) error {
	watched, fail := context.WithCancelCause(ctx)
	s := &supervisor{env: e, ctx: watched, fail: fail, fresh: fresh, turn: make(chan struct{}, 1), seen: map[string]*Node{}}
	e.supervisor = s
	err := steps.Run(watched, e.Events)
	fail(nil)
	s.running.Wait()
	if err == nil {
		return nil
	}
	if found, ok := errors.AsType[fault](context.Cause(watched)); ok {
		return found.error
	}
	// A command that fails because its node died says little; the node says more.
	described := failure.Describe(err)
	if node := s.seen[described.Node]; node != nil && ctx.Err() == nil {
		ctx, cancel := deadline.Within(ctx, 5*time.Second)
		defer cancel()
		if cause := s.examine(ctx, node); cause != nil && ctx.Err() == nil {
			return failure.InStep(described.Step, node.Name, cause)
		}
	}
	return err
}

func (s *supervisor) add(node *Node) {
	s.mu.Lock()
	s.seen[node.Name] = node
	s.mu.Unlock()
	report := func(err error) {
		if err != nil && s.ctx.Err() == nil {
			s.fail(fault{failure.InStep("run", node.Name, err)})
		}
	}
	s.running.Go(func() {
		err := s.env.Engine.Wait(s.ctx, node.ID)
		if err == nil {
			err = s.env.checkAlive(s.ctx, node)
		}
		report(err)
	})
	s.running.Go(func() {
		for pause := firstExamination; s.fresh && sleep(s.ctx, pause); {
			s.turn <- struct{}{}
			began := time.Now()
			report(s.examine(s.ctx, node))
			// On a machine that is short of CPU, looking must not be what slows it down.
			pause = max(examinationPause, min(5*time.Since(began), longestPause))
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

// examine returns what dooms a node, if anything does.
func (s *supervisor) examine(ctx context.Context, node *Node) error {
	if err := s.env.checkAlive(ctx, node); err != nil || !s.fresh {
		return err
	}
	found, err := engine.Output(ctx, s.env.Engine, node.ID, nodefs.Script("diagnose")...)
	if err != nil {
		// Docker lists a node as running for a moment after its processes have died.
		brief, cancel := deadline.Within(ctx, 2*time.Second)
		defer cancel()
		_ = s.env.Engine.Wait(brief, node.ID)
		return s.env.checkAlive(ctx, node)
	}
	what, words, ok := strings.Cut(strings.TrimSpace(string(found)), "\n")
	if !ok {
		return nil
	}
	return withKnownFix(fmt.Errorf("%s: %s", what, s.env.Redact(words)))
}

// checkAlive returns an error if a node has exited or run out of memory.
func (e *Env) checkAlive(ctx context.Context, node *Node) error {
	details, err := e.Engine.Inspect(ctx, node.ID)
	switch {
	case errors.Is(err, failure.ErrNotFound):
		return errors.New("its container was removed")
	case err != nil:
		return err
	case details.OOMKilled && (!details.Running() || node.Config.Resources.Memory != ""):
		return failure.WithFix(errors.New("it ran out of memory (OOM-killed)"), "give the node, or Docker, more memory")
	case details.Running():
		return nil
	}
	var last []byte
	if log, err := e.Engine.Logs(ctx, node.ID, details.StartedAt, false); err == nil {
		last, _ = io.ReadAll(log)
		_ = log.Close()
	}
	return withKnownFix(fmt.Errorf("its container exited with code %d; its last output:\n%s", details.ExitCode, engine.LastLines(colours.ReplaceAllString(string(last), ""), 5)))
}

// colours matches the escape sequences in systemd's console output.
var colours = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)

// withKnownFix adds advice for the host's faults that surface in a node's own words.
func withKnownFix(err error) error {
	text := strings.ToLower(err.Error())
	for _, known := range []struct{ words, fix string }{
		{"too many open files", "sudo sysctl fs.inotify.max_user_instances=512"},
		{"no space left on device", "free some space; `docker system df` shows what uses it"},
		{"unknown flag", "correct the argument in kubeadmConfigPatches"},
		{"feature gate", "correct featureGates for this Kubernetes version"},
	} {
		if strings.Contains(text, known.words) {
			return failure.WithFix(err, known.fix)
		}
	}
	return err
}
