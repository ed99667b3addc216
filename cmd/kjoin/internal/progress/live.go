package progress

import (
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
)

const refreshEvery = 125 * time.Millisecond

// live is the view for terminals. It has an mpb bar for each line on the screen,
// not for each node, because there may be more nodes than lines.
type live struct {
	terminal *os.File
	timeline *timeline
	colour   bool

	screen *mpb.Progress
	bars   []*mpb.Bar
	lines  atomic.Pointer[[]string]
	// mpb draws on each value sent to refresh, and closes gone when it stops,
	// as it does by itself if the terminal goes away.
	refresh, gone chan any

	changed atomic.Bool
	stop    chan struct{}
	loop    sync.WaitGroup
}

func newLive(terminal *os.File, t *timeline) *live {
	l := &live{
		terminal: terminal, timeline: t, colour: wantsColour(),
		refresh: make(chan any), gone: make(chan any), stop: make(chan struct{}),
	}
	l.screen = mpb.New(mpb.WithConsoleWriter(console(terminal)), mpb.WithManualRefresh(l.refresh), mpb.WithShutdownNotifier(l.gone))
	l.loop.Go(l.run)
	return l
}

func (l *live) update(*step) { l.changed.Store(true) }

func (l *live) print(message string) {
	if _, err := io.WriteString(l.screen, message); err != nil {
		messagesOnly{l.terminal}.print(message)
	}
	l.changed.Store(true)
}

func (l *live) close() {
	close(l.stop)
	l.loop.Wait()
	l.draw(true)
	l.screen.Shutdown()
}

func (l *live) run() {
	ticker := time.NewTicker(refreshEvery)
	defer ticker.Stop()
	for moving := false; ; {
		select {
		case <-l.stop:
			return
		case <-ticker.C:
			if l.changed.Swap(false) || moving {
				moving = l.draw(false)
			}
		}
	}
}

// draw reports whether any step is running.
func (l *live) draw(final bool) (moving bool) {
	steps, _, _ := l.timeline.snapshot()
	width, height := sizeOf(l.terminal)
	// Some terminals wrap as soon as the last column is written, and the cursor
	// needs a line of its own.
	f := frame{width: width - 1, height: height - 1, now: time.Now(), colour: l.colour, final: final}
	lines := f.lines(steps)
	l.lines.Store(&lines)
	l.resize(len(lines))
	select {
	case l.refresh <- f.now:
	case <-l.gone:
	}
	for _, s := range steps {
		moving = moving || s.running()
	}
	return moving
}

func (l *live) resize(count int) {
	for len(l.bars) > count {
		l.bars[len(l.bars)-1].Abort(true)
		l.bars = l.bars[:len(l.bars)-1]
	}
	for i := len(l.bars); i < count; i++ {
		bar, err := l.screen.Add(0, mpb.BarFillerFunc(func(w io.Writer, _ decor.Statistics) (err error) {
			if lines := *l.lines.Load(); i < len(lines) {
				_, err = io.WriteString(w, lines[i])
			}
			return err
		}), mpb.BarFillerTrim())
		if err != nil {
			return
		}
		l.bars = append(l.bars, bar)
	}
}
