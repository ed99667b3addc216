package machine

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/node"
)

// How long after its start a node is first asked whether it is up, and how often after that.
const (
	askStarted = 5 * time.Second
	askRunning = 500 * time.Millisecond
	askPause   = 2 * time.Second
)

// Boot starts a node, unless it runs, and awaits it.
func (s *Supervisor) Boot(ctx context.Context, n state.Container, line string) (state.Container, error) {
	if err := n.Start(ctx); err != nil {
		return n, err
	}
	return s.Await(ctx, n, line)
}

// Await watches a node that was started, and waits until it prints one of nodefs' lines.
// It reads the log before it tries a command: on cgroup v2, a command that comes too early
// keeps the node from setting up its cgroups. But the line may have been rotated out of the log.
func (s *Supervisor) Await(ctx context.Context, n state.Container, line string) (state.Container, error) {
	details, err := n.Inspect(ctx)
	if err != nil {
		return n, err
	}
	n.StartedAt = details.StartedAt
	s.watch(n, s.NewNodes)
	reading, cancel := context.WithCancel(ctx)
	defer cancel()
	log, err := n.Engine.Logs(reading, n.ID, n.StartedAt, true)
	if err != nil {
		return n, err
	}
	defer log.Close()
	printed := make(chan bool, 1)
	go func() { printed <- contains(log, line) }()

	pause := askStarted
	if n.Alive() {
		pause = askRunning
	}
	for {
		select {
		case found := <-printed:
			if found {
				return n, nil
			}
		case <-time.After(pause):
			err := n.Run(ctx, node.Command{Args: []string{"systemctl", "is-active", "--quiet", "containerd"}})
			if err == nil {
				return n, nil
			}
			pause = askPause
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return n, fmt.Errorf("%w: containerd has not started", context.Cause(ctx))
		}
		if err := checkAlive(ctx, n, s.NewNodes); err != nil {
			return n, err
		}
	}
}

// contains reads a log until it finds a text. A line may be of any length.
func contains(log io.Reader, text string) bool {
	for reader := bufio.NewReader(log); ; {
		line, err := reader.ReadSlice('\n')
		if strings.Contains(string(line), text) {
			return true
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return false
		}
	}
}
