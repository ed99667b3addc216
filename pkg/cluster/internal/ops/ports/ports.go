// Package ports publishes ports of a cluster that runs, and takes them back.
package ports

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

const (
	limit          = 2 * time.Minute
	cleanupTimeout = 30 * time.Second
)

// Add publishes ports of the nodes or, if service is not empty, of the Service
// [NAMESPACE/]NAME. It publishes all of them or none.
func Add(ctx context.Context, b backend.Backend, name string, mappings []config.PortMapping, service string) (added []state.Port, err error) {
	if len(mappings) == 0 {
		return nil, failure.Errorf(failure.ErrInvalid, "no port is named")
	}
	mappings = slices.Clone(mappings)
	for i := range mappings {
		mappings[i].Service = cmp.Or(mappings[i].Service, service)
	}
	err = b.Change(ctx, name, "add port", limit, func(cluster *backend.Cluster) error {
		limited, cancel := deadline.Within(ctx, limit)
		defer cancel()
		if err := checkRunning(cluster); err != nil {
			return err
		}
		if err := dropUnopened(limited, cluster, mappings); err != nil {
			return err
		}
		added, err = Publish(limited, cluster, Request{Mappings: mappings})
		return err
	})
	return added, err
}

// Request is some ports to publish.
type Request struct {
	Mappings []config.PortMapping
	// Addon is the add-on that they are for, if any.
	Addon string
	// ByName accepts a Service that does not exist yet, as a create does.
	ByName bool
}

// Publish publishes ports of a locked cluster, all of them or none.
func Publish(ctx context.Context, cluster *backend.Cluster, request Request) (added []state.Port, err error) {
	err = network.RetryPorts(ctx, cluster.Events, &config.Cluster{Ports: request.Mappings}, func(*network.Attempt) error {
		if added, err = decide(ctx, cluster, request); err != nil {
			return deadline.WithCause(ctx, err)
		}
		return deadline.WithCause(ctx, add(ctx, cluster, added))
	})
	if err != nil {
		return nil, err
	}
	return added, nil
}

func checkRunning(cluster *backend.Cluster) error {
	if !slices.ContainsFunc(cluster.Complete, state.Container.Running) {
		err := failure.Errorf(failure.ErrRefused, "the cluster %q is stopped or paused", cluster.Name)
		return failure.WithRemedy(err, "start it", cluster.Remedy(failure.StartCluster))
	}
	return cluster.CheckMajority(cluster.Record)
}

// decide checks a request, and returns its ports. It changes nothing.
func decide(ctx context.Context, cluster *backend.Cluster, request Request) ([]state.Port, error) {
	asked := &config.Cluster{Ports: slices.Clone(request.Mappings)}
	// The families are those after the user's patches.
	asked.Networking.IPFamily = familyOf(cluster.Record.Ranges.ServiceSubnets)
	targets := make([]*service, len(asked.Ports))
	for i, mapping := range asked.Ports {
		if mapping.Service == "" {
			continue
		}
		target, err := findService(ctx, cluster, mapping.Service)
		if err == nil {
			targets[i], asked.Ports[i].ListenAddress = target, cmp.Or(mapping.ListenAddress, target.defaultAddress())
		} else if !request.ByName || !errors.Is(err, failure.ErrNotFound) {
			return nil, err
		}
	}
	asked, warnings, err := asked.Resolve()
	if err != nil {
		return nil, err
	}
	picker, err := network.NewPortPicker(ctx, cluster.Engine, asked)
	if err != nil {
		return nil, err
	}
	ports, err := picker.PickPublished(asked.Ports...)
	if err != nil {
		return nil, err
	}
	for i, port := range ports {
		if ports[i].Addon = request.Addon; targets[i] != nil {
			if ports[i].Service, err = targets[i].behind(port); err != nil {
				return nil, err
			}
		}
		if err := checkFree(cluster, port); err != nil {
			return nil, err
		}
	}
	for _, warning := range warnings {
		cluster.Events.Warnf("%s", warning)
	}
	return ports, nil
}

func familyOf(subnets []netip.Prefix) config.IPFamily {
	switch {
	case len(subnets) > 1:
		return config.DualStack
	case subnets[0].Addr().Is6():
		return config.IPv6
	}
	return config.IPv4
}

// checkFree refuses a host port that is known to be in use. The engine finds the rest.
func checkFree(cluster *backend.Cluster, port state.Port) error {
	const fix = "free the port, or choose another"
	for _, other := range cluster.Record.Ports {
		a, b := port.HostAddress, other.HostAddress
		if other.HostPort == port.HostPort && other.Protocol == port.Protocol && a.Is4() == b.Is4() && (a == b || a.IsUnspecified() || b.IsUnspecified()) {
			return failure.WithFix(failure.Errorf(failure.ErrRefused, "the host port %s is in use: the cluster %q publishes it already", other.Host(), cluster.Name), fix)
		}
	}
	if cluster.Host.SharesHost() && network.InUse(port.Binding()) {
		return failure.WithFix(failure.Errorf(failure.ErrRefused, "the host port %s is in use", port.Host()), fix)
	}
	return nil
}

// Selector chooses published ports by their host side. An invalid Address or an empty Protocol matches any.
type Selector struct {
	Address  netip.Addr
	Port     int
	Protocol config.Protocol
}

func (s Selector) matches(port state.Port) bool {
	return s.Port == port.HostPort && (!s.Address.IsValid() || s.Address == port.HostAddress) && (s.Protocol == "" || s.Protocol == port.Protocol)
}

func (s Selector) String() string {
	text := strconv.Itoa(s.Port)
	if s.Address.IsValid() {
		text = netip.AddrPortFrom(s.Address, uint16(s.Port)).String() // a port fits
	}
	return strings.TrimSuffix(text+"/"+strings.ToLower(string(s.Protocol)), "/")
}

// Delete takes published ports back. It refuses a selector that matches none before it changes anything.
func Delete(ctx context.Context, b backend.Backend, name string, selectors []Selector) error {
	return b.Change(ctx, name, "delete port", limit, func(cluster *backend.Cluster) error {
		if err := cluster.CheckMajority(cluster.Record); err != nil {
			return err
		}
		keep := slices.Clone(cluster.Record.Ports)
		for _, selector := range selectors {
			if !slices.ContainsFunc(cluster.Record.Ports, selector.matches) {
				return errNoPort(cluster, selector)
			}
			keep = slices.DeleteFunc(keep, selector.matches)
		}
		return TakeBack(ctx, cluster, keep)
	})
}

func errNoPort(cluster *backend.Cluster, selector Selector) error {
	var known []string
	for _, port := range cluster.Record.Ports {
		known = append(known, port.Host())
	}
	err := failure.Errorf(failure.ErrNotFound, "the cluster %q has no published port %s; its ports are: %s", cluster.Name, selector, cmp.Or(strings.Join(known, ", "), "none"))
	for _, n := range cluster.Record.Config.Nodes {
		if slices.ContainsFunc(n.ExtraPortMappings, func(mapping config.PortMapping) bool { return int(mapping.HostPort) == selector.Port }) {
			return errors.Join(err, errors.New("a port in extraPortMappings goes only with its node"))
		}
	}
	return err
}
