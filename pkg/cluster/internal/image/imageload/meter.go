package imageload

import (
	"context"
	"io"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
)

const reportEvery = 100 * time.Millisecond

// meter is a reader that reports its progress and ends with its context.
type meter struct {
	ctx      context.Context
	source   io.Reader
	events   event.Sink
	progress event.Event
	reported time.Time
}

// newMeter takes the step, the node, the start and the total from progress.
func newMeter(ctx context.Context, source io.Reader, events event.Sink, progress event.Event) *meter {
	progress.Type = event.Progress
	return &meter{ctx: ctx, source: source, events: events, progress: progress}
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.source.Read(p)
	if m.ctx.Err() != nil {
		return 0, m.ctx.Err()
	}
	m.progress.Current += int64(n)
	if err != nil || time.Since(m.reported) >= reportEvery {
		m.reported = time.Now()
		m.events.Send(m.progress)
	}
	return n, err
}
