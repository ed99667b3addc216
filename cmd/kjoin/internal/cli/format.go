package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/kjoin/kjoin/pkg/cluster"
	"github.com/kjoin/kjoin/pkg/config"
)

// format is the value of --output. Empty selects the default text output.
type format string

const (
	formatWide format = "wide"
	formatJSON format = "json"
)

// withOutput completes a command that takes no arguments, and whose --output has some choices.
func withOutput(command *cobra.Command, run func(context.Context, format) error, choices ...format) *cobra.Command {
	var form format
	addChoice(command, &form, "output", "o", "the output's `FORMAT`", choices...)
	command.Args = noArgs
	command.RunE = runE(func(ctx context.Context, _ []string) error { return run(ctx, form) })
	return command
}

func formatClusters(infos []cluster.Info, form format) string {
	switch form {
	case formatJSON:
		return jsonArray(infos)
	case formatWide:
		rows := [][]string{{"NAME", "STATE", "CONTROL-PLANES", "WORKERS", "VERSION", "API", "REGISTRY", "NETWORK", "DISTRIBUTION"}}
		for _, info := range infos {
			count := map[config.Role]int{}
			for _, node := range info.Nodes {
				count[node.Role]++
			}
			rows = append(rows, []string{
				info.Name, string(info.State), strconv.Itoa(count[config.ControlPlane]), strconv.Itoa(count[config.Worker]),
				info.Version, hostAddress(info.API), hostAddress(info.Registry), info.Network, string(info.Distribution),
			})
		}
		return table(rows)
	}
	return lines(clusterNames(infos))
}

func formatNodes(nodes []cluster.NodeInfo, form format) string {
	switch form {
	case formatJSON:
		return jsonArray(nodes)
	case formatWide:
		rows := [][]string{{"NAME", "ROLE", "STATE", "VERSION", "ADDRESSES", "PORTS", "ENGINE"}}
		for _, node := range nodes {
			var ports []string
			for _, port := range node.Ports {
				ports = append(ports, fmt.Sprintf("%s->%d/%s", hostAddress(&port), port.ContainerPort, strings.ToLower(string(port.Protocol))))
			}
			rows = append(rows, []string{
				node.Name, string(node.Role), string(node.State), node.Version, strings.Join(node.Addresses, ","), strings.Join(ports, ","), node.Engine,
			})
		}
		if !slices.ContainsFunc(nodes, func(node cluster.NodeInfo) bool { return node.Engine != "" }) {
			for i, row := range rows {
				rows[i] = row[:len(row)-1]
			}
		}
		return table(rows)
	}
	return lines(nodeNames(nodes))
}

func clusterNames(infos []cluster.Info) (names []string) {
	for _, info := range infos {
		names = append(names, info.Name)
	}
	return names
}

func nodeNames(nodes []cluster.NodeInfo) (names []string) {
	for _, node := range nodes {
		names = append(names, node.Name)
	}
	return names
}

var yesOrNo = map[bool]string{true: "yes", false: "no"}

func hostAddress(port *cluster.Port) string {
	if port == nil {
		return ""
	}
	return net.JoinHostPort(port.HostAddress, strconv.Itoa(port.HostPort))
}

func lines(texts []string) string {
	if len(texts) == 0 {
		return ""
	}
	return strings.Join(texts, "\n") + "\n"
}

// table aligns rows. An empty cell gets a dash, so that awk counts columns right.
func table(rows [][]string) string {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = cmp.Or(cell, "-")
		}
		fmt.Fprintln(columns, strings.Join(row, "\t"))
	}
	_ = columns.Flush() // writing to a Builder cannot fail
	return text.String()
}

// jsonArray writes no items as [], not null.
func jsonArray[T cluster.Info | cluster.NodeInfo | cluster.PublishedPort | cluster.SnapshotInfo | cluster.PullCache | cluster.DiskItem | cluster.Finding | cluster.VersionInfo](items []T) string {
	return indentedJSON(append([]T{}, items...))
}

func indentedJSON[T any](value T) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // encoding the library's types cannot fail
	return text.String()
}
