package companion

import (
	"context"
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

// forwarders has one container for each published port, since Docker cannot add a port to a container that exists.
func forwarders(record *state.Record) (all []Companion) {
	for _, port := range record.Ports {
		all = append(all, Companion{
			Name: record.ForwarderName(port), Title: "port " + port.Host(),
			Fix:      "delete that port, and add it again",
			Describe: func(engine.Info) (engine.Spec, []node.File, error) { return describeForwarder(record, port) },
			// The container would find the best node by itself, a second or two later.
			Await: func(ctx context.Context, self state.Container, nodes []state.Container) error {
				if port.Protocol == config.UDP && port.Service == nil {
					answerProbes(ctx, nodes)
				}
				return self.Run(ctx, node.Command{Args: []string{nodefs.ForwardPort, "sync"}})
			},
		})
	}
	return all
}

func describeForwarder(record *state.Record, port state.Port) (engine.Spec, []node.File, error) {
	layout, binding := network.Of(record), port.Binding()
	at := slices.IndexFunc(layout.ServiceSubnets, func(subnet netip.Prefix) bool {
		return subnet.Addr().Is4() == port.HostAddress.Is4()
	})
	if at < 0 {
		return engine.Spec{}, nil, failure.Errorf(failure.ErrInvalid,
			"the cluster %q does not have the IP family of %s", record.Name, port.HostAddress)
	}
	spec := engine.Spec{
		Command: []string{nodefs.ForwardPort, "run"}, Privileged: true, StopSignal: "SIGTERM", Tmpfs: []string{"/run"},
		Endpoint: engine.Endpoint{Network: record.Network.Name}, Ports: []engine.Port{binding},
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
		domain := strings.TrimSuffix(layout.DNSDomain, ".")
		spec.Env = append(spec.Env,
			fmt.Sprintf("%s=%s.%s.svc.%s.", nodefs.EnvService, service.Name, service.Namespace, domain),
			nodefs.EnvServiceRange+"="+layout.ServiceSubnets[at].String(),
			nodefs.EnvDNSAddress+"="+layout.ClusterDNS.String())
		if service.Address.IsValid() {
			spec.Env = append(spec.Env, nodefs.EnvServiceAddress+"="+service.Address.String())
		} else if !record.Config.Networking.DisableDefaultCNI {
			routes = layout.Routes(-1)
		}
	}
	spec.Env = append(spec.Env, nodefs.EnvTargetPort+"="+strconv.Itoa(target))
	return spec, []node.File{
		nodesFile(record, port),
		{Path: nodefs.ForwardPort, Mode: 0o755, Data: nodefs.Embedded("scripts/forward-port")[0].Data},
		{Path: nodefs.ProbePort, Mode: 0o755, Data: nodefs.Embedded("scripts/probe-port")[0].Data},
		{Path: nodefs.Routes, Mode: 0o644, Data: routes},
	}, nil
}

// answerProbes has nodes answer the probes of UDP ports now. They would do so some seconds after their boot.
func answerProbes(ctx context.Context, nodes []state.Container) {
	// A node that is down, or of an earlier release, fails. It gets no such probes.
	_ = plan.Each(nodes, func(n state.Container) error {
		return n.Run(ctx, node.Command{Args: []string{"systemctl", "start", "kjoin-mend"}})
	})
}

// UpdateForwarders tells the containers of a cluster's ports, and its router, which nodes the Record has.
func UpdateForwarders(ctx context.Context, cluster *state.Cluster, record *state.Record) error {
	for _, c := range cluster.With(state.Router) {
		if err := c.WriteFiles(ctx, nodesFile(record, routerPort(record))); err != nil {
			return err
		}
	}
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
		file.Data = fmt.Appendf(file.Data, "%s %s\n",
			network.OfFamily(addresses, port.HostAddress), network.OfFamily(addresses, record.Ranges.ClusterDNS))
	}
	return file
}
