package kjointest

import (
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kjoin/kjoin/pkg/cluster"
)

// logRecorder keeps the text of each progress line.
type logRecorder struct {
	testing.TB
	lines []string
}

func (r *logRecorder) Logf(_ string, args ...any) {
	r.lines = append(r.lines, fmt.Sprint(args[len(args)-1]))
}

// setVerbose sets the flag -v until the test ends.
func setVerbose(t *testing.T, verbose bool) {
	t.Helper()
	value := flag.Lookup("test.v").Value
	before := value.String()
	t.Cleanup(func() { _ = value.Set(before) })
	if err := value.Set(strconv.FormatBool(verbose)); err != nil {
		t.Fatal(err)
	}
}

func TestWarningsAreAlwaysLoggedAndProgressWhenVerbose(t *testing.T) {
	for verbose, want := range map[bool][]string{
		false: {"warning: low disk"},
		true:  {"Starting nodes", "a notice", "warning: low disk"},
	} {
		setVerbose(t, verbose)
		recorder, p := &logRecorder{TB: t}, newProgress()
		p.follow(recorder)
		p.follow(recorder)
		p.report(cluster.Event{Type: cluster.StepStarted, Stage: "Starting nodes", Step: "boot", Node: "a"})
		p.report(cluster.Event{Type: cluster.StepStarted, Stage: "Starting nodes", Step: "boot", Node: "b"})
		p.report(cluster.Event{Type: cluster.Debug, Message: "detail"})
		p.report(cluster.Event{Type: cluster.Notice, Message: "a notice"})
		p.report(cluster.Event{Type: cluster.Warning, Message: "low disk"})
		if diff := cmp.Diff(want, recorder.lines); diff != "" {
			t.Errorf("with -v=%t, the logged lines differ (-want +got):\n%s", verbose, diff)
		}
	}
}

func TestWarningsOfASharedClusterOutliveItsFirstTest(t *testing.T) {
	var fallback strings.Builder
	p := newProgress()
	p.fallback = &fallback
	var first, second logRecorder
	for name, recorder := range map[string]*logRecorder{"first": &first, "second": &second} {
		t.Run(name, func(t *testing.T) {
			recorder.TB = t
			p.follow(recorder)
			p.report(cluster.Event{Type: cluster.Warning, Message: name})
		})
	}
	p.report(cluster.Event{Type: cluster.Warning, Message: "after both"})
	got := slices.Concat(first.lines, second.lines, []string{fallback.String()})
	want := []string{"warning: first", "warning: second", "kjointest: warning: after both\n"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the lines differ (-want +got):\n%s", diff)
	}
}
