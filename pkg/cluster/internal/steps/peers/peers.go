// Package peers connects clusters. Each side stores the other in its Record, from which its nodes' routes
// and its router follow. So a connection lasts through whatever makes containers from the Record.
package peers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/retry"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/boot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/companion"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// lockPatience is how long another command on a peer is waited for.
const lockPatience = 2 * time.Minute

// Set gives a locked cluster the peers from Decide. It changes its own Record last, so that the same call finishes one that was killed.
func Set(ctx context.Context, cluster *backend.Cluster, peers []state.Peer) error {
	own := cluster.Record
	for _, old := range own.Peers {
		if !slices.ContainsFunc(peers, func(peer state.Peer) bool { return peer.ID == old.ID }) {
			if err := drop(ctx, cluster.Backend, old.Name, own.ID); err != nil {
				return err
			}
		}
	}
	if err := Announce(ctx, cluster.Backend, own, peers); err != nil {
		return err
	}
	return store(ctx, cluster, peers)
}

// Announce connects the other side of each of a cluster's peers.
func Announce(ctx context.Context, b backend.Backend, own *state.Record, peers []state.Peer) error {
	return plan.Each(peers, func(peer state.Peer) error {
		return change(ctx, b, peer.Name, func(other *backend.Cluster) error {
			if slices.ContainsFunc(other.Record.Peers, func(known state.Peer) bool { return known.ID == own.ID }) {
				return nil
			}
			added := describe(own, other.Record)
			others := slices.DeleteFunc(slices.Clone(other.Record.Peers), func(old state.Peer) bool { return old.Name == own.Name })
			if err := checkApart(other.Record, others, added); err != nil {
				return err
			}
			return store(ctx, other, slices.SortedFunc(slices.Values(append(others, added)), byName))
		})
	})
}

// ForgetGone disconnects each cluster from its peers that no longer exist. A failure only warns, since the next call tries again.
func ForgetGone(ctx context.Context, b backend.Backend) {
	clusters, _ := state.List(ctx, b.Engine)
	for _, cluster := range clusters {
		if len(cluster.With(state.Router)) == 0 {
			continue
		}
		record, err := cluster.Record(ctx)
		if err != nil {
			continue
		}
		for _, peer := range record.Peers {
			if slices.ContainsFunc(clusters, func(c *state.Cluster) bool { return c.ID == peer.ID }) {
				continue
			}
			if err := drop(ctx, b, cluster.Name, peer.ID); err != nil {
				b.Events.Warnf("the cluster %q keeps its routes to %q until the next delete: %v", cluster.Name, peer.Name, err)
			}
		}
	}
}

// drop takes the peer with an ID from a cluster, if that exists.
func drop(ctx context.Context, b backend.Backend, name, id string) error {
	err := change(ctx, b, name, func(cluster *backend.Cluster) error {
		return store(ctx, cluster, slices.DeleteFunc(slices.Clone(cluster.Record.Peers), func(peer state.Peer) bool { return peer.ID == id }))
	})
	if errors.Is(err, failure.ErrNotFound) {
		return nil
	}
	return err
}

// change waits for another cluster's lock.
func change(ctx context.Context, b backend.Backend, name string, work func(*backend.Cluster) error) error {
	ctx, cancel := deadline.Within(ctx, lockPatience)
	defer cancel()
	return retry.Until(ctx, 500*time.Millisecond, func() error {
		err := b.Change(ctx, name, "connect", lockPatience, work)
		if err != nil && !errors.Is(err, failure.ErrBusy) {
			return retry.Stop(fmt.Errorf("change the connections of %s: %w", name, err))
		}
		return err
	})
}

// store changes one side. A stopped cluster gets its router at its next start.
func store(ctx context.Context, locked *backend.Cluster, peers []state.Peer) error {
	cluster, record := *locked, *locked.Record
	cluster.Record, record.Peers = &record, peers
	if err := plan.Each(cluster.Nodes(), func(n state.Container) error { return route(ctx, n, network.Of(&record)) }); err != nil {
		return err
	}
	var err error
	if len(peers) > 0 && slices.ContainsFunc(cluster.Complete, state.Container.Running) {
		isRouter := func(c companion.Companion) bool { return c.Role == state.Router }
		_, err = boot.Companions{Cluster: &cluster, Only: isRouter, New: true}.Run(ctx)
	}
	if err == nil {
		err = state.UpdateRecord(ctx, cluster.Engine, cluster.Name, func(r *state.Record) { r.Peers = peers })
	}
	if err != nil {
		return err
	}
	return companion.RemoveSurplus(ctx, cluster.Cluster, &record)
}

// route gives a node the files that a new one would get, and puts them to use.
func route(ctx context.Context, n state.Container, layout network.Layout) error {
	if n.Paused() {
		return failure.WithFix(failure.Errorf(failure.ErrRefused, "the node %s is paused", n.Name()), "resume its cluster")
	}
	rules, err := n.ReadFile(ctx, nodefs.RulesIPv4)
	if err != nil {
		return err
	}
	err = n.WriteFiles(ctx,
		node.File{Path: nodefs.Routes, Mode: 0o644, Data: layout.Routes(n.Slot)},
		node.File{Path: nodefs.RulesIPv4, Mode: 0o644, Data: layout.WithPeerRules(rules)})
	if err != nil || !n.Running() {
		return err
	}
	return n.Run(ctx, node.Command{Args: nodefs.Script("set-peers", layout.Router()[0].String())})
}
