package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/kjoin/kjoin/pkg/cluster"
)

func (a *app) stop() *cobra.Command {
	var force bool
	stop := func(ctx context.Context, c *cluster.Cluster, nodes []string) error {
		return c.Stop(ctx, cluster.StopOptions{Nodes: nodes, Force: force})
	}
	verb := group("stop", "Stop a cluster or nodes",
		a.clusterCommand("Stop a cluster, keeping its data, addresses and ports", stop),
		a.nodeCommand("Stop nodes, keeping their data, addresses and ports", stop))
	for _, command := range verb.Commands() {
		command.Long = command.Short + ". Pods get their grace period first, up to 30 s."
		command.Flags().BoolVar(&force, "force", false, "cut the power: pods get no signal and no time to end")
	}
	return verb
}
