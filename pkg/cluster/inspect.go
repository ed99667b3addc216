package cluster

import (
	"context"
	"errors"
	"io"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/hostcheck"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/logs"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/node"
)

// Node returns one of the cluster's nodes, on which to run commands, read and write files, or call
// package actions. Its files can be used while it is stopped. Ask again after a restore, which replaces the nodes.
func (c *Cluster) Node(ctx context.Context, name string) (node.Node, error) {
	_, container, err := c.findNode(ctx, name)
	if err != nil {
		return nil, err
	}
	return container.Container, nil
}

func (c *Cluster) findNode(ctx context.Context, name string) (*state.Cluster, state.Container, error) {
	cluster, err := state.Find(ctx, c.provider.backend.Engine, c.name)
	if err != nil {
		return nil, state.Container{}, err
	}
	container, err := cluster.Node(name)
	if err != nil {
		// An incomplete cluster does not open, and its nodes have only their containers' names.
		if opened, openErr := c.provider.backend.Open(ctx, c.name); openErr == nil {
			container, err = opened.Node(name)
		}
	}
	return cluster, container, err
}

// ExecOptions say what to run in a node.
type ExecOptions struct {
	Command []string
	// Env holds further variables, each NAME=value.
	Env []string
	// A nil stream is empty or dropped.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Terminal, when not nil, gives the command a terminal, which takes each
	// size that is sent. All output then goes to Stdout.
	Terminal <-chan TerminalSize
}

// TerminalSize is the size of a terminal, in characters.
type TerminalSize struct{ Width, Height uint }

// relaySizes passes sizes on to the engine until ctx ends or sizes is closed. A nil channel stays nil.
func relaySizes(ctx context.Context, sizes <-chan TerminalSize) <-chan engine.Size {
	if sizes == nil {
		return nil
	}
	relayed := make(chan engine.Size)
	go func() {
		defer close(relayed)
		for {
			select {
			case <-ctx.Done():
				return
			case size, open := <-sizes:
				if !open {
					return
				}
				select {
				case <-ctx.Done():
				case relayed <- engine.Size(size):
				}
			}
		}
	}()
	return relayed
}

// Exec runs a command as root in a node and returns its exit code. The error is
// nil whenever the command ran to its end. If ctx ends or a stream fails, the command gets SIGHUP.
func (c *Cluster) Exec(ctx context.Context, name string, options ExecOptions) (int, error) {
	if len(options.Command) == 0 {
		return 0, failure.Errorf(ErrInvalid, "no command is given")
	}
	cluster, container, err := c.findNode(ctx, name)
	if err != nil {
		return 0, err
	}
	if err := cluster.CheckRunning(container); err != nil {
		return 0, err
	}
	command := node.Command{Args: options.Command, Env: options.Env, Stdin: options.Stdin, Stdout: options.Stdout, Stderr: options.Stderr}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	err = container.RunAttached(ctx, command, relaySizes(ctx, options.Terminal))
	if exit, ok := errors.AsType[*node.ExitError](err); ok {
		return exit.Code, nil
	}
	return 0, err
}

// ExportLogs writes each node's journal, pod logs, kubeadm config and output
// and Docker's view of it into dir, with events and listings if the API answers.
// It works on a stopped or incomplete cluster too, and leaves out keys and tokens.
func (c *Cluster) ExportLogs(ctx context.Context, dir string) error {
	b := c.provider.backend
	cluster, err := state.Find(ctx, b.Engine, c.name)
	if err != nil {
		return err
	}
	if err := cluster.ErrOutages(nil); err != nil {
		b.Events.Warnf("the logs of some nodes are left out: %v", err)
	}
	return b.Events.Step("export logs", "", func() error { return errors.Join(logs.Export(ctx, b, cluster, dir), context.Cause(ctx)) })
}

// Finding is the result of one of Doctor's checks.
type Finding struct {
	Check string `json:"check"`
	// Level is "ok", "warning" or "failure".
	Level   string `json:"level"`
	Message string `json:"message"`
	// Fix is set unless the Level is "ok".
	Fix string `json:"fix,omitempty"`
}

// Doctor checks the engine and its machine for what would make clusters fail.
// An engine that does not answer is one of its findings.
func Doctor(ctx context.Context, options Options) []Finding {
	var found []hostcheck.Finding
	if provider, err := Connect(ctx, options); err != nil {
		found = append(found, hostcheck.FromError("engine", err))
	} else {
		defer provider.Close()
		found = hostcheck.Doctor(ctx, provider.backend)
	}
	var findings []Finding
	for _, finding := range found {
		findings = append(findings, Finding{finding.Check, string(finding.Level), finding.Message, finding.Fix})
	}
	return findings
}
