package state

import "net/netip"

// Peer is another cluster that a cluster is connected to. Each of the two has the other in its Record.
type Peer struct {
	Name string `json:"name"`
	ID   string `json:"id"`
	// Listed says that this cluster's config names the peer. A connection lasts while either config asks for it.
	Listed bool `json:"listed,omitempty"`
	// Network is its Docker network, and Router its router's address there.
	Network string     `json:"network"`
	Router  netip.Addr `json:"router"`
	// Ranges are those of its pods, of its Services and, unless the two share it, of its network.
	Ranges []netip.Prefix `json:"ranges"`
}

// ListedPeers returns what the cluster's config would have under connect.
func (r *Record) ListedPeers() (names []string) {
	for _, peer := range r.Peers {
		if peer.Listed {
			names = append(names, peer.Name)
		}
	}
	return Union(names)
}
