package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kjoin/kjoin/pkg/cluster"
)

func (a *app) upgrade() *cobra.Command {
	var options cluster.UpgradeOptions
	var name nameFlag
	command := &cobra.Command{
		Use:   "cluster",
		Short: "Upgrade a running cluster with kubeadm",
		Long: `Run kubeadm upgrade on the control planes, one at a time, and then drain and upgrade
each worker. If that fails or is interrupted, the cluster returns to a snapshot taken first.
The state that it leaves is kept as a snapshot too.`,
		Example: a.examples("upgrade cluster --kubernetes-version 1.35", "upgrade cluster --kubernetes-version 1.35 --nodes control-plane"),
		Args:    noArgs,
		RunE: runE(func(ctx context.Context, _ []string) error {
			if (options.KubernetesVersion == "") == (options.Image == "") {
				return usagef("give either --kubernetes-version or --image")
			}
			if options.Wait <= 0 {
				return usagef("--wait must be more than 0: an upgrade waits for each node before the next")
			}
			return a.withCluster(ctx, name.cluster(), func(c *cluster.Cluster) error {
				upgraded, err := c.Upgrade(ctx, options)
				if err == nil && len(upgraded) == 0 {
					a.notef("There is nothing to upgrade: those nodes have that version.")
				} else if err == nil {
					a.notef("Upgraded %s.", strings.Join(upgraded, ", "))
				}
				return err
			})
		}),
	}
	flags := command.Flags()
	flags.SortFlags = false
	a.addName(command, &name)
	flags.StringVar(&options.KubernetesVersion, "kubernetes-version", "", "the `VERSION` to upgrade to, such as 1.36 or v1.36.4")
	completeFlag(command, "kubernetes-version", completeVersions)
	flags.StringVar(&options.Image, "image", "", "the node `IMAGE` whose version to upgrade to")
	flags.Var((*listFlag)(&options.Nodes), "nodes", "only these `NODES`, with commas between (default all)")
	completeFlag(command, "nodes", a.completeNodes(&name))
	flags.DurationVar(&options.Wait, "wait", 5*time.Minute, "how long each node may take, as a `DURATION`")
	return group("upgrade", "Upgrade a cluster to a newer Kubernetes", command)
}
