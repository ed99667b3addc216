package cli

import (
	"context"
	"strings"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"

	"github.com/kjoin/kjoin/pkg/cluster"
)

func (a *app) getPullCaches() *cobra.Command {
	return withOutput(&cobra.Command{
		Use:     "pull-caches",
		Aliases: []string{"pull-cache"},
		Short:   "List the pull caches",
		Long:    "List the caches that --pull-cache has made, one for each registry and login, with their sizes and clusters.",
	}, a.runGetPullCaches, formatJSON)
}

func (a *app) runGetPullCaches(ctx context.Context, form format) error {
	caches, err := ask(ctx, a, (*cluster.Provider).PullCaches)
	switch {
	case err != nil:
		return err
	case form == formatJSON:
		return a.print(jsonArray(caches))
	case len(caches) == 0:
		a.notef("There are no pull caches.")
		return nil
	}
	rows := [][]string{{"REGISTRY", "LOGIN", "SIZE", "CLUSTERS", "VOLUME"}}
	for _, cache := range caches {
		size, clusters := units.HumanSize(float64(cache.Size)), strings.Join(cache.Clusters, ",")
		rows = append(rows, []string{cache.Registry, yesOrNo[cache.Login], size, clusters, cache.Volume})
	}
	return a.print(table(rows))
}

func (a *app) deletePullCache() *cobra.Command {
	var all bool
	command := &cobra.Command{
		Use:     "pull-cache [REGISTRY|VOLUME...]",
		Aliases: []string{"pull-caches"},
		Short:   "Delete the cached images of some registries, or of all",
		Long:    "Delete pull caches. A cluster that uses one keeps its nodes' images, and goes on with an empty cache.",
		Example: a.examples("delete pull-cache docker.io", "delete pull-cache --all"),
		Args:    namesOrAll("the registries", &all),
		RunE: runE(func(ctx context.Context, names []string) error {
			return a.withProvider(ctx, func(provider *cluster.Provider) error { return provider.DeletePullCaches(ctx, names...) })
		}),
	}
	command.Flags().BoolVarP(&all, "all", "A", false, "delete every pull cache")
	return command
}
