// Command kjoin runs Kubernetes clusters whose nodes are Docker containers.
package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/kjoin/kjoin/cmd/kjoin/internal/cli"
	"github.com/kjoin/kjoin/internal/signals"
)

// version is set by the linker in a release.
var version string

func main() {
	// Ctrl-C also ends the tee in `kjoin ... 2>&1 | tee`. By default, SIGPIPE
	// would then kill kjoin in the middle of cleaning up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	program := cli.Program{Version: version, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Getenv: os.Getenv}
	os.Exit(program.Run(untilInterrupted(), os.Args))
}

// untilInterrupted returns a context that the first signal cancels, so that the
// command can undo its work. A second signal exits at once.
func untilInterrupted() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	received := make(chan os.Signal, 2)
	signal.Notify(received, signals.Interrupts()...)
	go func() {
		first := <-received
		cancel(errors.New("interrupted"))
		waitForSecondSignal(received, first)
		os.Exit(cli.ExitInterrupted)
	}()
	return ctx
}

// duplicateWindow is how long a repeated signal is ignored. timeout(1) signals
// both its child and its process group, so each signal arrives twice.
const duplicateWindow = 100 * time.Millisecond

func waitForSecondSignal(received <-chan os.Signal, first os.Signal) {
	began := time.Now()
	for next := range received {
		// A closing terminal and its shell each send SIGHUP, so it never counts as the second signal.
		if next == syscall.SIGHUP {
			continue
		}
		if next != first || time.Since(began) > duplicateWindow {
			return
		}
	}
}
