package fake

import (
	"context"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
)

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

func (w *World) sink(e event.Event) {
	w.mu.Lock()
	w.events = append(w.events, e)
	w.mu.Unlock()
	if e.Type == event.StepStarted {
		_, _ = w.begin(context.Background(), Call{Op: Step, Target: e.Node, Detail: e.Step})
	}
}
