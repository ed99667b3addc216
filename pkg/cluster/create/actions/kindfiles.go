package actions

import (
	"bytes"

	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/kubeadm"
	"github.com/kjoin/kjoin/pkg/node"
)

// kindConfig returns the file that scripts written for kind read. kjoin does not read it. As with kind,
// every node has the documents of both init and join, so that any phase of kubeadm takes them.
func kindConfig(in kubeadm.Input, own kubeadm.Output) node.File {
	other := in
	other.Bootstrap = !in.Bootstrap
	if in.Bootstrap {
		other.JoinEndpoint = in.Endpoint
	}
	documents := [][]byte{own.Config}
	// A node's patch may not fit the documents that the node does not use.
	if unused, err := kubeadm.Render(other); err == nil && in.Bootstrap {
		documents = [][]byte{own.Config, unused.Config}
	} else if err == nil {
		documents = [][]byte{unused.Config, own.Config}
	}
	return secret(nodefs.KindKubeadmConfig, bytes.Join(documents, []byte("---\n")))
}
