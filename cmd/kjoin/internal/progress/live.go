package progress

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

const refreshEvery = 125 * time.Millisecond

// live is the view for terminals. It redraws one line for each stage.
type live struct {
	terminal *os.File
	timeline *timeline
	colour   bool
	stop     chan struct{}
	loop     sync.WaitGroup

	mu sync.Mutex
	// messages are printed above the next frame.
	messages []string
	// shown is the frame that is on the screen.
	shown []string
	// settled counts the first stages, which have ended and were printed as messages.
	settled int
}

func newLive(terminal *os.File, t *timeline) *live {
	l := &live{terminal: terminal, timeline: t, colour: os.Getenv("NO_COLOR") == "", stop: make(chan struct{})}
	l.loop.Go(func() {
		for tick := time.Tick(refreshEvery); ; {
			select {
			case <-l.stop:
				return
			case <-tick:
				l.draw(false)
			}
		}
	})
	return l
}

// update does nothing, because draw reads the stages from the timeline.
func (*live) update(*step) {}

func (l *live) print(message string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// A message comes after the stages that ended before it.
	for _, s := range l.timeline.stagesNow(false)[l.settled:] {
		if s.state <= running {
			break
		}
		l.messages, l.settled = append(l.messages, l.frame().line(s)+"\n"), l.settled+1
	}
	l.messages = append(l.messages, message)
}

func (l *live) close() {
	close(l.stop)
	l.loop.Wait()
	l.draw(true)
}

func (l *live) draw(final bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	lines := l.frame().lines(l.timeline.stagesNow(final)[l.settled:])
	if final || len(l.messages) > 0 || !slices.Equal(lines, l.shown) {
		_, _ = io.WriteString(l.terminal, redraw(len(l.shown), l.messages, lines))
		l.messages, l.shown = nil, lines
	}
}

func (l *live) frame() frame {
	width, height := sizeOf(l.terminal)
	// Some terminals wrap as soon as the last column is written, and the cursor needs a line of its own.
	return frame{width: width - 1, height: height - 1, now: time.Now(), colour: l.colour}
}

// redraw returns the text that erases the previous lines and prints new ones.
func redraw(previous int, messages, lines []string) string {
	var text strings.Builder
	if previous > 0 {
		// tmux copies the screen to its scrollback when it is erased from the top left
		// corner. So clear the first line, then erase the rest from the second column.
		// The first \r moves the cursor back over an echoed ^C.
		fmt.Fprintf(&text, "\x1b[%dA\r\x1b[K\x1b[C\x1b[J\r", previous)
	}
	text.WriteString(strings.Join(messages, ""))
	for _, line := range lines {
		text.WriteString(line + "\n")
	}
	return text.String()
}

// asTerminal returns out if lines can be redrawn on it, or else nil.
func asTerminal(out io.Writer) *os.File {
	file, ok := out.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return nil
	}
	// The pseudo-terminals of some CI systems have no size.
	if width, height := sizeOf(file); width < 2 || height < 2 || !enableEscapes(file) {
		return nil
	}
	return file
}

// sizeOf returns zeros for a file that is not a terminal.
func sizeOf(file *os.File) (width, height int) {
	width, height, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return 0, 0
	}
	return width, height
}
