package cli

import (
	"context"
	"io"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/kjoin/kjoin/pkg/cluster"
)

// terminal holds the input and output file descriptors of the user's terminal.
type terminal struct{ in, out int }

func terminalOf(stdin io.Reader, stdout io.Writer) (terminal, bool) {
	in, inIsFile := stdin.(*os.File)
	out, outIsFile := stdout.(*os.File)
	if !inIsFile || !outIsFile {
		return terminal{}, false
	}
	t := terminal{int(in.Fd()), int(out.Fd())}
	return t, term.IsTerminal(t.in) && term.IsTerminal(t.out)
}

// makeRaw puts the terminal in raw mode and sends its size on every resize,
// until restore is called.
func (t terminal) makeRaw(ctx context.Context) (sizes <-chan cluster.TerminalSize, restore func(), err error) {
	before, err := term.MakeRaw(t.in)
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	changes := make(chan cluster.TerminalSize)
	go t.watchSize(ctx, changes)
	return changes, func() {
		cancel()
		_ = term.Restore(t.in, before) // fails only if the terminal is gone
	}, nil
}

// watchSize polls, because Windows has no SIGWINCH.
func (t terminal) watchSize(ctx context.Context, changes chan<- cluster.TerminalSize) {
	var sent cluster.TerminalSize
	for tick := time.Tick(100 * time.Millisecond); ; {
		width, height, err := term.GetSize(t.out)
		size := cluster.TerminalSize{Width: uint(width), Height: uint(height)}
		out := changes
		if err != nil || size == sent {
			out = nil
		}
		select {
		case out <- size:
			sent = size
		case <-tick:
		case <-ctx.Done():
			return
		}
	}
}
