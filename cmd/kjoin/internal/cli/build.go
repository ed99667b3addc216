package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/kjoin/kjoin/pkg/cluster"
)

func (a *app) build() *cobra.Command {
	var o cluster.BuildOptions
	command := &cobra.Command{
		Use:   "node-image",
		Short: "Build a node image",
		Long: `Build a node image, reusing each part that is up to date, and print its name.
Creating a cluster does this by itself when the image is missing.`,
		Args: noArgs,
		RunE: runE(func(ctx context.Context, _ []string) error { return a.runBuild(ctx, o) }),
	}
	flags := command.Flags()
	flags.StringVar(&o.KubernetesVersion, "kubernetes-version", "", "the Kubernetes `VERSION`, such as 1.36 (default that of --from, or see get versions)")
	completeFlag(command, "kubernetes-version", completeVersions)
	flags.StringVar(&o.From, "from", "", "use the Kubernetes binaries in this `DIR`")
	completeFlag(command, "from", completeFolders)
	flags.StringVar(&o.Image, "image", "", "the `NAME` to give the image (default the one that create looks for)")
	return group("build", "Build a node image", command)
}

func (a *app) runBuild(ctx context.Context, o cluster.BuildOptions) error {
	if err := checkImageFlags(o.Image, o.KubernetesVersion); err != nil {
		return err
	}
	if info, err := os.Stat(o.From); o.From != "" && (err != nil || !info.IsDir()) {
		return usagef("--from: %s is not a folder", o.From)
	}
	var image string
	err := a.withProvider(ctx, func(provider *cluster.Provider) (err error) {
		image, err = provider.BuildNodeImage(ctx, o)
		return err
	})
	if err != nil {
		return err
	}
	return a.print(image + "\n")
}
