package kubeadm

import (
	"context"
	"fmt"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/pki"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/node"
)

// SignKubeletCertificate issues the kubelet's self-signed certificate again, with the same key.
func (d driver) SignKubeletCertificate(ctx context.Context, n, controlPlane state.Container) (changed bool, _ error) {
	ca, err := d.readAuthority(ctx, "ca", []state.Container{controlPlane})
	if err != nil {
		return false, err
	}
	if ca == nil {
		return false, failure.Errorf(failure.ErrRefused, "the kubelet's certificate cannot be signed for metrics: %w", errNoIssuer)
	}
	file := node.File{Path: kubeletServing, Mode: 0o644}
	if file.Data, err = n.ReadFile(ctx, file.Path); err != nil {
		return false, err
	}
	leaf, err := pki.Leaf(file.Data)
	if err != nil {
		return false, fmt.Errorf("%s: %w", file.Path, err)
	}
	leaf.IPAddresses = nil
	for _, address := range network.Of(d.record).NodeIPs(n.Slot) {
		leaf.IPAddresses = append(leaf.IPAddresses, address.AsSlice())
	}
	// It counts from when the old one did, which no clock disagrees with.
	if file.Data, err = ca.Renew(leaf, leaf.NotBefore); err != nil {
		return false, err
	}
	return true, n.WriteFiles(ctx, file)
}
