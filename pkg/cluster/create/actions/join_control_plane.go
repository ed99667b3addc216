package actions

import (
	"context"
	"slices"

	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/kubeadm"
	"github.com/kjoin/kjoin/pkg/node"
)

// JoinControlPlane is [JoinWorker] for a control plane. It first copies the cluster's
// shared keys to the node. Control planes must join one at a time.
func JoinControlPlane(ctx context.Context, n node.Node, in kubeadm.Input, to Target) error {
	serving, err := servingCertificate(in, to.facts)
	if err != nil {
		return err
	}
	if err := join(ctx, n, in, to, slices.Concat(to.shared, serving)); err != nil {
		return err
	}
	// From now on, the node talks to its own API server.
	hosts := node.File{Path: nodefs.Hosts, Mode: 0o644, Data: []byte(hostsLine(in.Addresses[0], in) + "\n")}
	if err := n.WriteFiles(ctx, hosts); err != nil {
		return err
	}
	return n.Run(ctx, node.Command{Args: []string{nodefs.Network}})
}
