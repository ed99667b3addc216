package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/kjoin/kjoin/pkg/cluster"
)

// change is work on some nodes of a cluster or, with none named, on all of it.
type change func(ctx context.Context, c *cluster.Cluster, nodes []string) error

// nodeCommand returns the `node NODE...` of a verb.
func (a *app) nodeCommand(short string, work change) *cobra.Command {
	command := &cobra.Command{
		Use: "node NODE...", Aliases: []string{"nodes"}, Short: short,
		Args: atLeastOne("at least one node"),
	}
	command.ValidArgsFunction = a.completeNodes(a.runsChange(command, work))
	return command
}

// clusterCommand returns the `cluster` of a verb.
func (a *app) clusterCommand(short string, work change) *cobra.Command {
	command := &cobra.Command{Use: "cluster", Short: short, Args: noArgs}
	a.runsChange(command, work)
	return command
}

// runsChange makes a command run work on its arguments, and returns its --name.
func (a *app) runsChange(command *cobra.Command, work change) *nameFlag {
	name := new(nameFlag)
	a.addName(command, name)
	command.RunE = runs(func(ctx context.Context, nodes []string) error {
		owner, err := name.clusterOf(nodes)
		if err != nil {
			return err
		}
		return a.withCluster(ctx, owner, func(c *cluster.Cluster) error { return work(ctx, c, nodes) })
	})
	return name
}
