package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/kjoin/kjoin/pkg/cluster"
)

func (a *app) disconnect() *cobra.Command {
	return group("disconnect", "Cut nodes off the network", a.nodeCommand("Cut nodes off the network while they keep running",
		func(ctx context.Context, c *cluster.Cluster, nodes []string) error {
			return c.Disconnect(ctx, nodes...)
		}))
}

func (a *app) reconnect() *cobra.Command {
	return group("reconnect", "Put nodes back on the network", a.nodeCommand("Give disconnected nodes their addresses and routes back",
		func(ctx context.Context, c *cluster.Cluster, nodes []string) error { return c.Reconnect(ctx, nodes...) }))
}
