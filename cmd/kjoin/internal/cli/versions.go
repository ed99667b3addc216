package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kjoin/kjoin/pkg/cluster"
)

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
