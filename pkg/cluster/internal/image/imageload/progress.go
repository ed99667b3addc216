package imageload

import (
	"context"
	"io"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
)

const reportEvery = 100 * time.Millisecond

// progressReader sends progress events as it is read, and fails once its context ends.
type progressReader struct {
	ctx      context.Context
	source   io.Reader
	events   event.Sink
	progress event.Event
	reported time.Time
}

// newProgressReader takes the step, the node, the start and the total from progress.
func newProgressReader(ctx context.Context, source io.Reader, events event.Sink, progress event.Event) *progressReader {
	progress.Type = event.Progress
	return &progressReader{ctx: ctx, source: source, events: events, progress: progress}
}

func (r *progressReader) Read(p []byte) (int, error) {
	n, err := r.source.Read(p)
	if r.ctx.Err() != nil {
		return 0, r.ctx.Err()
	}
	r.progress.Current += int64(n)
	if err != nil || time.Since(r.reported) >= reportEvery {
		r.reported = time.Now()
		r.events.Send(r.progress)
	}
	return n, err
}
