package progress

import (
	"fmt"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster"
)

// sink sends events as package cluster does.
type sink func(cluster.Event)

func (s sink) Send(e cluster.Event) {
	e.Time = time.Now()
	s(e)
}

func (s sink) Noticef(format string, args ...any) {
	s.Send(cluster.Event{Type: cluster.Notice, Message: fmt.Sprintf(format, args...)})
}

func (s sink) Warnf(format string, args ...any) {
	s.Send(cluster.Event{Type: cluster.Warning, Message: fmt.Sprintf(format, args...)})
}

func (s sink) Debugf(format string, args ...any) {
	s.Send(cluster.Event{Type: cluster.Debug, Message: fmt.Sprintf(format, args...)})
}

func (s sink) Step(step, node string, do func() error) error {
	s.Send(cluster.Event{Type: cluster.StepStarted, Step: step, Node: node})
	end, err := cluster.StepDone, do()
	if err != nil {
		end = cluster.StepFailed
	}
	s.Send(cluster.Event{Type: end, Step: step, Node: node})
	return err
}
