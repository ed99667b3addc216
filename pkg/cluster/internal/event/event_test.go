package event

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"
)

func TestStepBracketsItsWork(t *testing.T) {
	var got []string
	sink := Sink(func(e Event) { got = append(got, fmt.Sprintf("%s %s %s %t", e.Type, e.Step, e.Node, e.Time.IsZero())) })
	if err := sink.Step("boot", "a", func() error { return nil }); err != nil {
		t.Error(err)
	}
	if err := sink.Step("join", "b", func() error { return io.EOF }); !errors.Is(err, io.EOF) || err.Error() != "join b: EOF" {
		t.Errorf("got %v", err)
	}
	if want := []string{"started boot a false", "done boot a false", "started join b false", "failed join b false"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	Sink(nil).Warnf("dropped")
}
