//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"github.com/kjoin/kjoin/test/internal/harness"
)

// TestPullCache counts what a registry sends. test/slow has logins, proxies, faults and snapshots.
func TestPullCache(t *testing.T) {
	inLane(t)
	cli := harness.NewCLI(t)
	network, _ := harness.NewNetwork(t)
	origin := cli.StartRegistry(t, false)
	harness.Docker(t, "network", "connect", network, origin.Container)
	origin.PushNew(t, "app:v1", harness.LayerSize)
	image := origin.Host + "/app:v1"

	settings := fmt.Sprintf("pullCache: {listedOnly: true}\nregistries: [{host: %q, plainHTTP: true}]", origin.Host)
	c := cli.Create(t, "cache", "--config", clusterFile(t, cli, settings), "--network", network, "--wait", "0")
	c.AwaitPullCaches(t, 1)
	c.FillCache(t, image, origin, "app")
	downloads := origin.Downloads(t, "app")

	harness.Stage(t, "stop and start", func(t *testing.T) {
		states := func() string {
			return harness.Docker(t, "inspect", "--format", "{{.State.Status}}", c.Node("pull-cache"), c.Node("pull-queue"))
		}
		c.Kjoin(t, "stop", "cluster")
		harness.Equal(t, "the cache and its queue", states(), "exited\nexited")
		c.Kjoin(t, "start", "cluster", "--wait", "0")
		harness.Equal(t, "the cache and its queue", states(), "running\nrunning")
		c.AwaitPullCaches(t, 1)
		c.Pull(t, "control-plane", image)
		harness.Equal(t, "downloads", origin.Downloads(t, "app"), downloads)
	})
	harness.Stage(t, "the cache outlives its cluster", func(t *testing.T) {
		c.Kjoin(t, "delete", "cluster")
		harness.AssertGone(t, c.Name(), cli.Kubeconfig)
		harness.Equal(t, "the caches", len(harness.PullCaches(origin.Container)), 1)
		harness.Equal(t, "it holds the layer", cli.ListedCache(t, origin.Host, "").Size > harness.LayerSize, true)
		cli.Run(t, "delete", "pull-cache", origin.Host)
		harness.Equal(t, "the caches that are left", len(harness.PullCaches(origin.Container)), 0)
	})
}
