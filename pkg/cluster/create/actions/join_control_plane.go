package actions

import (
	"context"

	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/kubeadm"
	"github.com/kjoin/kjoin/pkg/node"
)

// JoinControlPlane is [JoinWorker] for a control plane. It first copies the cluster's
// shared keys to the node. etcd takes one new member at a time.
func JoinControlPlane(ctx context.Context, n node.Node, in kubeadm.Input, to Target) error {
	if err := join(ctx, n, in, to, to.shared); err != nil {
		return err
	}
	// From now on, the node talks to its own API server.
	hosts := node.File{Path: nodefs.Hosts, Mode: 0o644, Data: []byte(hostsLine(in.Addresses[0], in) + "\n")}
	if err := n.WriteFiles(ctx, hosts); err != nil {
		return err
	}
	return n.Run(ctx, node.Command{Args: []string{nodefs.Network}})
}
