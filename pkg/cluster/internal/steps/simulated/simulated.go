// Package simulated makes and deletes Nodes that have no container. The Record's config has their groups,
// from which the simulator's container follows, and the API says which of them exist.
package simulated

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/boot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/checkpoint"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/companion"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Check refuses simulated nodes in a cluster that they would harm.
func Check(networking config.Networking, ranges state.Ranges, groups []config.SimulatedNodes) error {
	if len(groups) > 0 && (networking.DisableDefaultCNI || ranges.AllocatesNodeCIDRs) {
		return failure.Errorf(failure.ErrRefused, "simulated nodes need kjoin's own pod network, since any other would give them the real nodes' pod ranges")
	}
	return nil
}

// Start runs the simulator of a cluster whose Record has simulated nodes.
func Start(ctx context.Context, cluster *backend.Cluster, api kube.API) error {
	isSimulator := func(c companion.Companion) bool { return c.Role == state.Simulator }
	if _, err := (boot.Companions{Cluster: cluster, Only: isSimulator, New: true}).Run(ctx); err != nil {
		return err
	}
	// An earlier release has made kube-proxy without this.
	return api.EditAddons(ctx, distro.AvoidSimulatedNodes)
}

// Make makes the changes in a locked cluster, and in its checkpoint, since a reset does not rewind nodes.
func (c Changes) Make(ctx context.Context, locked *backend.Cluster, api kube.API, via state.Container) error {
	// A Node never outlives its group in the Record, or else it could lose its simulator.
	if err := api.DeleteSimulated(ctx, c.Delete); err != nil {
		return err
	}
	cluster, record, cfg := *locked, *locked.Record, *locked.Record.Config
	cluster.Record, record.Config, cfg.SimulatedNodes = &record, &cfg, c.Groups
	err := state.UpdateRecord(ctx, cluster.Engine, cluster.Name, func(r *state.Record) { r.Config.SimulatedNodes = c.Groups })
	if err == nil && len(c.Groups) > 0 {
		err = Start(ctx, &cluster, api)
	} else if err == nil {
		err = companion.RemoveSurplus(ctx, cluster.Cluster, &record)
	}
	if err == nil {
		err = api.CreateSimulated(ctx, c.Create)
	}
	if err != nil {
		return err
	}
	return checkpoint.IfAny(ctx, &cluster, via, func(store *checkpoint.Store) error { return store.AmendKeys(ctx, c.keys()) })
}

// Created returns the names of the new Nodes.
func (c Changes) Created() (names []string) {
	for _, object := range c.Create {
		names = append(names, object.Name)
	}
	return names
}

func (c Changes) keys() (keys []string) {
	for _, name := range state.Union(c.Delete, c.Created()) {
		keys = append(keys, checkpoint.Key(checkpoint.Nodes, name), checkpoint.Key("leases", corev1.NamespaceNodeLease+"/"+name))
	}
	return keys
}
