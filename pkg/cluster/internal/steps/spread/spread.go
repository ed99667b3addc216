// Package spread puts a cluster's nodes on its engines. It checks the engines, chooses one for
// each node, and gives each the bases. Several engines must be in one Docker Swarm, whose
// overlay network carries the traffic and the names.
package spread

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Engine is one of a cluster's engines.
type Engine struct {
	// Name is that of its Docker context, or empty for a cluster's only engine.
	Name string
	backend.Backend
	// Base is the ID of a base that it has. ShareBases sets it.
	Base    string
	checker engine.Tool
}

// Engines are those of one cluster. There is at least one.
type Engines []*Engine

// Open connects to the engines of some Docker contexts.
func Open(ctx context.Context, b backend.Backend, names []string) (Engines, error) {
	var engines Engines
	for _, name := range names {
		engines = append(engines, &Engine{Name: name})
	}
	return engines, plan.Each(engines, func(e *Engine) (err error) {
		e.Backend, err = b.On(ctx, e.Name)
		return e.named(err)
	})
}

// named puts the engine's name, if it has one, in front of an error.
func (e *Engine) named(err error) error {
	if err == nil || e.Name == "" {
		return err
	}
	return fmt.Errorf("the engine %s: %w", e.Name, err)
}

// Own returns those of some nodes that run on the engine.
func (e *Engine) Own(specs []machine.Spec) []machine.Spec {
	return slices.DeleteFunc(slices.Clone(specs), func(spec machine.Spec) bool { return spec.Site.Name != e.Name })
}

// Distinct keeps one Docker context for each engine. Two contexts lead to one engine after the user has
// pointed a lost machine's context at another. Distinct prefers a context that a container is labelled with.
func (engines Engines) Distinct(containers []state.Container) Engines {
	named := func(e *Engine) bool {
		return slices.ContainsFunc(containers, func(c state.Container) bool { return c.EngineName == e.Name })
	}
	return slices.DeleteFunc(slices.Clone(engines), func(e *Engine) bool {
		twins := slices.DeleteFunc(slices.Clone(engines), func(other *Engine) bool { return other.Host.Swarm.NodeID != e.Host.Swarm.NodeID })
		return e != twins[max(0, slices.IndexFunc(twins, named))]
	})
}

// Place returns some new nodes, each with its engine, whose name is its zone.
func (engines Engines) Place(specs []machine.Spec, existing []state.Node) ([]machine.Spec, error) {
	type place struct {
		engine string
		role   state.Role
	}
	counts := map[place]int64{}
	for _, n := range existing {
		counts[place{n.Engine, n.Role}]++
	}
	specs = slices.Clone(specs)
	// Nodes that have their engine come first, so that the others balance them.
	for _, chosen := range []bool{true, false} {
		for i := range specs {
			spec, role := &specs[i], state.Role(specs[i].Config.Role)
			if (spec.Bootstrap || spec.Config.Engine != "") != chosen {
				continue
			}
			e, err := engines.choose(*spec, func(e *Engine) int64 { return counts[place{e.Name, role}] })
			if err != nil {
				return nil, err
			}
			counts[place{e.Name, role}]++
			spec.Site = machine.Site{Name: e.Name, Engine: e.Engine, Host: e.Host}
			spec.Config = WithZone(spec.Config, e.Name)
		}
	}
	return specs, nil
}

// WithZone labels a node with its engine, unless the cluster has only one or the user has chosen a zone.
func WithZone(settings config.Node, engineName string) config.Node {
	if engineName != "" {
		labels := map[string]string{corev1.LabelTopologyZone: engineName}
		maps.Copy(labels, settings.Labels)
		settings.Labels = labels
	}
	return settings
}

// choose returns a node's engine, given how many of its role each has.
func (engines Engines) choose(spec machine.Spec, count func(*Engine) int64) (*Engine, error) {
	switch {
	case spec.Bootstrap:
		return engines[0], nil
	case spec.Config.Engine != "":
		at := slices.IndexFunc(engines, func(e *Engine) bool { return e.Name == spec.Config.Engine })
		if at < 0 {
			return nil, failure.Errorf(failure.ErrRefused, "%q is none of the cluster's engines that answer: %s", spec.Config.Engine, engines)
		}
		return engines[at], nil
	case spec.IsControlPlane():
		return slices.MinFunc(engines, func(a, b *Engine) int { return int(count(a) - count(b)) }), nil
	}
	// A worker goes where each worker then has the most memory.
	return slices.MaxFunc(engines, func(a, b *Engine) int {
		return int(a.Host.Memory>>20/(count(a)+1) - b.Host.Memory>>20/(count(b)+1))
	}), nil
}

// String returns the engines' names.
func (engines Engines) String() string {
	var names []string
	for _, e := range engines {
		names = append(names, e.Name)
	}
	return strings.Join(names, ", ")
}

// CPUs returns how many the engines have together.
func (engines Engines) CPUs() (sum int) {
	for _, e := range engines {
		sum += e.Host.CPUs
	}
	return sum
}

// Each calls check for each engine, with a config that has only its nodes and its ports.
func (engines Engines) Each(cfg *config.Cluster, specs []machine.Spec, check func(*Engine, *config.Cluster) error) error {
	return plan.Each(engines, func(e *Engine) error {
		part := *cfg
		if part.Nodes = nil; e != engines[0] {
			part.Ports, part.LocalRegistry, part.Networking.APIServerPort = nil, nil, 0
		}
		for _, spec := range e.Own(specs) {
			part.Nodes = append(part.Nodes, spec.Config)
		}
		return e.named(check(e, &part))
	})
}

// Subnets returns those of the networks on all engines but the first, which the overlay must not hide from a node.
func (engines Engines) Subnets(ctx context.Context) (subnets []netip.Prefix, err error) {
	for _, e := range engines[1:] {
		networks, err := e.Engine.Networks(ctx)
		if err != nil {
			return nil, err
		}
		for _, network := range networks {
			for _, subnet := range network.Subnets {
				subnets = append(subnets, subnet.Prefix)
			}
		}
	}
	return subnets, nil
}

// Mark gives the cluster's EngineVolume to the engine that the command was run against, and then to each of its own.
func (engines Engines) Mark(ctx context.Context, current state.Engine, cluster state.Identity) error {
	if err := cluster.Mark(ctx, current); err != nil {
		return err
	}
	return plan.Each(engines, func(e *Engine) error { return cluster.Mark(ctx, e.Engine) })
}
