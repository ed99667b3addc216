package cli

import (
	"context"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kjoin/kjoin/pkg/cluster"
	"github.com/kjoin/kjoin/pkg/config"
)

func (a *app) addPort() *cobra.Command {
	var name nameFlag
	var options cluster.PortOptions
	command := &cobra.Command{
		Use:     "port [[ADDRESS:][HOSTPORT]:]PORT[/udp]...",
		Aliases: []string{"ports"},
		Short:   "Publish a port of the nodes or of a Service",
		Long: `Publish a port of a running cluster on the host, and print the address to open.
The address is loopback by default, and without a host port a free one is picked.`,
		Example: a.examples(
			"add port 8080:30080",
			"add port 8080:80 --service web",
			"add port 53/udp --service kube-system/kube-dns"),
		Args: atLeastOne("a port, such as 8080:30080"),
	}
	command.RunE = runE(func(ctx context.Context, args []string) error {
		if command.Flags().Changed("service") && options.Service == "" {
			return usagef("--service: the name is empty")
		}
		return a.runAddPort(ctx, name.cluster(), args, options)
	})
	a.addName(command, &name)
	command.Flags().StringVar(&options.Service, "service", "", "lead to this Service, as `[NAMESPACE/]NAME`, instead of the nodes")
	completeFlag(command, "service", completeServices(&name))
	return command
}

func parsePorts(texts []string) (mappings []config.PortMapping, err error) {
	for _, text := range texts {
		parsed, err := config.ParsePorts(text)
		if err != nil {
			return nil, usageError{err}
		}
		mappings = append(mappings, parsed...)
	}
	return mappings, nil
}

func (a *app) runAddPort(ctx context.Context, name string, args []string, options cluster.PortOptions) error {
	mappings, err := parsePorts(args)
	if err != nil {
		return err
	}
	return a.printLines(ctx, name, func(c *cluster.Cluster) (addresses []string, err error) {
		added, err := c.AddPorts(ctx, mappings, options)
		for _, port := range added {
			addresses = append(addresses, port.Address)
		}
		return addresses, err
	})
}

func (a *app) getPorts() *cobra.Command {
	var name nameFlag
	command := &cobra.Command{
		Use:     "ports",
		Aliases: []string{"port"},
		Short:   "List a cluster's published ports",
		Long:    "List the ports that `add port` and `create cluster -p` have published. Those of extraPortMappings go to standard error.",
	}
	a.addName(command, &name)
	run := func(ctx context.Context, form format) error { return a.runGetPorts(ctx, name.cluster(), form) }
	return withOutput(command, run, formatJSON)
}

func (a *app) runGetPorts(ctx context.Context, name string, form format) error {
	var info cluster.Info
	var ports []cluster.PublishedPort
	err := a.withCluster(ctx, name, func(c *cluster.Cluster) (err error) {
		if ports, err = c.Ports(ctx); err == nil && form != formatJSON {
			info, err = c.Info(ctx)
		}
		return err
	})
	if err != nil {
		return err
	}
	if form == formatJSON {
		return a.print(jsonArray(ports))
	}
	// Standard output has only what `delete port` takes.
	mappings := extraPortMappings(info)
	for _, mapping := range mappings {
		a.notef("extraPortMappings publishes %s at %s.", mapping[0], mapping[1])
	}
	if len(ports) == 0 {
		if len(mappings) == 0 {
			a.notef("The cluster %q has no published ports.", name)
		}
		return nil
	}
	rows := [][]string{{"HOST", "PROTOCOL", "TARGET"}}
	for _, port := range ports {
		rows = append(rows, []string{hostAddress(&port.Port), strings.ToLower(string(port.Protocol)), portTarget(port)})
	}
	return a.print(table(rows))
}

// extraPortMappings returns a nodePortRow for each port that a node publishes beside the API server's.
func extraPortMappings(info cluster.Info) (rows [][]string) {
	const apiServerPort = 6443
	for _, n := range info.Nodes {
		for _, port := range n.Ports {
			if port.ContainerPort != apiServerPort || n.Role != config.ControlPlane {
				rows = append(rows, nodePortRow(n.Name, port))
			}
		}
	}
	return rows
}

// nodePortRow returns the target of a port that a node publishes itself, and its address.
func nodePortRow(node string, port cluster.Port) []string {
	target := fmt.Sprintf("%s:%d/%s", node, port.ContainerPort, strings.ToLower(string(port.Protocol)))
	return []string{target, hostAddress(&port)}
}

func portTarget(port cluster.PublishedPort) string {
	if port.Service == "" {
		return fmt.Sprintf("nodes:%d", port.ContainerPort)
	}
	return fmt.Sprintf("%s:%d", port.Service, port.ContainerPort)
}

func (a *app) deletePort() *cobra.Command {
	var name nameFlag
	command := &cobra.Command{
		Use:     "port [ADDRESS:]HOSTPORT[/udp]...",
		Aliases: []string{"ports"},
		Short:   "Take a published port back",
		Long:    "Take a published port back. Without an address or a protocol, it goes for each that it has.",
		Example: a.examples("delete port 8080"),
		Args:    atLeastOne("a host port, such as 8080"),
		RunE: runE(func(ctx context.Context, args []string) error {
			ports, err := parseHostPorts(args)
			if err != nil {
				return err
			}
			return a.withCluster(ctx, name.cluster(), func(c *cluster.Cluster) error { return c.DeletePorts(ctx, ports...) })
		}),
	}
	a.addName(command, &name)
	command.ValidArgsFunction = completePorts(&name)
	return command
}

func parseHostPorts(texts []string) (ports []cluster.Port, err error) {
	for _, text := range texts {
		host, protocol, _ := strings.Cut(text, "/")
		port := cluster.Port{Protocol: config.Protocol(protocol)}
		if full, err := netip.ParseAddrPort(host); err == nil {
			port.HostAddress, port.HostPort = full.Addr().String(), int(full.Port())
		} else if number, err := strconv.ParseUint(host, 10, 16); err == nil {
			port.HostPort = int(number)
		} else {
			return nil, usagef("%q is not of the form [ADDRESS:]HOSTPORT[/udp]; name only the host's side", text)
		}
		ports = append(ports, port)
	}
	return ports, nil
}

// portNotes says where a new cluster's ports are.
func portNotes(ports []cluster.PublishedPort) (text string) {
	for _, port := range ports {
		number := fmt.Sprintf("%d/%s", port.ContainerPort, strings.ToLower(string(port.Protocol)))
		switch {
		case port.Addon != "":
			text += fmt.Sprintf("\nIts %s is at http://localhost:%[2]d, and at any name such as http://app.localhost:%[2]d",
				port.Addon, port.HostPort)
		case port.Service == "":
			text += fmt.Sprintf("\nThe nodes' port %s is at %s.", number, port.Address)
		default:
			text += fmt.Sprintf("\nThe port %s of the Service %s is at %s.", number, port.Service, port.Address)
		}
	}
	return text
}
