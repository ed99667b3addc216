package etcd

import (
	"context"
	"fmt"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
)

// standAlone runs the member's own program and flags once more, outside its pod,
// with --force-new-cluster. Its arguments are a health check. Changing the
// manifest instead takes over a minute, since the kubelet waits for an API that
// hangs. It is one script so that it ends properly even if kjoin does not.
const standAlone = `
set -e
await() { until "$@" 2>/dev/null | grep -q '"health":"true"'; do ((SECONDS < 50)); sleep 0.2; done; }
# A user's pod may run an etcd too, but not on the node's own network.
pid=$(pgrep -o -x --ns 1 --nslist net etcd)
mapfile -d '' command </proc/$pid/cmdline
exec 9</proc/$pid/exe

# The kubelet would start the pod's etcd again too soon.
trap 'pkill -CONT -x kubelet' EXIT
pkill -STOP -x kubelet
kill -KILL $pid
while [[ -e /proc/$pid/exe ]]; do sleep 0.05; done

/proc/self/fd/9 "${command[@]:1}" --force-new-cluster &>/var/log/etcd-alone.log &
alone=$!
trap 'kill -KILL $alone || true; pkill -CONT -x kubelet' EXIT
await "$@"
kill -KILL $alone
wait $alone 2>/dev/null || true
trap - EXIT
pkill -CONT -x kubelet
await "$@"
`

// StandAlone makes this member the only one, with the data that it has. It is
// the way out when the others, and so the quorum, are gone for good.
func (c Client) StandAlone(ctx context.Context) error {
	args := append([]string{"bash", "-c", standAlone, "stand-alone"}, c.curl("/health")...)
	if err := c.Engine.Exec(ctx, c.Container, engine.Command{Args: args}); err != nil {
		return fmt.Errorf("restart etcd as a single member: %w", err)
	}
	return nil
}
