package fake

import (
	"context"
	"net/netip"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
)

func (a api) DNSReplicas(ctx context.Context) ([]kube.DNSReplica, error) {
	return a.w.DNS, a.call(ctx, "DNSReplicas", "", nil)
}

func (a api) ReleaseDNS(ctx context.Context) error { return a.call(ctx, "ReleaseDNS", "", nil) }

func (a api) SpreadDNS(ctx context.Context) error { return a.call(ctx, "SpreadDNS", "", nil) }

// WithdrawDNS records the lowest of the hosts as the call's target.
func (a api) WithdrawDNS(ctx context.Context, hosts []netip.Addr) error {
	return a.call(ctx, "WithdrawDNS", slices.MinFunc(hosts, netip.Addr.Compare).String(), nil)
}
