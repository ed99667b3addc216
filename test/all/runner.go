package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/kjoin/kjoin/test/internal/interrupt"
)

type outcome string

const (
	passed      outcome = "passed"
	failed      outcome = "FAILED"
	skipped     outcome = "skipped"
	interrupted outcome = "interrupted"
	notRun      outcome = "not run"
)

// cleanUpLimit is how long a suite's processes get to end, after an interrupt or after the suite's script.
const cleanUpLimit = 2 * time.Minute

type result struct {
	suite   string
	outcome outcome
	took    time.Duration
	note    string
}

// runner keeps NAME.log for each suite in dir, and NAME.passed with the fingerprint of the run that passed.
type runner struct {
	dir           string
	fresh, dryRun bool
	output        io.Writer
}

// run runs a suite, unless it has passed on this source or the machine lacks something.
func (r runner) run(ctx context.Context, s suite) result {
	inputs, err := fingerprint(s)
	if err != nil {
		return result{suite: s.name, outcome: failed, note: err.Error()}
	}
	if recorded, _ := os.ReadFile(r.path(s, ".passed")); string(recorded) == inputs && !r.fresh {
		return result{suite: s.name, outcome: passed, note: "earlier, on the same source; -fresh runs it again"}
	}
	lack := firstLack(ctx, s)
	switch {
	case ctx.Err() != nil:
		return result{suite: s.name, outcome: notRun}
	case lack != "":
		fmt.Fprintf(r.output, "test-all: skipping %s, which %s\n", s.name, lack)
		return result{suite: s.name, outcome: skipped, note: lack}
	case r.dryRun:
		return result{suite: s.name, outcome: notRun, note: "would run " + s.script}
	}

	began := time.Now()
	err = r.execute(ctx, s, inputs)
	ended := result{suite: s.name, outcome: passed, took: time.Since(began)}
	if err == nil {
		ended.note = r.skippedTests(s)
		return ended
	}
	ended.outcome, ended.note = failed, fmt.Sprintf("%v; see %s", err, r.path(s, ".log"))
	if ctx.Err() != nil {
		ended.outcome, ended.note = interrupted, "see "+r.path(s, ".log")
	}
	return ended
}

func (r runner) path(s suite, extension string) string { return filepath.Join(r.dir, s.name+extension) }

// firstLack returns why this machine cannot run a suite, or "" if it can.
func firstLack(ctx context.Context, s suite) string {
	for _, n := range s.needs {
		if exec.CommandContext(ctx, "sh", "-c", n.check).Run() != nil {
			return n.lack
		}
	}
	return ""
}

// execute runs a suite's script, and records a pass under the fingerprint inputs.
func (r runner) execute(ctx context.Context, s suite, inputs string) error {
	if err := os.MkdirAll(r.dir, 0o755); err != nil {
		return err
	}
	if err := os.Remove(r.path(s, ".passed")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	log, err := os.Create(r.path(s, ".log"))
	if err != nil {
		return err
	}
	defer log.Close()

	fmt.Fprintf(r.output, "test-all: %s: %s\n", s.name, s.script)
	command := exec.CommandContext(ctx, "sh", "-c", s.script)
	output := io.MultiWriter(log, r.output)
	command.Stdout, command.Stderr, command.WaitDelay = output, output, cleanUpLimit
	interrupt.OnCancel(command)
	if err := command.Run(); err != nil {
		return err
	}
	return os.WriteFile(r.path(s, ".passed"), []byte(inputs), 0o644)
}

// skippedTests returns a note if Go has skipped tests within a suite that passed.
func (r runner) skippedTests(s suite) string {
	log, _ := os.ReadFile(r.path(s, ".log"))
	count := strings.Count(string(log), "--- SKIP: ")
	if count == 0 {
		return ""
	}
	return fmt.Sprintf("skipped %d of its tests; see %s", count, r.path(s, ".log"))
}

func printTable(output io.Writer, results []result) {
	table := tabwriter.NewWriter(output, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nSUITE\tRESULT\tTIME\tNOTE")
	for _, r := range results {
		took := "-"
		if r.took > 0 {
			took = r.took.Round(time.Second).String()
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", r.suite, r.outcome, took, r.note)
	}
	_ = table.Flush()
}
