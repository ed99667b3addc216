package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kjoin/kjoin/pkg/cluster"
)

// exactly requires one argument for each of names, none of them empty.
func exactly(names ...string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		for i, name := range names {
			if i >= len(args) || args[i] == "" {
				return usagef("name %s", name)
			}
		}
		return atMost(len(names))(command, args)
	}
}

func (a *app) createSnapshot() *cobra.Command {
	var name nameFlag
	command := &cobra.Command{
		Use:   "snapshot SNAPSHOT",
		Short: "Save a cluster's state under a name",
		Long: `Save a cluster's objects, volumes, images, registry, ports and nodes. A cluster that
runs is paused for a moment. The snapshot lives in Docker, and outlives the cluster.`,
		Example: a.examples("create snapshot prepared", "create snapshot before-upgrade --name staging"),
		Args:    exactly("the snapshot"),
		RunE: runE(func(ctx context.Context, args []string) error {
			return a.withCluster(ctx, name.cluster(), func(c *cluster.Cluster) error {
				info, err := c.CreateSnapshot(ctx, args[0])
				if err == nil {
					a.notef("Saved the snapshot %q, %s. To return to it:\n  %s restore snapshot %s", info.Name, humanSize(info.Size), a.program, info.Name)
				}
				return err
			})
		}),
	}
	a.addName(command, &name)
	return command
}

func (a *app) getSnapshots() *cobra.Command {
	return withOutput(&cobra.Command{
		Use:     "snapshots",
		Aliases: []string{"snapshot"},
		Short:   "List the snapshots, with each one's size, age and version",
	}, a.runGetSnapshots, formatJSON)
}

func (a *app) runGetSnapshots(ctx context.Context, form format) error {
	infos, err := ask(ctx, a, (*cluster.Provider).Snapshots)
	switch {
	case err != nil:
		return err
	case form == formatJSON:
		return a.print(jsonArray(infos))
	case len(infos) == 0:
		a.notef("There are no snapshots.")
		return nil
	}
	rows := [][]string{{"NAME", "CLUSTER", "NODES", "VERSION", "SIZE", "AGE"}}
	for _, info := range infos {
		size, age := humanSize(info.Size), duration.HumanDuration(time.Since(info.Created))
		rows = append(rows, []string{info.Name, info.Cluster, strconv.Itoa(info.Nodes), info.Version, size, age})
	}
	return a.print(table(rows))
}

func (a *app) deleteSnapshot() *cobra.Command {
	return &cobra.Command{
		Use:               "snapshot SNAPSHOT...",
		Aliases:           []string{"snapshots"},
		Short:             "Delete snapshots",
		Long:              "Delete snapshots. Clusters that were made from them do not need them. One that does not exist is no error.",
		Args:              atLeastOne("at least one snapshot"),
		ValidArgsFunction: completeSnapshots,
		RunE: runE(func(ctx context.Context, names []string) error {
			return a.withProvider(ctx, func(provider *cluster.Provider) (failures error) {
				for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
					existed, err := provider.DeleteSnapshot(ctx, name)
					switch {
					case err != nil:
						failures = errors.Join(failures, err)
					case existed:
						a.notef("Deleted the snapshot %q.", name)
					default:
						a.notef("There is no snapshot %q to delete.", name)
					}
				}
				return failures
			})
		}),
	}
}

func (a *app) exportSnapshot() *cobra.Command {
	return &cobra.Command{
		Use:   "snapshot SNAPSHOT FILE",
		Short: "Write a snapshot to a file, for another machine",
		Long: `Write a snapshot to one compressed file, from which ` + "`create cluster --from-snapshot FILE`" + `
makes the cluster on another engine. The file holds the cluster's keys.`,
		Example: a.examples("export snapshot prepared prepared.tar.zst"),
		Args:    exactly("the snapshot", "the file to write"),
		ValidArgsFunction: func(command *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return completeSnapshots(command, args, typed)
			}
			return completeFiles(command, args, typed)
		},
		RunE: runE(func(ctx context.Context, args []string) error {
			if args[1] == "-" {
				return usagef("a snapshot cannot be written to standard output; name a file")
			}
			return a.withProvider(ctx, func(provider *cluster.Provider) error { return provider.ExportSnapshot(ctx, args[0], args[1]) })
		}),
	}
}

func (a *app) restore() *cobra.Command {
	var options cluster.RestoreOptions
	var name nameFlag
	var wait waitFlag
	command := &cobra.Command{
		Use:   "snapshot SNAPSHOT",
		Short: "Return a cluster to a snapshot",
		Long: `Return a cluster to a snapshot, with the nodes that it had then, and wait until it is
usable. What has changed since is lost. A cluster that is gone is created again.
SNAPSHOT is a snapshot's name, or else the path of an exported one.`,
		Example:           a.examples("restore snapshot prepared", "restore snapshot prepared --name a-clone-of-it"),
		Args:              exactly("the snapshot"),
		ValidArgsFunction: completeSnapshots,
		RunE: runE(func(ctx context.Context, args []string) error {
			options.Cluster, options.Wait, options.NoWait = cmp.Or(name.given, name.fromEnv), wait.limit, wait.none
			return a.withProvider(ctx, func(provider *cluster.Provider) error {
				restored, err := provider.RestoreSnapshot(ctx, args[0], options)
				if err == nil {
					a.notef("The cluster %q is back at the snapshot %s.", restored.Name(), args[0])
				}
				return err
			})
		}),
	}
	a.addName(command, &name)
	command.Flag("name").Usage = "the cluster's name (default $" + a.nameEnv + ", or the one that the snapshot was taken of)"
	addKubeconfig(command, &options.Kubeconfig)
	wait.add(command, "how long the cluster may take to start; 0 returns when the nodes have booted")
	return group("restore", "Return a cluster to a snapshot", command)
}
