// Package cli is kjoin's command line: flags in, text or JSON out. All work on
// clusters is done by package cluster.
package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/kjoin/kjoin/cmd/kjoin/internal/progress"
	"github.com/kjoin/kjoin/pkg/cluster"
)

// Program holds the process's version, standard streams and environment.
type Program struct {
	// Version is the release version. If it is empty, Go's build info is used.
	Version        string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Getenv         func(string) string
}

// Run runs a command line, which starts with the program's name, and returns its exit code.
func (p Program) Run(ctx context.Context, args []string) int {
	a := &app{Program: p, identity: identityOf(args[0])}
	root := a.root()
	root.SetArgs(expandBareVerbosity(args[1:]))
	command, err := root.ExecuteContextC(ctx)
	return a.exit(ctx, command, err)
}

// app holds the state that all commands share.
type app struct {
	Program
	identity
	quiet     bool
	verbosity uint
	// asKind makes a new cluster as the program would if it were named kind.
	asKind bool
	// display is set by showProgress, and stays set after it is closed.
	display *progress.Display
}

func (a *app) root() *cobra.Command {
	root := group(a.program, "Run Kubernetes clusters whose nodes are Docker containers",
		a.create(), a.apply(), a.status(), a.delete(), a.add(), a.stop(), a.start(), a.pause(), a.resume(),
		a.reset(), a.restore(), a.upgrade(), a.disconnect(), a.reconnect(),
		a.get(), a.export(), a.load(), a.exec(), a.doctor(), a.prune(), a.build(), a.version())
	root.Version = a.shortVersion()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetIn(a.Stdin)
	root.SetOut(a.Stdout)
	root.SetErr(a.Stderr)
	root.SetFlagErrorFunc(flagError)
	root.SetHelpFunc(func(command *cobra.Command, _ []string) { _ = a.print(help(command, a.helpWidth())) })
	root.PersistentFlags().BoolVarP(&a.quiet, "quiet", "q", false, "print only results, warnings and errors")
	root.PersistentFlags().UintVarP(&a.verbosity, "verbosity", "v", 0, "print each step, and debug messages, at any `LEVEL` above 0; -v alone is 1")
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	addBuiltins(root)
	return root
}

// showProgress opens the display, and returns options that report to it.
func (a *app) showProgress() cluster.Options {
	a.display = progress.New(progress.Options{Out: a.Stderr, Quiet: a.quiet, Verbose: a.verbosity > 0})
	return cluster.Options{KindCompatible: a.kind || a.asKind, Podman: a.wantsPodman(), OnEvent: func(e cluster.Event) {
		e.Message = withRemedy(e.Message, e.Remedy)
		a.display.Handle(e)
	}}
}

// withProvider runs work with a connection to the engine and the progress display
// open. The display redraws the terminal, so print results after it returns.
func (a *app) withProvider(ctx context.Context, work func(*cluster.Provider) error) error {
	provider, err := cluster.Connect(ctx, a.showProgress())
	defer a.display.Close()
	if err != nil {
		return err
	}
	defer provider.Close()
	return work(provider)
}

// withCluster is withProvider for a cluster that must exist.
func (a *app) withCluster(ctx context.Context, name string, work func(*cluster.Cluster) error) error {
	return a.withProvider(ctx, func(provider *cluster.Provider) error {
		found, err := provider.Get(ctx, name)
		if err != nil {
			return err
		}
		return work(found)
	})
}

// ask returns a provider's answer once the display has closed, so that it can be printed.
func ask[T any](
	ctx context.Context, a *app, question func(*cluster.Provider, context.Context) (T, error),
) (answer T, err error) {
	err = a.withProvider(ctx, func(provider *cluster.Provider) (err error) {
		answer, err = question(provider, ctx)
		return err
	})
	return answer, err
}

// printLines is withCluster for work whose result is some lines to print.
func (a *app) printLines(ctx context.Context, name string, work func(*cluster.Cluster) ([]string, error)) error {
	var result []string
	err := a.withCluster(ctx, name, func(c *cluster.Cluster) (err error) {
		result, err = work(c)
		return err
	})
	if err != nil {
		return err
	}
	return a.print(lines(result))
}

// notef prints a notice on stderr. It may be called any time after showProgress.
func (a *app) notef(format string, args ...any) {
	a.display.Handle(cluster.Event{Type: cluster.Notice, Message: fmt.Sprintf(format, args...)})
}

// warn prints a warning while no progress display is open.
func (a *app) warn(message string) { fmt.Fprintln(a.Stderr, "warning:", message) }
