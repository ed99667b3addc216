package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kjoin/kjoin/pkg/cluster"
)

func (a *app) delete() *cobra.Command {
	return group("delete", "Delete clusters, nodes, ports, snapshots or pull caches",
		a.deleteCluster(), a.deleteClusters(), a.deleteNode(), a.deletePort(), a.deleteSnapshot(), a.deletePullCache())
}

type deleteOptions struct {
	cluster.DeleteOptions
	all bool
}

func (a *app) deleteCluster() *cobra.Command {
	var o deleteOptions
	var name nameFlag
	command := &cobra.Command{
		Use:   "cluster",
		Short: "Delete a cluster",
		Long: `Delete a cluster in any state, with its volumes, network and kubeconfig entry.
One that does not exist is no error.`,
		Args: noArgs,
		RunE: runE(func(ctx context.Context, _ []string) error { return a.runDelete(ctx, o, []string{name.cluster()}) }),
	}
	a.addName(command, &name)
	addKubeconfig(command, &o.Kubeconfig)
	return command
}

func (a *app) deleteClusters() *cobra.Command {
	var o deleteOptions
	command := &cobra.Command{
		Use:               "clusters [NAME...]",
		Short:             "Delete several clusters, or all",
		Args:              namesOrAll("the clusters", &o.all),
		ValidArgsFunction: a.completeClusters(),
		RunE:              runE(func(ctx context.Context, names []string) error { return a.runDelete(ctx, o, names) }),
	}
	command.Flags().BoolVarP(&o.all, "all", "A", false, "delete every cluster")
	addKubeconfig(command, &o.Kubeconfig)
	return command
}

func (a *app) runDelete(ctx context.Context, o deleteOptions, names []string) error {
	return a.withProvider(ctx, func(provider *cluster.Provider) error {
		if o.all {
			infos, err := a.list(ctx, provider)
			if err != nil {
				return err
			}
			if names = clusterNames(infos); len(names) == 0 {
				a.notef("There are no clusters.")
			}
		}
		// A failure to delete one cluster does not stop the deletion of the others.
		var failures []error
		for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
			existed, err := provider.Delete(ctx, name, o.DeleteOptions)
			if failures = append(failures, err); ctx.Err() != nil {
				break
			}
			if err == nil && !existed {
				a.noteMissing(ctx, provider, name)
			}
		}
		return errors.Join(append(failures, context.Cause(ctx))...)
	})
}

func (a *app) noteMissing(ctx context.Context, provider *cluster.Provider, name string) {
	others := ""
	if infos, _ := a.list(ctx, provider); len(infos) > 0 {
		others = " The clusters are: " + strings.Join(clusterNames(infos), ", ")
	}
	a.notef("There is no cluster %q to delete.%s", name, others)
}

func (a *app) deleteNode() *cobra.Command {
	var force bool
	var wait waitFlag
	command := a.nodeCommand("Drain nodes and remove them", func(ctx context.Context, c *cluster.Cluster, nodes []string) error {
		return c.DeleteNodes(ctx, nodes, cluster.DeleteNodeOptions{Force: force, Wait: wait.limit})
	})
	command.Long = `Drain nodes, then remove their etcd members, Node objects and containers.
The last control plane, and one that etcd's quorum needs, are refused.`
	command.Flags().BoolVar(&force, "force", false,
		"accept the loss of local and emptyDir volumes, and of pods that no controller owns or that a disruption budget protects")
	wait.add(command, "how long that may take; 0 is the default")
	return command
}
