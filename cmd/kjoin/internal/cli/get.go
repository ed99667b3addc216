package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kjoin/kjoin/pkg/cluster"
)

func (a *app) get() *cobra.Command {
	return group("get", "List clusters, nodes, ports and more, or print a config or a kubeconfig",
		a.getClusters(), a.getNodes(), a.getPorts(), a.getDisk(), a.getPullCaches(), a.getSnapshots(), a.getVersions(),
		a.getConfig(), a.getKubeconfig())
}

func (a *app) getClusters() *cobra.Command {
	return withOutput(&cobra.Command{
		Use:     "clusters",
		Aliases: []string{"cluster"},
		Short:   "List the clusters",
		Long:    "List the clusters by name. -o wide adds whether each is running, stopped, paused, degraded or incomplete.",
	}, a.runGetClusters, formatWide, formatJSON)
}

func (a *app) runGetClusters(ctx context.Context, form format) error {
	var infos []cluster.Info
	err := a.withProvider(ctx, func(provider *cluster.Provider) (err error) {
		infos, err = a.list(ctx, provider)
		return err
	})
	if err != nil {
		return err
	}
	if len(infos) == 0 && form != formatJSON {
		// Scripts match this message, so it is the same as kind's.
		a.notef("No %s clusters found.", a.program)
		return nil
	}
	a.warnOfProblems(infos, form)
	return a.print(formatClusters(infos, form))
}

// warnOfProblems explains the states that -o wide shows.
func (a *app) warnOfProblems(infos []cluster.Info, form format) {
	for _, info := range infos {
		// A list of names must not pass for one of nodes that are all there.
		unseen := slices.ContainsFunc(info.Nodes, func(n cluster.NodeInfo) bool { return n.State == cluster.Unreachable })
		if form == formatJSON || form != formatWide && !unseen {
			continue
		}
		for _, problem := range info.Problems {
			a.warn(problem.Message + "; " + withRemedy(problem.Fix, problem.Remedy))
		}
	}
}

type getNodesOptions struct {
	name nameFlag
	all  bool
}

func (a *app) getNodes() *cobra.Command {
	var o getNodesOptions
	command := &cobra.Command{
		Use:     "nodes",
		Aliases: []string{"node"},
		Short:   "List a cluster's nodes",
		Long:    "List a cluster's nodes by name. -o wide adds each one's role, state, addresses and published ports.",
	}
	a.addName(command, &o.name)
	command.Flags().BoolVarP(&o.all, "all-clusters", "A", false, "list the nodes of every cluster")
	run := func(ctx context.Context, form format) error { return a.runGetNodes(ctx, &o, form) }
	return withOutput(command, run, formatWide, formatJSON)
}

func (a *app) runGetNodes(ctx context.Context, o *getNodesOptions, form format) error {
	var infos []cluster.Info
	err := a.withProvider(ctx, func(provider *cluster.Provider) (err error) {
		infos, err = a.describe(ctx, provider, o.name.cluster(), o.all)
		return err
	})
	// For a missing cluster, kind lists no nodes and succeeds.
	if err != nil && (!a.kind || !errors.Is(err, cluster.ErrNotFound)) {
		return err
	}
	a.warnOfProblems(infos, form)
	var nodes []cluster.NodeInfo
	for _, info := range infos {
		nodes = append(nodes, info.Nodes...)
		// Scripts take each name in the list for a container's.
		if info.SimulatedNodes > 0 {
			defer a.notef("Simulated nodes of %q, which have no containers: %d", info.Name, info.SimulatedNodes)
		}
	}
	switch {
	case len(nodes) > 0 || form == formatJSON:
		return a.print(formatNodes(nodes, form))
	case o.all:
		a.notef("No %s nodes for any cluster.", a.program)
	default:
		a.notef("No %s nodes found for cluster %q.", a.program, o.name.cluster())
	}
	return nil
}

// describe describes one cluster, or all.
func (a *app) describe(ctx context.Context, provider *cluster.Provider, name string, all bool) ([]cluster.Info, error) {
	if all {
		return a.list(ctx, provider)
	}
	found, err := provider.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	info, err := found.Info(ctx)
	return []cluster.Info{info}, err
}

type kubeconfigOptions struct {
	cluster.KubeconfigOptions
	name nameFlag
}

func (a *app) addKubeconfigOptions(command *cobra.Command, o *kubeconfigOptions) {
	a.addName(command, &o.name)
	command.Flags().BoolVar(&o.Internal, "internal", false, "use the address for containers on the cluster's network")
}

func (a *app) getKubeconfig() *cobra.Command {
	var o kubeconfigOptions
	command := &cobra.Command{
		Use:   "kubeconfig",
		Short: "Print an administrator's kubeconfig",
		Args:  noArgs,
		RunE:  runE(func(ctx context.Context, _ []string) error { return a.runGetKubeconfig(ctx, &o) }),
	}
	a.addKubeconfigOptions(command, &o)
	return command
}

func (a *app) runGetKubeconfig(ctx context.Context, o *kubeconfigOptions) error {
	return a.printLines(ctx, o.name.cluster(), func(c *cluster.Cluster) ([]string, error) {
		kubeconfig, err := c.Kubeconfig(ctx, o.KubeconfigOptions)
		return []string{strings.TrimSuffix(string(kubeconfig), "\n")}, err
	})
}

func (a *app) getVersions() *cobra.Command {
	return withOutput(&cobra.Command{
		Use:   "versions",
		Short: "List the known Kubernetes versions",
		Long: `List the known Kubernetes versions, where each comes from, and whether the engine has its
node image. KJOIN_IMAGE_SOURCE limits the list to one source. -o wide adds the images' digests.`,
	}, a.runGetVersions, formatWide, formatJSON)
}

func (a *app) runGetVersions(ctx context.Context, form format) error {
	versions, err := ask(ctx, a, (*cluster.Provider).Versions)
	if err != nil {
		return err
	}
	return a.print(formatVersions(versions, form))
}

func formatVersions(versions []cluster.VersionInfo, form format) string {
	if form == formatJSON {
		return jsonArray(versions)
	}
	yes := map[bool]string{true: "yes"}
	rows := [][]string{{"VERSION", "SOURCE", "PRESENT", "DEFAULT", "FROM"}}
	for _, version := range versions {
		from := version.From
		if form != formatWide {
			from, _, _ = strings.Cut(from, "@")
		}
		rows = append(rows, []string{version.Version, version.Source, yes[version.Present], yes[version.Default], from})
	}
	return table(rows)
}
