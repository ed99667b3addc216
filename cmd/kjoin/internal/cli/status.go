package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kjoin/kjoin/pkg/cluster"
	"github.com/kjoin/kjoin/pkg/config"
)

func (a *app) status() *cobra.Command {
	var name nameFlag
	command := &cobra.Command{
		Use:   "status",
		Short: "Say whether a cluster works",
		Long: `Say within 2 seconds whether a cluster works, and exit with 1 if it does not. Show its nodes,
its control plane, DNS, its stack and its addresses, and for each problem the cause and what to do.`,
		Example: a.examples("status", "status --name staging -o json"),
	}
	a.addName(command, &name)
	return withOutput(command, func(ctx context.Context, form format) error {
		var status cluster.Status
		err := a.withCluster(ctx, name.cluster(), func(c *cluster.Cluster) (err error) {
			status, err = c.Status(ctx)
			return err
		})
		if err != nil {
			return err
		}
		if err := a.print(formatStatus(status, form)); err != nil || status.Works {
			return err
		}
		return exitStatus(exitFailed)
	}, formatJSON)
}

func formatStatus(s cluster.Status, form format) string {
	for i, problem := range s.Problems {
		s.Problems[i].Fix = withRemedy(problem.Fix, problem.Remedy)
	}
	if form == formatJSON {
		return indentedJSON(s)
	}
	verdict := map[bool]string{true: "works", false: "does not work"}[s.Works]
	sections := []string{fmt.Sprintf("The cluster %q %s.", s.Name, verdict)}
	if s.Version != "" {
		sections[0] += fmt.Sprintf(" It has Kubernetes %s, from %s.", s.Version, cmp.Or(s.Distribution, config.Kubeadm))
	}
	sections[0] += "\n"
	nodes := [][]string{{"NODE", "ROLE", "CONTAINER", "KUBERNETES", "VERSION"}}
	for _, n := range s.Nodes {
		if n.Cordoned {
			n.Kubernetes += ",SchedulingDisabled"
		}
		nodes = append(nodes, []string{n.Name, string(n.Role), string(n.State), n.Kubernetes, n.Version})
	}
	parts := [][]string{
		{"control plane", s.ControlPlane.State, s.ControlPlane.Detail}, {"DNS", s.DNS.State, s.DNS.Detail}, {"stack", s.Stack.State, s.Stack.Detail},
	}
	if s.SimulatedNodes.State != "" {
		parts = append(parts, []string{"simulated nodes", s.SimulatedNodes.State, s.SimulatedNodes.Detail})
	}
	sections = append(sections, table(nodes), table(parts))
	if addresses := addressesOf(s); len(addresses) > 0 {
		sections = append(sections, table(addresses))
	}
	for _, problem := range s.Problems {
		sections = append(sections, fmt.Sprintf("problem: %s\n  fix: %s\n", strings.ReplaceAll(problem.Message, "\n", "\n    "), problem.Fix))
	}
	return strings.Join(sections, "\n")
}

func addressesOf(s cluster.Status) (rows [][]string) {
	if s.API != nil {
		rows = append(rows, []string{"API", "https://" + hostAddress(s.API)})
	}
	if s.Registry != nil {
		rows = append(rows, []string{"registry", fmt.Sprintf("localhost:%d", s.Registry.HostPort)})
	}
	if len(s.Connected) > 0 {
		rows = append(rows, []string{"connected to", strings.Join(s.Connected, ", ")})
	}
	for _, port := range s.Ports {
		if port.Addon != "" {
			rows = append(rows, []string{port.Addon, fmt.Sprintf("http://localhost:%d", port.HostPort)})
		} else {
			rows = append(rows, []string{portTarget(port) + "/" + strings.ToLower(string(port.Protocol)), port.Address})
		}
	}
	for _, n := range s.Nodes {
		for _, port := range n.Ports {
			if s.API == nil || port != *s.API {
				rows = append(rows, nodePortRow(n.Name, port))
			}
		}
	}
	return rows
}
