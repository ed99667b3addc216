package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/kjoin/kjoin/pkg/cluster"
)

// nodesFunc acts on the given nodes, or on the whole cluster if there are none.
type nodesFunc func(ctx context.Context, c *cluster.Cluster, nodes []string) error

// nodeCommand returns the `node NODE...` subcommand of a verb such as stop.
func (a *app) nodeCommand(short string, work nodesFunc) *cobra.Command {
	command := &cobra.Command{
		Use: "node NODE...", Aliases: []string{"nodes"}, Short: short,
		Args: atLeastOne("at least one node"),
	}
	command.ValidArgsFunction = a.completeNodes(a.setNodesFunc(command, work))
	return command
}

// clusterCommand returns the `cluster` subcommand of a verb such as stop.
func (a *app) clusterCommand(short string, work nodesFunc) *cobra.Command {
	command := &cobra.Command{Use: "cluster", Short: short, Args: noArgs}
	a.setNodesFunc(command, work)
	return command
}

// setNodesFunc makes command call work with its arguments. It adds and returns the --name flag.
func (a *app) setNodesFunc(command *cobra.Command, work nodesFunc) *nameFlag {
	name := new(nameFlag)
	a.addName(command, name)
	command.RunE = runE(func(ctx context.Context, nodes []string) error {
		clusterName, err := name.clusterOf(nodes)
		if err != nil {
			return err
		}
		return a.withCluster(ctx, clusterName, func(c *cluster.Cluster) error { return work(ctx, c, nodes) })
	})
	return name
}
