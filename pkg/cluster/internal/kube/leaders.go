package kube

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func leaderLeases() []string { return []string{"kube-controller-manager", "kube-scheduler"} }

// holder returns the node that holds a lease, and when it last said so.
func holder(lease *coordinationv1.Lease) (node string, renewed time.Time, held bool) {
	if lease.Spec.HolderIdentity == nil || *lease.Spec.HolderIdentity == "" || lease.Spec.RenewTime == nil {
		return "", time.Time{}, false
	}
	node, _, _ = strings.Cut(*lease.Spec.HolderIdentity, "_")
	return node, lease.Spec.RenewTime.Time, true
}

func (c *client) ReleaseLeaders(ctx context.Context, gone func(node string, renewed time.Time) bool) error {
	leases := c.CoordinationV1().Leases(metav1.NamespaceSystem)
	return retryCall(ctx, func() error {
		for _, name := range leaderLeases() {
			lease, err := leases.Get(ctx, name, metav1.GetOptions{})
			if apierrors.IsNotFound(err) {
				continue
			}
			if err != nil {
				return err
			}
			if node, renewed, held := holder(lease); held && gone(node, renewed) {
				// This is how a leader steps down. The update fails if another has taken over.
				released := lease.DeepCopy()
				released.Spec.HolderIdentity = new("")
				if err := update(ctx, leases, lease, released); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (c *client) AwaitLeaders(ctx context.Context, since time.Time) error {
	leases := c.CoordinationV1().Leases(metav1.NamespaceSystem)
	for _, name := range leaderLeases() {
		// With --leader-elect=false there is no lease.
		if _, err := leases.Get(ctx, name, metav1.GetOptions{}); apierrors.IsNotFound(err) {
			continue
		}
		err := await(ctx, leases, "lease", name, func(lease *coordinationv1.Lease) error {
			if _, renewed, held := holder(lease); !held || renewed.Before(since) {
				return fmt.Errorf("no %s is running", name)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *client) AwaitEndpointRemoved(ctx context.Context, addresses []netip.Addr) error {
	return await(ctx, c.DiscoveryV1().EndpointSlices(metav1.NamespaceDefault), "EndpointSlice", "kubernetes", func(slice *discoveryv1.EndpointSlice) error {
		for _, endpoint := range slice.Endpoints {
			for _, address := range addresses {
				if slices.Contains(endpoint.Addresses, address.String()) {
					return fmt.Errorf("the API's Service still leads to %s", address)
				}
			}
		}
		return nil
	})
}
