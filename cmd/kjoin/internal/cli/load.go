package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/kjoin/kjoin/pkg/cluster"
)

type loadOptions struct {
	cluster.LoadOptions
	name nameFlag
}

func (a *app) load() *cobra.Command {
	return group("load", "Load images into a cluster's nodes",
		a.loadCommand(a.runLoadImages, &cobra.Command{
			Use:     "docker-image IMAGE...",
			Short:   "Load images from the Docker engine",
			Long:    "Load images from the Docker engine, and print their full names. A node is sent only the blobs that it lacks.",
			Example: a.examples("load docker-image app:dev sidecar:dev"),
			Args:    atLeastOne("at least one image"),
		}),
		a.loadCommand(a.runLoadArchives, &cobra.Command{
			Use:               "image-archive FILE...",
			Short:             "Load images from archives",
			Long:              "Load the images in Docker or OCI archives, gzipped or not, and print their full names. - is standard input.",
			Args:              atLeastOne("an archive, or - for standard input"),
			ValidArgsFunction: completeFiles,
		}))
}

// loadCommand adds the flags that both load commands share.
func (a *app) loadCommand(run func(context.Context, *loadOptions, []string) error, command *cobra.Command) *cobra.Command {
	var o loadOptions
	a.addName(command, &o.name)
	command.Flags().Var((*listFlag)(&o.Nodes), "nodes", "only these `NODES`, with commas between (default all, and those added later)")
	completeFlag(command, "nodes", a.completeNodes(&o.name))
	command.RunE = runE(func(ctx context.Context, args []string) error { return run(ctx, &o, args) })
	return command
}

func (a *app) runLoadImages(ctx context.Context, o *loadOptions, images []string) error {
	return a.runLoad(ctx, o, func(c *cluster.Cluster) ([]string, error) { return c.LoadImages(ctx, images, o.LoadOptions) })
}

func (a *app) runLoadArchives(ctx context.Context, o *loadOptions, paths []string) error {
	var archives []io.Reader
	for _, path := range paths {
		archive, err := a.open(ctx, path)
		if err != nil {
			return err
		}
		defer archive.Close()
		archives = append(archives, archive)
	}
	return a.runLoad(ctx, o, func(c *cluster.Cluster) (loaded []string, err error) {
		for _, archive := range archives {
			images, err := c.LoadArchive(ctx, archive, o.LoadOptions)
			if err != nil {
				return loaded, err
			}
			loaded = append(loaded, images...)
		}
		return loaded, nil
	})
}

func (a *app) runLoad(ctx context.Context, o *loadOptions, load func(*cluster.Cluster) ([]string, error)) error {
	name, err := o.name.clusterOf(o.Nodes)
	if err != nil {
		return err
	}
	return a.printLines(ctx, name, load)
}
