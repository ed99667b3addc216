package machine

import (
	"context"
	"errors"
	"io"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/node"
)

// eventsNode prints its memory.events.local. Without one, it is on cgroup v1.
type eventsNode struct {
	node.Node
	events string
}

func (n eventsNode) Run(_ context.Context, command node.Command) error {
	if n.events == "" {
		return errors.New("no such file")
	}
	_, err := io.WriteString(command.Stdout, n.events)
	return err
}

func TestOnlyANodesOwnLimitIsBlamedOnIt(t *testing.T) {
	const never, once = "max 9\noom 0\noom_kill 0\n", "max 9\noom 1\noom_kill 0\n"
	for _, test := range []struct {
		name, state, events string
		exitCode            int
		oomKilled, want     bool
	}{
		{name: "a pod hit its own limit", state: "running", events: never, oomKilled: true},
		{name: "the node hit its limit", state: "running", events: once, oomKilled: true, want: true},
		{name: "the same on Podman", state: "running", events: once, want: true},
		{name: "the same on cgroup v1", state: "running", oomKilled: true, want: true},
		{name: "nothing happened on cgroup v1", state: "running"},
		{name: "the node halted after a pod's kill", state: "exited", exitCode: 130, oomKilled: true},
		{name: "the kernel killed systemd", state: "exited", exitCode: exitKilled, oomKilled: true, want: true},
	} {
		details := engine.Details{MemoryLimit: 1 << 30, OOMKilled: test.oomKilled, ExitCode: test.exitCode}
		details.State = test.state
		if got := ranOutOfMemory(t.Context(), eventsNode{events: test.events}, details, true); got != test.want {
			t.Errorf("%s: got %t", test.name, got)
		}
	}
}
