package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/kjoin/kjoin/pkg/cluster"
)

func (a *app) export() *cobra.Command {
	return group("export", "Write a cluster's kubeconfig entry, its logs or a snapshot", a.exportKubeconfig(), a.exportLogs(), a.exportSnapshot())
}

func (a *app) exportKubeconfig() *cobra.Command {
	var o kubeconfigOptions
	command := &cobra.Command{
		Use:   "kubeconfig",
		Short: "Merge a cluster into the kubeconfig, and make it the current context",
		Args:  noArgs,
		RunE:  runE(func(ctx context.Context, _ []string) error { return a.runExportKubeconfig(ctx, &o) }),
	}
	a.addKubeconfigOptions(command, &o)
	addKubeconfig(command, &o.Path)
	return command
}

func (a *app) runExportKubeconfig(ctx context.Context, o *kubeconfigOptions) error {
	return a.withCluster(ctx, o.name.cluster(), func(c *cluster.Cluster) error {
		current, err := c.ExportKubeconfig(ctx, o.KubeconfigOptions)
		if err == nil {
			a.notef("The current context is %q.", current)
		}
		return err
	})
}

func (a *app) exportLogs() *cobra.Command {
	var name nameFlag
	command := &cobra.Command{
		Use:   "logs [DIR]",
		Short: "Save a cluster's logs in a folder",
		Long: `Save each node's journal, pod logs and kubeadm output, with events and object
listings if the API answers, and print the folder's name. Without DIR it is a new
temporary one. A stopped or half-built cluster works too. Keys and tokens are left out.`,
		Args:              atMost(1),
		ValidArgsFunction: completeFolders,
		RunE: runE(func(ctx context.Context, args []string) error {
			return a.runExportLogs(ctx, name.cluster(), append(args, "")[0])
		}),
	}
	a.addName(command, &name)
	return command
}

func (a *app) runExportLogs(ctx context.Context, name, dir string) error {
	return a.printLines(ctx, name, func(c *cluster.Cluster) (_ []string, err error) {
		if dir == "" {
			if dir, err = os.MkdirTemp("", "kjoin-"+name+"-logs-"); err != nil {
				return nil, err
			}
		}
		return []string{dir}, c.ExportLogs(ctx, dir)
	})
}
