// Package event holds the progress events of the internal packages. Package cluster documents their public form.
package event

import (
	"cmp"
	"fmt"
	"time"

	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Type says what an Event reports.
type Type string

// The types of event.
const (
	StepPlanned Type = "planned"
	StepStarted Type = "started"
	StepDone    Type = "done"
	StepFailed  Type = "failed"
	Progress    Type = "progress"
	Notice      Type = "notice"
	Warning     Type = "warning"
	Debug       Type = "debug"
)

// Event has the fields of cluster.Event.
type Event struct {
	Type                       Type
	Time                       time.Time
	Step, Stage, Node, Message string
	Remedy                     failure.Remedy
	Current, Total             int64
}

// Sink receives events, from any goroutine. A nil Sink drops them.
type Sink func(Event)

// Send stamps e with the time and delivers it.
func (s Sink) Send(e Event) {
	if s != nil {
		e.Time = time.Now()
		s(e)
	}
}

// In returns a Sink whose events belong to a stage.
func (s Sink) In(stage string) Sink {
	if s == nil {
		return nil
	}
	return func(e Event) {
		e.Stage = cmp.Or(e.Stage, stage)
		s(e)
	}
}

// OnlyMessages returns a Sink that drops the steps, for work that is one step of a plan.
func (s Sink) OnlyMessages() Sink {
	if s == nil {
		return nil
	}
	return func(e Event) {
		if e.Message != "" {
			s(e)
		}
	}
}

// Stage runs do as one stage, which lasts from before the first of its steps until after the last.
func (s Sink) Stage(stage string, do func(Sink) error) (err error) {
	s = s.In(stage)
	_ = s.Step(stage, "", func() error { err = do(s); return err })
	return err
}

// Noticef tells the user something that needs no action.
func (s Sink) Noticef(format string, args ...any) {
	s.Send(Event{Type: Notice, Message: fmt.Sprintf(format, args...)})
}

// Warnf tells the user that something may not be what they meant.
func (s Sink) Warnf(format string, args ...any) {
	s.Send(Event{Type: Warning, Message: fmt.Sprintf(format, args...)})
}

// Advisef sends a Notice or a Warning that ends in advice.
func (s Sink) Advisef(level Type, remedy failure.Remedy, format string, args ...any) {
	s.Send(Event{Type: level, Remedy: remedy, Message: fmt.Sprintf(format, args...)})
}

// Debugf reports a detail that is shown only on request.
func (s Sink) Debugf(format string, args ...any) {
	s.Send(Event{Type: Debug, Message: fmt.Sprintf(format, args...)})
}

// Step runs do between a StepStarted event and a StepDone or StepFailed one,
// and names the step and the node in its error.
func (s Sink) Step(step, node string, do func() error) error {
	s.Send(Event{Type: StepStarted, Step: step, Node: node})
	if err := do(); err != nil {
		s.Send(Event{Type: StepFailed, Step: step, Node: node})
		return failure.InStep(step, node, err)
	}
	s.Send(Event{Type: StepDone, Step: step, Node: node})
	return nil
}
