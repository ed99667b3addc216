package progress

import (
	"io"
	"sync"
	"time"
)

// announceAfter is how long a step runs before a "started" line is printed.
const announceAfter = 3 * time.Second

// plain is the view for logs and pipes.
type plain struct {
	// mu serializes output, because the timers print from their own goroutines.
	mu     sync.Mutex
	out    messagesOnly
	timers map[*step]*time.Timer
}

func newPlain(out io.Writer) *plain {
	return &plain{out: messagesOnly{out}, timers: map[*step]*time.Timer{}}
}

func (p *plain) update(s *step) {
	p.mu.Lock()
	defer p.mu.Unlock()
	label := onNode(s.node, s.name)
	if s.running() {
		p.timers[s] = time.AfterFunc(announceAfter, func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			if p.timers[s] != nil {
				p.out.print(label + " started\n")
			}
		})
		return
	}
	if timer := p.timers[s]; timer != nil {
		timer.Stop()
		delete(p.timers, s)
	}
	outcome := " done in "
	if s.failed {
		outcome = " failed after "
	}
	p.out.print(label + outcome + duration(s.ended.Sub(s.began)) + "\n")
}

func (p *plain) print(message string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.out.print(message)
}

func (p *plain) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, timer := range p.timers {
		timer.Stop()
	}
	clear(p.timers)
}
