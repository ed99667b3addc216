package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/kjoin/kjoin/pkg/cluster"
)

func (a *app) stop() *cobra.Command {
	stop := func(ctx context.Context, c *cluster.Cluster, nodes []string) error {
		return c.Stop(ctx, cluster.StopOptions{Nodes: nodes})
	}
	return group("stop", "Stop a cluster or nodes",
		a.clusterCommand("Stop a cluster, keeping its data, addresses and ports", stop),
		a.nodeCommand("Stop nodes, keeping their data, addresses and ports", stop))
}
