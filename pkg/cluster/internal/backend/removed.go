package backend

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/companion"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// WarnOfRemoved names each container that was removed without kjoin, and what mends the cluster.
func (c *Cluster) WarnOfRemoved() {
	for _, removed := range companion.Removed(c.Cluster, c.Record) {
		gone := failure.Describe(removed)
		c.Events.Advisef(event.Warning, gone.Remedy, "%v; %s", gone.Err, gone.Fix)
	}
}

// DownAddresses returns the addresses of the nodes that are stopped, paused, disconnected, removed or out of reach.
func (c *Cluster) DownAddresses() (addresses []netip.Addr) {
	for _, n := range c.Nodes() {
		if !n.Up() {
			addresses = append(addresses, n.Addresses...)
		}
	}
	for _, n := range append(c.Removed(c.Record), c.Unseen(c.Record)...) {
		addresses = append(addresses, network.Of(c.Record).Node(n.Slot)...)
	}
	return addresses
}

// deletionLag is how long after one container of a cluster `delete cluster` may get to the others.
const deletionLag = 2 * time.Second

// WhyFailed returns a command's error or, if the cluster was deleted under the command,
// true and an error that says so. Deleting takes no lock.
func WhyFailed(ctx context.Context, cluster *state.Cluster, cause error) (deleted bool, err error) {
	controlPlanes := cluster.With(state.ControlPlane)
	if cause == nil || ctx.Err() != nil || len(controlPlanes) == 0 {
		return false, cause
	}
	patience := time.Duration(0)
	if errors.Is(cause, failure.ErrLost) {
		patience = deletionLag
	}
	ctx, cancel := deadline.Within(ctx, 2*deletionLag)
	defer cancel()
	for began := time.Now(); !allGone(ctx, controlPlanes); time.Sleep(100 * time.Millisecond) {
		if time.Since(began) >= patience || ctx.Err() != nil {
			return false, cause
		}
	}
	var names []string
	for _, c := range controlPlanes {
		names = append(names, c.Name())
	}
	// A restore or an apply has replaced the containers.
	if now, err := cluster.Again(ctx); err == nil && now.ID == cluster.ID &&
		(now.Generation > cluster.Generation || !allGone(ctx, now.Named(names...).Containers)) {
		return false, cause
	}
	return true, failure.Errorf(failure.ErrNotFound, "the cluster %q is gone: it was deleted while this command ran", cluster.Name)
}

func allGone(ctx context.Context, containers []state.Container) bool {
	for _, c := range containers {
		if details, err := c.Inspect(ctx); !errors.Is(err, failure.ErrNotFound) && !details.Dying() {
			return false
		}
	}
	return true
}
