package nodeimage

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/alessio/shellescape"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
)

// hostCommand prepares a program of the host, which ctx can interrupt.
func hostCommand(ctx context.Context, name string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, name, args...)
	// It may have mounts to undo and files to remove.
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	command.WaitDelay = 5 * time.Second
	return command
}

// run runs a command, and quotes it and the end of its output if it fails by itself.
func run(ctx context.Context, command *exec.Cmd) error {
	output, err := command.CombinedOutput()
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return fmt.Errorf("`%s`: %w\n%s", shellescape.QuoteCommand(command.Args), err, engine.LastLines(string(output), 15))
}
