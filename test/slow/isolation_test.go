//go:build e2e

package slow

import (
	"strings"
	"testing"

	"github.com/kjoin/kjoin/test/internal/harness"
)

// TestOnlyPodsReachDNS uses a cluster of the release 9103503, whose nodes expect an answer from every replica.
func TestOnlyPodsReachDNS(t *testing.T) {
	cli := harness.NewCLI(t)
	base := strings.TrimSpace(cli.Run(t, "build", "node-image").Stdout)
	c := cli.AsRelease(t, "9103503").Create(t, "dns", "--workers", "1", "--image", base)
	c.CLI = cli
	c.IsolateDNS(t)
	c.Kjoin(t, "add", "node")
	c.AssertDNS(t, "worker2")

	c.Kjoin(t, "stop", "cluster")
	c.Kjoin(t, "start", "cluster")
	c.AssertDNS(t, "worker2")

	cli.Run(t, "restore", "snapshot", c.Snapshot(t))
	c.AssertDNS(t, "worker")
}
