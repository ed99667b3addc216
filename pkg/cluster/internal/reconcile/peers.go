package reconcile

import (
	"cmp"
	"context"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/peers"
)

func (d *decision) describePeers() (changes []string) {
	describe := func(verb string, peers, others []state.Peer) {
		for _, peer := range peers {
			if !slices.ContainsFunc(others, func(other state.Peer) bool { return other.ID == peer.ID }) {
				changes = append(changes, verb+" the cluster "+peer.Name)
			}
		}
	}
	describe("disconnect from", d.Record.Peers, d.peers)
	describe("connect to", d.peers, d.Record.Peers)
	return changes
}

func (d *decision) changePeers(ctx context.Context) error {
	if !d.changesRecord(func(r *state.Record) { r.Peers = d.peers }) {
		return nil
	}
	err := d.limited(ctx, func(ctx context.Context) error {
		return d.Events.Step("change the connections", "", func() error { return peers.Set(ctx, d.Cluster, d.peers) })
	})
	return cmp.Or(err, d.refresh(ctx))
}
