// Package companion describes the containers beside a cluster's nodes. Each kind is one file, and
// follows from the cluster's Record. boot.Companions makes the containers.
package companion

import (
	"context"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/node"
)

var kinds = []kind{
	{state.Balancer, balancer},
	{state.Registry, registry},
	{state.Forwarder, forwarders},
	{state.PullCache, pullCache},
	{state.Simulator, simulator},
	{state.Router, router},
	{state.Restarter, restarters},
}

// labelSettings is a digest of what a Replaceable container was made from.
const labelSettings = "io.kjoin.settings"

type kind struct {
	role state.Role
	// of returns the companions of the role that a Record calls for. The Record may have no network yet.
	of func(*state.Record) []Companion
}

// Need says how much a cluster depends on a companion.
type Need int

const (
	// Essential is a companion whose failure fails the command. If its container is removed, kjoin reports that.
	Essential Need = iota
	// Replaceable is one without data, which is made again whenever it is missing, broken or out of date.
	// Its failure fails a create, and is otherwise a warning.
	Replaceable
	// Optional is one that only a create makes, and that starts after all other containers. Its failure is a warning.
	Optional
)

// Companion is one container that a cluster should have.
type Companion struct {
	Name string
	// Role is set by Of.
	Role state.Role
	Need Need
	// Title is what messages call the companion.
	Title string
	// Engine is the companion's Docker context. Empty is the cluster's first.
	Engine string
	// Program selects the companion's image. With nil, it runs the node image.
	Program *nodeimage.Companion
	// Describe returns the container, less its name and its image, and the files in it.
	// A Replaceable container whose labels differ from these is out of date.
	Describe func(host engine.Info) (engine.Spec, []node.File, error)
	// Kubeconfig, if set, is the path at which a Replaceable container gets an administrator's, before each start.
	Kubeconfig string
	// Networks are those that a Replaceable container is on beside its own.
	Networks []engine.Endpoint
	// Check, if set, tests a container that has just been made and started.
	Check func(ctx context.Context, self state.Container) error
	// Await, if set, returns when an Essential companion serves. The first of the nodes is a ready control plane.
	Await func(ctx context.Context, self state.Container, nodes []state.Container) error
	// Fix and Remedy say how the user gets back an Essential companion that was removed.
	Fix    string
	Remedy failure.Remedy
	// Loss says what the user loses while a Replaceable or Optional companion is down.
	Loss string
}

// Of returns the companions that a Record calls for.
func Of(record *state.Record) (all []Companion) {
	for _, k := range kinds {
		for _, c := range k.of(record) {
			c.Role = k.role
			all = append(all, c)
		}
	}
	return all
}

// In finds the companion's container in a list.
func (c Companion) In(containers []state.Container) (state.Container, bool) {
	at := slices.IndexFunc(containers, c.is)
	if at < 0 {
		return state.Container{}, false
	}
	return containers[at], true
}

func (c Companion) is(container state.Container) bool { return container.Name() == c.Name }

// IsEssential reports whether the cluster needs the companion to work.
func (c Companion) IsEssential() bool { return c.Need == Essential }

// Needed returns a cluster's nodes and the containers of its Essential companions. The Record may be nil.
func Needed(cluster *state.Cluster, record *state.Record) []state.Container {
	needed := cluster.LongRunning()
	if record == nil {
		return needed
	}
	for _, c := range slices.DeleteFunc(Of(record), Companion.IsEssential) {
		needed = slices.DeleteFunc(needed, c.is)
	}
	return needed
}

// Removed returns an error for each node and each Essential companion whose container is gone.
func Removed(cluster *state.Cluster, record *state.Record) (errs []error) {
	for _, n := range cluster.Removed(record) {
		errs = append(errs, cluster.ErrRemoved(n))
	}
	for _, c := range Of(record) {
		if _, found := c.In(cluster.Containers); found || !c.IsEssential() || cluster.IsDown(c.Engine) {
			continue
		}
		gone := failure.Errorf(failure.ErrNotFound, "the container %s was removed", c.Name)
		errs = append(errs, failure.WithRemedy(gone, c.Fix, c.Remedy))
	}
	return errs
}

// RemoveSurplus removes the companions that a Record does not call for, and drops them from the
// cluster's Containers. It keeps containers whose role only a later release knows.
func RemoveSurplus(ctx context.Context, cluster *state.Cluster, record *state.Record) error {
	wanted := Of(record)
	var kept, surplus []state.Container
	for _, container := range cluster.Containers {
		known := slices.ContainsFunc(kinds, func(k kind) bool { return k.role == container.Role })
		if known && !slices.ContainsFunc(wanted, func(c Companion) bool { return c.is(container) }) {
			surplus = append(surplus, container)
		} else {
			kept = append(kept, container)
		}
	}
	cluster.Containers = kept
	return plan.Each(surplus, func(c state.Container) error { return c.Remove(ctx) })
}

// Programs returns the Program of each companion that has one.
func Programs(companions []Companion) (programs []nodeimage.Companion) {
	for _, c := range companions {
		if c.Program != nil {
			programs = append(programs, *c.Program)
		}
	}
	return programs
}
