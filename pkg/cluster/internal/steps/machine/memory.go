package machine

import (
	"context"
	"regexp"
	"strconv"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/node"
)

// exitKilled is the exit code of a container whose first process got SIGKILL.
const exitKilled = 137

// localEvents counts the times that a node hit its own memory limit, and not those of its pods. Only cgroup v2 has it.
const localEvents = "/sys/fs/cgroup/memory.events.local"

var hitLimit = regexp.MustCompile(`(?m)^oom [1-9]`)

// ranOutOfMemory reports whether a node, and not just one of its pods, ran out of memory.
// The engine's OOMKilled does not tell on cgroup v2: Docker sets it when any pod in the node
// hits the pod's own limit, and Podman only once the node has exited.
// A node that is not new and still runs is left alone, since the kernel has then killed one of the user's pods.
func ranOutOfMemory(ctx context.Context, n node.Node, details engine.Details, isNew bool) bool {
	if !details.Running() {
		return details.OOMKilled && details.ExitCode == exitKilled
	}
	if !isNew || details.MemoryLimit == 0 {
		return false
	}
	// A node that is short of memory may not manage to run a command.
	ctx, cancel := deadline.Within(ctx, 3*time.Second)
	defer cancel()
	events, err := node.Output(ctx, n, "cat", localEvents)
	if err != nil {
		return details.OOMKilled
	}
	return hitLimit.Match(events)
}

// anonymousMemory is the line of memory.stat on cgroup v2, or on v1.
var anonymousMemory = regexp.MustCompile(`(?m)^(?:anon|total_rss) (\d+)$`)

// MemoryInUse returns the bytes that a node's processes hold, and that the kernel cannot reclaim. It is 0 if unknown.
func MemoryInUse(ctx context.Context, n node.Node) int64 {
	stat, _ := node.Output(ctx, n, "sh", "-c", "cat /sys/fs/cgroup/memory.stat /sys/fs/cgroup/memory/memory.stat || true")
	var bytes int64
	if found := anonymousMemory.FindSubmatch(stat); found != nil {
		bytes, _ = strconv.ParseInt(string(found[1]), 10, 64) // the pattern allows only digits
	}
	return bytes
}
