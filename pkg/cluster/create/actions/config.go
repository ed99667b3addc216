// Package actions turns nodes into a Kubernetes cluster with kubeadm. Each action is
// a plain function on a [node.Node]:
//
//   - [Config] writes a node's kubeadm configuration;
//   - [Init] starts the bootstrap control plane;
//   - [JoinControlPlane] and [JoinWorker] join a further node to it.
//
// The nodes must be kjoin's own, which have its programs in /usr/local/lib/kjoin.
// Package cluster decides when each action runs.
package actions

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/pki"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/kubeadm"
	"github.com/kjoin/kjoin/pkg/node"
)

const kubeletPKI = "/var/lib/kubelet/pki/"

// Config renders a node's kubeadm configuration and writes it to the node. The node
// also gets some keys, each unless it has a file at that path already.
func Config(ctx context.Context, n node.Node, in kubeadm.Input, keys ...node.File) (kubeadm.Output, error) {
	out, err := kubeadm.Render(in)
	if err != nil {
		return out, err
	}
	serving, err := servingCertificate(in, out.Facts)
	if err != nil {
		return out, err
	}
	return out, writeConfig(ctx, n, in, out, slices.Concat(keys, serving))
}

// RewriteConfig replaces the kubeadm configuration of a node that has joined. It restarts nothing.
func RewriteConfig(ctx context.Context, n node.Node, in kubeadm.Input) error {
	out, err := kubeadm.Render(in)
	if err != nil {
		return err
	}
	return n.WriteFiles(ctx, secret(nodefs.KubeadmConfig, out.Config), kindConfig(in, out))
}

// servingCertificate returns the certificate and key of a control plane's controller manager and scheduler, if the cluster uses one.
func servingCertificate(in kubeadm.Input, cluster kubeadm.Facts) ([]node.File, error) {
	if cluster.ServingCertificate == "" {
		return nil, nil
	}
	certificate, key, err := pki.SelfSigned("localhost", clock(in))
	return []node.File{secret(cluster.ServingCertificate, append(certificate, key...))}, err
}

func writeConfig(ctx context.Context, n node.Node, in kubeadm.Input, out kubeadm.Output, keys []node.File) error {
	// The kubelet would spend its first second on two RSA keys for this certificate.
	certificate, key, err := pki.SelfSigned(out.RegisteredName, clock(in))
	if err != nil {
		return err
	}
	files := slices.Concat(keys, []node.File{readable(kubeletPKI+"kubelet.crt", certificate), secret(kubeletPKI+"kubelet.key", key)})
	files = append(files, kindConfig(in, out), readable(nodefs.KindVersion, []byte(in.Version)))
	for i := range files {
		files[i].Path = nodefs.Keys + files[i].Path
	}
	if in.Bootstrap {
		files = append(files, secret(nodefs.HoldKubelet, nil))
	}
	if out.DraftConfig != nil {
		files = append(files, secret(nodefs.DraftConfig, out.DraftConfig))
	}
	return n.WriteFiles(ctx, append(files, secret(nodefs.KubeadmConfig, out.Config))...)
}

// clock returns the time from which a node's certificates are valid.
func clock(in kubeadm.Input) time.Time { return cmp.Or(in.Host.Time, time.Now()) }

func secret(path string, data []byte) node.File {
	return node.File{Path: path, Mode: 0o600, Data: data}
}

func readable(path string, data []byte) node.File {
	return node.File{Path: path, Mode: 0o644, Data: data}
}

// runKubeadm runs kubeadm with the configuration that Config wrote. With no arguments, it does nothing.
func runKubeadm(ctx context.Context, n node.Node, args []string, env ...string) error {
	if len(args) == 0 {
		return nil
	}
	return n.Run(ctx, node.Command{Args: append([]string{nodefs.Kubeadm}, args...), Env: env})
}
