// Package node describes a machine that runs commands and holds files. It knows
// neither Docker nor kubeadm.
package node

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/alessio/shellescape"
)

// Node is a Linux machine on which kjoin works as root.
type Node interface {
	// Name is the machine's host name.
	Name() string
	// Run runs a command to its end. A non-zero exit is an [*ExitError].
	Run(ctx context.Context, command Command) error
	// ReadFile returns an error that matches [fs.ErrNotExist] for a missing file.
	ReadFile(ctx context.Context, path string) ([]byte, error)
	// WriteFiles writes files, and creates the folders that they need.
	WriteFiles(ctx context.Context, files ...File) error
}

// Command is a program to run on a Node. Errors quote Args, so a secret belongs in Stdin.
type Command struct {
	Args []string
	// Env holds further variables, each NAME=value.
	Env []string
	// A nil stream is empty or dropped.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// File is a file to write on a Node.
type File struct {
	Path string
	// Mode has no default: with 0, only root can read the file.
	Mode fs.FileMode
	Data []byte
}

// ExitError reports a command that ran and failed.
type ExitError struct {
	Node string
	Args []string
	Code int
	// Output is the end of its standard error or, if that was empty, of its standard output.
	Output string
}

func (e *ExitError) Error() string {
	args := e.Args
	// A whole script that was passed to a shell is shown by the name that follows it.
	if len(args) > 3 && args[1] == "-c" && strings.HasPrefix(args[2], "#!") {
		args = args[3:]
	}
	message := fmt.Sprintf("`%s` on %s exited with %d", shellescape.QuoteCommand(args), e.Node, e.Code)
	if e.Output != "" {
		message += ":\n" + e.Output
	}
	return message
}

// Output runs a command and returns its standard output.
func Output(ctx context.Context, n Node, args ...string) ([]byte, error) {
	var out bytes.Buffer
	err := n.Run(ctx, Command{Args: args, Stdout: &out})
	return out.Bytes(), err
}
