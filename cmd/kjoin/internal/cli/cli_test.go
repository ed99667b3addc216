package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/kjoin/kjoin/pkg/cluster"
)

func interrupted(t *testing.T) context.Context {
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(errors.New("interrupted"))
	return ctx
}

func TestExit(t *testing.T) {
	detailed := &cluster.Error{Step: "join", Node: "a-worker", Err: errors.New("the kubelet exited"), Fix: "raise the limit", Logs: "logs/"}
	for _, test := range []struct {
		ctx  context.Context
		err  error
		code int
		text string
	}{
		{t.Context(), detailed, 1, "error: join a-worker: the kubelet exited\n  fix: raise the limit\n  logs: logs/\n"},
		{t.Context(), fmt.Errorf("token: %w", cluster.ErrInvalid), 2, "error: token: invalid request\n"},
		{t.Context(), exitStatus(7), 7, ""},
		{interrupted(t), &cluster.Error{Step: "init", Err: context.Canceled}, 130, "error: init: interrupted\n"},
		// The signal came too late to stop the work.
		{interrupted(t), nil, 0, ""},
	} {
		var stderr strings.Builder
		a := app{Program: Program{Stderr: &stderr}}
		if code := a.exit(test.ctx, &cobra.Command{}, test.err); code != test.code || stderr.String() != test.text {
			t.Errorf("%v: got %d %q, want %d %q", test.err, code, stderr.String(), test.code, test.text)
		}
	}
}

func TestInterruptEndsSilentInput(t *testing.T) {
	stdin, writer := io.Pipe()
	defer writer.Close()
	program := Program{Stdin: stdin, Stdout: io.Discard, Stderr: io.Discard, Getenv: func(string) string { return "" }}
	if code := program.Run(interrupted(t), []string{"kjoin", "create", "cluster", "--dry-run", "--config", "-"}); code != ExitInterrupted {
		t.Errorf("exit code %d", code)
	}
}

func TestVerbosityLeavesCommandAlone(t *testing.T) {
	got := expandBareVerbosity(strings.Fields("-v exec -v 2 worker -- grep -v x"))
	if want := strings.Fields("-v=1 exec -v 2 worker -- grep -v x"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWaitFlag(t *testing.T) {
	for text, want := range map[string]waitFlag{"0": {none: true}, "0s": {none: true}, "90s": {limit: 90 * time.Second}} {
		var got waitFlag
		if err := got.Set(text); err != nil || got != want {
			t.Errorf("%s: got %+v, %v, want %+v", text, got, err, want)
		}
	}
}

func TestClusterOf(t *testing.T) {
	name := nameFlag{identity: identityOf("kjoin")}
	for nodes, want := range map[string]string{
		"":                              "kjoin",
		"control-plane worker2":         "kjoin",
		"worker kjoin-worker2":          "kjoin",
		"a.b-control-plane3 a.b-worker": "a.b",
		"my-worker-worker12":            "my-worker",
	} {
		if got, err := name.clusterOf(strings.Fields(nodes)); err != nil || got != want {
			t.Errorf("%q: got %q, %v, want %q", nodes, got, err, want)
		}
	}
}

func TestIdentityOf(t *testing.T) {
	for path, want := range map[string]bool{"kind": true, "/bin/kind": true, "KIND.EXE": true, "/kind/kjoin": false, "kinder": false} {
		if got := identityOf(path).kind; got != want {
			t.Errorf("%s: stands in for kind: %t, want %t", path, got, want)
		}
	}
}

func TestMatching(t *testing.T) {
	got := matching([]string{"a-worker", "a-worker2", "b-worker"}, []string{"a-worker"}, "a-")
	if want := []string{"a-worker2"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
