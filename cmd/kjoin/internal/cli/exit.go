package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/kjoin/kjoin/pkg/cluster"
)

// The exit codes.
const (
	exitDone   = 0
	exitFailed = 1
	exitUsage  = 2
	// ExitInterrupted is what shells report for a program that SIGINT ended.
	ExitInterrupted = 130
)

// usageError is a mistake on the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// exitStatus ends a command that has said all there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// exit prints what a command failed with, and returns the exit code for it.
func (a *app) exit(ctx context.Context, command *cobra.Command, err error) int {
	if err == nil {
		return exitDone
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if errors.Is(err, errOutputClosed) {
		return exitFailed
	}
	// A call that the signal cut short is no fault of the engine's.
	if ctx.Err() != nil && errors.Is(err, cluster.ErrNoEngine) {
		err = context.Cause(ctx)
	}
	var fix, logs string
	if details, ok := errors.AsType[*cluster.Error](err); ok {
		fix, logs = withRemedy(details.Fix, details.Remedy), details.Logs
	}
	message, code := err.Error(), exitFailed
	_, misused := errors.AsType[usageError](err)
	switch {
	case ctx.Err() != nil:
		message, code = strings.ReplaceAll(message, ctx.Err().Error(), context.Cause(ctx).Error()), ExitInterrupted
	case misused:
		fix, code = "see `"+command.CommandPath()+" --help`", exitUsage
	case errors.Is(err, cluster.ErrInvalid):
		code = exitUsage
	// A refusal may quote a limit of kjoin's own, which no flag changes.
	case errors.Is(err, cluster.ErrTimeout) && !errors.Is(err, cluster.ErrRefused) && command.Flags().Lookup("wait") != nil:
		fix = strings.TrimPrefix(fix+"; if it only needs more time, pass a longer --wait", "; ")
	}
	fmt.Fprintf(a.Stderr, "error: %s\n", strings.TrimRight(message, "\n"))
	if fix != "" {
		fmt.Fprintf(a.Stderr, "  fix: %s\n", fix)
	}
	if logs != "" {
		fmt.Fprintf(a.Stderr, "  logs: %s\n", logs)
	}
	return code
}

// errOutputClosed is a reader that has seen enough, such as head. That needs no message.
var errOutputClosed = errors.New("standard output is closed")

// print writes a result.
func (a *app) print(text string) error {
	_, err := output{a.Stdout}.Write([]byte(text))
	return err
}

// output tells a closed standard output from any other broken pipe.
type output struct{ next io.Writer }

func (o output) Write(data []byte) (int, error) {
	n, err := o.next.Write(data)
	if errors.Is(err, syscall.EPIPE) {
		err = errOutputClosed
	}
	return n, err
}

// remedies has the command or flag for each action that the library may advise.
var remedies = map[string]string{
	"delete-cluster":    "run `kjoin delete cluster --name CLUSTER`",
	"start-cluster":     "run `kjoin start cluster --name CLUSTER`",
	"delete-node":       "run `kjoin delete node --name CLUSTER NODES`",
	"force-delete-node": "run `kjoin delete node --force --name CLUSTER NODES`",
	"start-node":        "run `kjoin start node NODES --name CLUSTER`",
	"export-kubeconfig": "run `kjoin export kubeconfig --name CLUSTER`",
	"build-node-image":  "run `kjoin build node-image`",
	"build-from-folder": "run `kjoin build node-image --from DIR`",
	"force":             "pass --force",
	"choose-subnet":     "pass --subnet",
	"choose-nodes":      "pass --nodes",
	"choose-kubeconfig": "pass --kubeconfig",
	"publish-api":       "pass --api-server-address 0.0.0.0",
	"apply-cluster":     "run `kjoin apply cluster --name CLUSTER --config FILE`",
	"export-logs":       "run `kjoin export logs --name CLUSTER`",
	"status":            "run `kjoin status --name CLUSTER`",
	"create-checkpoint": "run `kjoin create checkpoint --name CLUSTER`",
}

// withRemedy adds the command or flag that carries out the library's advice.
func withRemedy(advice string, remedy cluster.Remedy) string {
	words, known := remedies[remedy.Action]
	if !known {
		return advice
	}
	return advice + ": " + strings.NewReplacer("CLUSTER", remedy.Cluster, "NODES", remedy.Nodes).Replace(words)
}
