// Command all runs every suite that this machine can, and ends with a table. Run it through `make test-all`.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"

	"github.com/kjoin/kjoin/internal/signals"
)

const (
	exitFailed      = 1
	exitUsage       = 2
	exitInterrupted = 130
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), signals.Interrupts()...)
	// A second signal ends the program at once.
	context.AfterFunc(ctx, stop)
	os.Exit(run(ctx, allSuites, os.Args[1:], os.Stdout, os.Stderr))
}

// run returns the exit code.
func run(ctx context.Context, suites []suite, args []string, stdout, stderr io.Writer) int {
	r := runner{output: stdout}
	flags := flag.NewFlagSet("test-all", flag.ContinueOnError)
	flags.SetOutput(stderr)
	list := flags.String("suites", "", "run only these `names`, separated by commas")
	shard := flags.String("shard", "1/1", "run only this `share` of them, such as 2/4")
	strict := flags.Bool("strict", false, "fail if a suite is skipped")
	flags.BoolVar(&r.fresh, "fresh", false, "also run the suites that have passed on this source")
	flags.BoolVar(&r.dryRun, "dry-run", false, "only print the table, with what would run")
	flags.StringVar(&r.dir, "dir", "all-logs", "the `folder` for logs and results, which git must ignore")
	if err := flags.Parse(args); err != nil {
		return exitUsage
	}
	suites, namesErr := named(suites, *list)
	suites, shardErr := shardOf(suites, *shard)
	err := errors.Join(namesErr, shardErr)
	if flags.NArg() > 0 {
		err = fmt.Errorf("%q is no flag; name suites with -suites", flags.Arg(0))
	}
	if err != nil {
		fmt.Fprintln(stderr, "test-all:", err)
		return exitUsage
	}

	var results []result
	code := 0
	for _, s := range suites {
		ended := r.run(ctx, s)
		results = append(results, ended)
		if ended.outcome == failed || ended.outcome == skipped && *strict {
			code = exitFailed
		}
	}
	printTable(stdout, results)
	if ctx.Err() != nil {
		return exitInterrupted
	}
	return code
}
