package state

import (
	"slices"

	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Work is what an apply does to a cluster. The Record holds the part that has begun, until it has ended or is
// undone. Each part makes something match a config, so the next apply can do it again, for any config.
type Work struct {
	Upgrade bool `json:"upgrade,omitempty"`
	// Schedulable names the Nodes that were not cordoned before the upgrade.
	Schedulable []string `json:"schedulable,omitempty"`
	// Companions makes the local registry and the pull cache.
	Companions bool `json:"companions,omitempty"`
	// Nodes has the work on each node, by its slot.
	Nodes map[int]NodeWork `json:"nodes,omitempty"`
	// Shared names the settings that the distribution keeps in the API.
	Shared []string `json:"shared,omitempty"`
	// Reserve keeps ordinary pods off the control planes, once the cluster has its first workers.
	Reserve bool `json:"reserve,omitempty"`
}

// NodeWork is what an apply does to one node.
type NodeWork struct {
	// Before is the node's part of the config that counts until the work has ended.
	Before config.Node `json:"before"`
	// Container replaces the node's container, and Limits changes those of the container that it has.
	Container bool `json:"container,omitempty"`
	Limits    bool `json:"limits,omitempty"`
	// Containerd rewrites containerd's settings and the node's CAs.
	Containerd bool `json:"containerd,omitempty"`
	// Programs are those of the distribution that get new settings.
	Programs []string `json:"programs,omitempty"`
	// Labels has the keys, and Taints the KEY:EFFECT, of those that are set or removed.
	Labels []string `json:"labels,omitempty"`
	Taints []string `json:"taints,omitempty"`
}

// IsEmpty reports whether there is nothing to do.
func (w NodeWork) IsEmpty() bool {
	return !w.Container && !w.Limits && !w.Containerd && len(w.Programs)+len(w.Labels)+len(w.Taints) == 0
}

// With returns the work of both.
func (w NodeWork) With(more NodeWork) NodeWork {
	return NodeWork{
		Before:    w.Before,
		Container: w.Container || more.Container, Limits: w.Limits || more.Limits, Containerd: w.Containerd || more.Containerd,
		Programs: Union(w.Programs, more.Programs), Labels: Union(w.Labels, more.Labels), Taints: Union(w.Taints, more.Taints),
	}
}

// Union returns the sorted texts of some lists, each once.
func Union(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// ChangesSettings reports whether the work has a part that a failure undoes.
func (w Work) ChangesSettings() bool { return w.Companions || len(w.Nodes)+len(w.Shared) > 0 }

// ErrUnfinished returns an error if an apply has left some nodes with other settings than the Record's.
func (r *Record) ErrUnfinished() error {
	if !r.Unfinished.ChangesSettings() {
		return nil
	}
	return failure.WithRemedy(failure.Errorf(failure.ErrRefused, "an apply to the cluster %q has not finished", r.Name),
		"apply the new config again, or the earlier one", r.Remedy(failure.ApplyCluster))
}
