// Package publish runs the containers that publish ports. Docker cannot add a port to a
// container that exists, so each port has a small container of its own.
package publish

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// Pick returns the ports of some mappings whose defaults are applied, with a free
// host port for each that has none.
func Pick(picker network.PortPicker, mappings ...config.PortMapping) ([]state.Port, error) {
	picked, err := picker.Pick(mappings...)
	var ports []state.Port
	for i, port := range picked {
		address, parseErr := netip.ParseAddr(port.HostAddress)
		ports = append(ports, state.Port{HostAddress: address, HostPort: port.HostPort, Protocol: mappings[i].Protocol, Port: port.ContainerPort})
		err = errors.Join(err, parseErr)
	}
	return ports, err
}

// Binding returns what Docker publishes for a port.
func Binding(port state.Port) engine.Port {
	return engine.Port{HostAddress: port.HostAddress.String(), HostPort: port.HostPort, ContainerPort: port.Port, Protocol: strings.ToLower(string(port.Protocol))}
}

// Start creates and starts a port's container, which runs image: the ID of any base.
// The nodes need not run yet. The caller marks the container complete, or removes it.
func Start(ctx context.Context, e engine.Engine, record *state.Record, image string, port state.Port) (state.Container, error) {
	container, err := Create(ctx, e, record, image, port)
	if err != nil {
		return container, err
	}
	return container, container.Start(ctx)
}

// Create is Start for a container that starts later.
func Create(ctx context.Context, e engine.Engine, record *state.Record, image string, port state.Port) (state.Container, error) {
	layout, binding := network.Of(record), Binding(port)
	at := slices.IndexFunc(layout.ServiceSubnets, func(subnet netip.Prefix) bool { return subnet.Addr().Is4() == port.HostAddress.Is4() })
	if at < 0 {
		return state.Container{}, failure.Errorf(failure.ErrInvalid, "the cluster %q does not have the IP family of %s", record.Name, port.HostAddress)
	}
	spec := engine.Spec{
		Name: record.ForwarderName(port), Image: image, Privileged: true, Command: []string{nodefs.ForwardPort, "run"}, StopSignal: "SIGTERM",
		Endpoint: engine.Endpoint{Network: record.Network.Name}, Ports: []engine.Port{binding}, Tmpfs: []string{"/run"},
		Env: []string{nodefs.EnvProtocol + "=" + binding.Protocol, nodefs.EnvPort + "=" + strconv.Itoa(port.Port)},
		// Traffic leaves by the interface that it came in on, which would make the kernel send redirects.
		Sysctls: map[string]string{"net.ipv4.ip_forward": "1", "net.ipv4.conf.all.send_redirects": "0"},
	}
	if port.HostAddress.Is6() {
		spec.Sysctls["net.ipv6.conf.all.disable_ipv6"], spec.Sysctls["net.ipv6.conf.all.forwarding"] = "0", "1"
	}
	target, routes := port.Port, []byte(nil)
	if service := port.Service; service != nil {
		target = service.TargetPort
		spec.Env = append(spec.Env,
			fmt.Sprintf("%s=%s.%s.svc.%s.", nodefs.EnvService, service.Name, service.Namespace, strings.TrimSuffix(layout.DNSDomain, ".")),
			nodefs.EnvServiceRange+"="+layout.ServiceSubnets[at].String(), nodefs.EnvDNSAddress+"="+layout.ClusterDNS.String())
		if service.Address.IsValid() {
			spec.Env = append(spec.Env, nodefs.EnvServiceAddress+"="+service.Address.String())
		} else if !record.Config.Networking.DisableDefaultCNI {
			routes = layout.Routes(-1)
		}
	}
	spec.Env = append(spec.Env, nodefs.EnvTargetPort+"="+strconv.Itoa(target))
	return record.Create(ctx, e, spec, state.Forwarder, nodesFile(record, port),
		node.File{Path: nodefs.ForwardPort, Mode: 0o755, Data: nodefs.Embedded("scripts/forward-port")[0].Data},
		node.File{Path: nodefs.ProbePort, Mode: 0o755, Data: nodefs.Embedded("scripts/probe-port")[0].Data},
		node.File{Path: nodefs.Routes, Mode: 0o644, Data: routes})
}

// Sync returns when a port's container leads to the best node that there is now.
// The container would find it by itself a second or two later.
func Sync(ctx context.Context, forwarder state.Container) error {
	return forwarder.Run(ctx, node.Command{Args: []string{nodefs.ForwardPort, "sync"}})
}

// PrepareNodes has nodes answer the probes of UDP ports now. They would do so some seconds after their boot.
func PrepareNodes(ctx context.Context, nodes []state.Container, ports []state.Port) {
	if !slices.ContainsFunc(ports, isProbed) {
		return
	}
	// A node that is down, or of an earlier release, fails. It gets no such probes.
	_ = plan.Each(state.WithRole(nodes, state.ControlPlane, state.Worker), func(n state.Container) error {
		_ = n.Run(ctx, node.Command{Args: []string{"systemctl", "start", "kjoin-mend"}})
		return nil
	})
}

func isProbed(port state.Port) bool { return port.Protocol == config.UDP && port.Service == nil }

// PrepareStep adds PrepareNodes to a plan. It returns nil if no port needs that.
func PrepareStep(
	p *plan.Plan, ports []state.Port, nodes []plan.Result[state.Container], after plan.Dependency,
) *plan.Step {
	if !slices.ContainsFunc(ports, isProbed) {
		return nil
	}
	step := p.Step("answer UDP probes", "", after)
	return plan.WithAll(step, nodes, func(ctx context.Context, nodes []state.Container) error {
		PrepareNodes(ctx, nodes, ports)
		return nil
	})
}

// UpdateNodes tells the containers of a cluster's ports which nodes the Record has.
func UpdateNodes(ctx context.Context, cluster *state.Cluster, record *state.Record) error {
	return plan.Each(record.Ports, func(port state.Port) error {
		return plan.Each(cluster.Named(record.ForwarderName(port)).Containers, func(c state.Container) error {
			return c.WriteFiles(ctx, nodesFile(record, port))
		})
	})
}

func nodesFile(record *state.Record, port state.Port) node.File {
	file := node.File{Path: nodefs.ForwardNodes, Mode: 0o644}
	for _, n := range record.Nodes {
		addresses := network.Of(record).Node(n.Slot)
		file.Data = fmt.Appendf(file.Data, "%s %s\n", network.OfFamily(addresses, port.HostAddress), network.OfFamily(addresses, record.Ranges.ClusterDNS))
	}
	return file
}
