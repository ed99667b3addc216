//go:build e2e

package slow

import (
	"strconv"
	"testing"

	"github.com/kjoin/kjoin/test/internal/harness"
)

// TestStartsInARow checks that the kubelet's restart at boot cancels the start of no static pod: each then has one more attempt.
func TestStartsInARow(t *testing.T) {
	c := harness.NewCLI(t).Create(t, "starts")
	const attempts = `crictl ps --output json --name '^(etcd|kube-(apiserver|controller-manager|scheduler))$' |
		jq -r '[.containers[].metadata.attempt | tostring] | join(" ")'`
	for start := 1; start <= 8; start++ {
		c.Kjoin(t, "stop", "cluster")
		c.Kjoin(t, "start", "cluster")
		n := strconv.Itoa(start)
		harness.Equal(t, "the static pods' attempts", c.OnNode(t, "control-plane", attempts), n+" "+n+" "+n+" "+n)
	}
}
