// Command bench measures kjoin and stock kind in turn on one Docker engine, and
// their first creates on new engines. It prints a table, then the same as JSON
// with every sample.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"

	"github.com/kjoin/kjoin/internal/signals"
	"github.com/kjoin/kjoin/pkg/config"
)

const kindVersion = "v0.33.0"

type options struct {
	kjoin, kind                          string
	kjoinImage, kindImage                string
	extraEngine, k0sBinary               string
	pairs, creates, firstRuns, largeRuns int
	resets, tailRuns                     int
	groups                               []string
	kindAtScale                          bool
	settle, window, timeout              time.Duration
	json, svg                            string
}

func (o options) wants(groups ...string) bool {
	return slices.ContainsFunc(groups, func(group string) bool { return slices.Contains(o.groups, group) })
}

// wantsMainEngine reports whether any row runs on the engine that is already there.
func (o options) wantsMainEngine() bool {
	return slices.ContainsFunc(o.groups, func(group string) bool { return group != "first" })
}

func parse(args []string) (options, error) {
	var o options
	known := groupNames()
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	flags.StringVar(&o.kjoin, "kjoin", "bin/kjoin", "kjoin's binary")
	flags.StringVar(&o.kind, "kind", "", "kind's binary (default: "+kindVersion+", installed into the user's cache)")
	flags.StringVar(&o.kindImage, "kind-image", "kindest/node:"+config.DefaultKubernetesVersion, "kind's node image, and both tools' in the row first")
	flags.StringVar(&o.kjoinImage, "image", "", "kjoin's node image in every row but first (default: the one that kjoin builds)")
	flags.StringVar(&o.extraEngine, "extra-engine", "hack/ci/extra-engine", "the script that starts new engines for the row first")
	flags.StringVar(&o.k0sBinary, "k0s-binary", "", "the k0s of the row k0s, which is left out without one")
	flags.IntVar(&o.pairs, "pairs", 5, "runs of each tool")
	flags.IntVar(&o.creates, "creates", 20, "creates for the row slowest, those of the pairs included")
	flags.IntVar(&o.firstRuns, "first-runs", 3, "runs of each tool on each image store for the row first")
	flags.IntVar(&o.largeRuns, "large-runs", 1, "runs for the rows ha, large-snapshot and scale")
	flags.IntVar(&o.resets, "resets", 200, "resets in a row for the row reset-series")
	flags.IntVar(&o.tailRuns, "tail-runs", 30, "runs of add node, start, restore and clone for the row tails")
	rows := flags.String("rows", strings.Join(known, ","), "the rows to measure")
	flags.BoolVar(&o.kindAtScale, "kind-at-scale", false, "also run kind with 10 and 30 workers")
	flags.DurationVar(&o.settle, "settle", 10*time.Second, "how long a usable cluster rests before it counts as idle")
	flags.DurationVar(&o.window, "window", 10*time.Second, "how long idle CPU is measured; the kubelet's work repeats every 10s")
	flags.DurationVar(&o.timeout, "timeout", 15*time.Minute, "limit on all the work with one cluster")
	flags.StringVar(&o.json, "json", "", "write the JSON to this file, not to standard output")
	flags.StringVar(&o.svg, "svg", "", "write a chart to this file")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if flags.NArg() > 0 {
		return o, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	o.groups = strings.Split(*rows, ",")
	for _, group := range o.groups {
		if !slices.Contains(known, group) {
			return o, fmt.Errorf("there is no row %q; choose from %s", group, strings.Join(known, ", "))
		}
	}
	if min(o.pairs, o.creates, o.firstRuns, o.largeRuns, o.resets, o.tailRuns) < 1 || o.window <= 0 {
		return o, errors.New(
			"--pairs, --creates, --first-runs, --large-runs, --resets, --tail-runs and --window must be positive")
	}
	return o, nil
}

func main() {
	o, err := parse(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	// Later signals are swallowed too, so that the clean-up ends.
	ctx, stop := signal.NotifyContext(context.Background(), signals.Interrupts()...)
	err = benchmark(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func benchmark(ctx context.Context, o options) error {
	b := &bench{options: o, samples: samples{}}
	defer b.cleanUp(context.WithoutCancel(ctx))
	if err := b.setUp(ctx); err != nil {
		return err
	}
	b.runAll(ctx)
	// An interrupted run still reports what it measured.
	if err := b.publish(newReport(b.setting, b.samples, b.failures, b.skipped)); err != nil {
		return err
	}
	if len(b.failures) > 0 {
		return fmt.Errorf("%d runs failed", len(b.failures))
	}
	return context.Cause(ctx)
}

func (o options) publish(r report) error {
	fmt.Print(r.table())
	data, err := r.encode()
	if err != nil {
		return err
	}
	if o.json == "" {
		_, err = fmt.Printf("\n%s", data)
	} else {
		err = os.WriteFile(o.json, data, 0o644)
	}
	if o.svg != "" {
		err = errors.Join(err, os.WriteFile(o.svg, []byte(r.chart()), 0o644))
	}
	return err
}
