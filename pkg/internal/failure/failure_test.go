package failure

import (
	"errors"
	"fmt"
	"io"
	"testing"
)

func TestInnermostStepAndItsFixSurvive(t *testing.T) {
	inner := InStep("join", "a", WithFix(io.EOF, "try again"))
	if got := Describe(InStep("create", "", inner)); got.Error() != "join a: EOF" || got.Fix != "try again" {
		t.Errorf("got %+v", *got)
	}
	if got := Describe(fmt.Errorf("twice: %w", inner)); got.Error() != "twice: join a: EOF" || got.Fix != "try again" {
		t.Errorf("got %+v", *got)
	}
	if changed := WithFix(inner, "give up"); Describe(changed).Fix != "give up" || Describe(inner).Fix != "try again" {
		t.Error("adding to an error changed the original")
	}
}

func TestErrorfMatchesItsKindWithoutSayingIt(t *testing.T) {
	err := Errorf(ErrBusy, "read: %w", io.EOF)
	if err.Error() != "read: EOF" || !errors.Is(err, ErrBusy) || !errors.Is(err, io.EOF) || errors.Is(err, ErrExists) {
		t.Errorf("got %v", err)
	}
}
