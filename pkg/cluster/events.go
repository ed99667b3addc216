package cluster

import (
	"sync"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/internal/redact"
)

// Event is one piece of progress. The names of steps and stages are for people, and may change between releases.
type Event struct {
	Type EventType
	Time time.Time
	// Step is a short phrase such as "boot" or "join".
	Step string
	// Stage is the part of the command that the step belongs to, or empty.
	Stage string
	// Node is empty for a step that concerns the whole cluster.
	Node    string
	Message string
	// Remedy carries out the advice that ends the Message, if there is such advice.
	Remedy Remedy
	// Current and Total count the bytes of a Progress event. Total is 0 when it is unknown.
	Current, Total int64
}

// EventType says what an Event reports.
type EventType string

// The types of event. Later releases may add more.
const (
	// StepPlanned announces a step that starts later, unless another fails first. Not every step is announced.
	StepPlanned = EventType(event.StepPlanned)
	// StepStarted, StepDone and StepFailed bracket one step on one node.
	StepStarted = EventType(event.StepStarted)
	StepDone    = EventType(event.StepDone)
	StepFailed  = EventType(event.StepFailed)
	// Progress reports Current out of Total bytes for a step under way.
	Progress = EventType(event.Progress)
	// Notice, Warning and Debug carry a Message.
	Notice  = EventType(event.Notice)
	Warning = EventType(event.Warning)
	Debug   = EventType(event.Debug)
)

func (o Options) sink() event.Sink {
	if o.OnEvent == nil {
		return nil
	}
	var turn sync.Mutex
	return func(e event.Event) {
		turn.Lock()
		defer turn.Unlock()
		o.OnEvent(Event{
			Type: EventType(e.Type), Time: e.Time, Step: e.Step, Stage: e.Stage, Node: e.Node,
			Message: redact.String(e.Message), Remedy: Remedy(e.Remedy), Current: e.Current, Total: e.Total,
		})
	}
}
