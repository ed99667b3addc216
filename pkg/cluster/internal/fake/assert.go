package fake

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"

	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Must ends the test if err is not nil.
func (w *World) Must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// Want fails the test unless the things of one kind have exactly some names.
func (w *World) Want(kind string, names ...string) {
	w.t.Helper()
	if got := w.Names(kind); !slices.Equal(got, names) {
		w.t.Errorf("%ss: got %q, want %q", kind, got, names)
	}
}

// WantOrder ends the test unless the first calls that hold each of some texts came one after another.
func (w *World) WantOrder(texts ...string) {
	w.t.Helper()
	var previous Call
	for _, text := range texts {
		calls := w.Calls(text)
		if len(calls) == 0 || calls[0].Start.Before(previous.End) {
			w.t.Fatalf("%q did not come after %q", text, previous)
		}
		previous = calls[0]
	}
}

// WantSnapshot fails the test unless all is as it was.
func (w *World) WantSnapshot(before []string) {
	w.t.Helper()
	if diff := cmp.Diff(before, w.Snapshot()); diff != "" {
		w.t.Errorf("the engine has changed (-before +after):\n%s", diff)
	}
}

// WantError fails the test unless err is of a kind, if that is not nil, and it
// or its fix or its remedy holds each of some words.
func (w *World) WantError(err, kind error, words ...string) {
	w.t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) {
		w.t.Fatalf("got the error %v, want one of the kind %v with %q", err, kind, words)
	}
	for _, word := range words {
		details := failure.Describe(err)
		if text := fmt.Sprintln(err, details.Fix, details.Remedy); !strings.Contains(text, word) {
			w.t.Errorf("the error %q lacks %q", text, word)
		}
	}
}
