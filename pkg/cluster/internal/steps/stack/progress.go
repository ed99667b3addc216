package stack

import (
	"slices"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

const (
	// mostShown is how many pending objects are steps at once.
	mostShown = 8
	// noticeEvery is how often a long wait says what it lacks, since a log shows no step that runs.
	noticeEvery = 30 * time.Second
)

// progress shows each object that a wait lacks as a step.
type progress struct {
	events  event.Sink
	shown   []string
	noticed time.Time
}

func newProgress(events event.Sink) *progress { return &progress{events: events, noticed: time.Now()} }

func (p *progress) show(pending []string) {
	p.shown = slices.DeleteFunc(p.shown, func(label string) bool {
		if !slices.Contains(pending, label) {
			p.events.Send(event.Event{Type: event.StepDone, Step: label})
		}
		return !slices.Contains(pending, label)
	})
	for _, label := range pending {
		if len(p.shown) < mostShown && !slices.Contains(p.shown, label) {
			p.shown = append(p.shown, label)
			p.events.Send(event.Event{Type: event.StepStarted, Step: label})
		}
	}
	if len(pending) > 0 && time.Since(p.noticed) > noticeEvery {
		p.noticed = time.Now()
		p.events.Noticef("still waiting for %s", failure.FirstFew(pending))
	}
}
