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
	var selector string
	command := &cobra.Command{Use: "node NODE...", Aliases: []string{"nodes"}, Short: short}
	command.Args = func(command *cobra.Command, nodes []string) error {
		if !command.Flags().Changed("selector") {
			return atLeastOne("at least one node")(command, nodes)
		} else if len(nodes) > 0 {
			return usagef("name the nodes or pass --selector, but not both")
		}
		return nil
	}
	name := a.setNodesFunc(command, func(ctx context.Context, c *cluster.Cluster, nodes []string) (err error) {
		if len(nodes) == 0 {
			if nodes, err = c.SelectNodes(ctx, selector); err != nil {
				return err
			}
		}
		return work(ctx, c, nodes)
	})
	command.ValidArgsFunction = a.completeNodes(name)
	command.Flags().StringVarP(&selector, "selector", "l", "", "take the nodes whose labels match a `SELECTOR` such as zone=a")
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

func (a *app) start() *cobra.Command {
	var (
		wait       waitFlag
		kubeconfig string
	)
	start := func(ctx context.Context, c *cluster.Cluster, nodes []string) error {
		return c.Start(ctx, cluster.StartOptions{Nodes: nodes, Wait: wait.limit, NoWait: wait.none, Kubeconfig: kubeconfig})
	}
	verb := group("start", "Start a stopped or paused cluster or nodes",
		a.clusterCommand("Start a cluster, and wait until it is usable", start),
		a.nodeCommand("Start nodes, and wait until they are Ready", start))
	for _, command := range verb.Commands() {
		wait.add(command, "how long that may take; 0 returns when the nodes have booted")
		addKubeconfig(command, &kubeconfig)
	}
	return verb
}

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

func (a *app) pause() *cobra.Command {
	return group("pause", "Pause a cluster", a.clusterCommand("Freeze a cluster, so that it keeps its memory and uses no CPU",
		func(ctx context.Context, c *cluster.Cluster, _ []string) error { return c.Pause(ctx) }))
}

func (a *app) resume() *cobra.Command {
	return group("resume", "Resume a paused cluster", a.clusterCommand("Let a paused cluster go on; `start cluster` also waits until it is usable",
		func(ctx context.Context, c *cluster.Cluster, _ []string) error { return c.Resume(ctx) }))
}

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
