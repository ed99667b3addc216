package kubeadm

import (
	"context"
	"fmt"
	"net"
	"slices"

	"k8s.io/client-go/util/cert"

	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/pki"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// addressedFiles returns the text files in which kubeadm and kjoin write a node's addresses.
func addressedFiles(role state.Role) []string {
	files := []string{"/var/lib/kubelet/kubeadm-flags.env", nodefs.Hosts, nodefs.KindKubeadmConfig}
	if role != state.ControlPlane {
		return files
	}
	for _, name := range []string{
		"kubelet.conf", "controller-manager.conf", "scheduler.conf",
		"manifests/etcd.yaml", "manifests/kube-apiserver.yaml", "manifests/kube-controller-manager.yaml", "manifests/kube-scheduler.yaml",
	} {
		files = append(files, "/etc/kubernetes/"+name)
	}
	return append(files, nodefs.KubeadmConfig)
}

// Readdress changes the addresses in the settings and the certificates of a node that is not running.
func (d driver) Readdress(ctx context.Context, n state.Container, move network.Move) error {
	files, err := distro.MovedFiles(ctx, n, move, addressedFiles(n.Role)...)
	if err != nil {
		return err
	}
	if n.Role == state.ControlPlane {
		cas, err := d.readAuthorities(ctx, []state.Container{n})
		if err != nil {
			return err
		}
		// A clone's container has another name.
		names := map[string][]string{"apiserver": {n.Name()}}
		for _, name := range []string{"apiserver", "etcd/server", "etcd/peer"} {
			file := node.File{Path: d.facts.CertificatesDir + "/" + name + ".crt", Mode: 0o644}
			if file.Data, err = n.ReadFile(ctx, file.Path); err == nil {
				file.Data, err = readdressCertificate(file.Data, cas, move, names[name]...)
			}
			if err != nil {
				return fmt.Errorf("give %s the node's new address: %w", file.Path, err)
			}
			files = append(files, file)
		}
	}
	return n.WriteFiles(ctx, files...)
}

// AwaitReaddressed has nothing to wait for: the API server does not check a kubelet's certificate.
func (driver) AwaitReaddressed(context.Context, kube.API, string) error { return nil }

func readdressCertificate(content []byte, cas []*pki.Authority, move network.Move, names ...string) ([]byte, error) {
	chain, err := cert.ParseCertsPEM(content)
	if err != nil {
		return nil, err
	}
	leaf := chain[0]
	at := slices.IndexFunc(cas, func(ca *pki.Authority) bool { return ca.Issued(leaf) })
	if at < 0 {
		return nil, failure.Errorf(failure.ErrRefused, "%w", errNoIssuer)
	}
	for i, address := range leaf.IPAddresses {
		if moved, ok := move[address.String()]; ok {
			leaf.IPAddresses[i] = net.ParseIP(moved)
		}
	}
	for _, name := range names {
		if !slices.Contains(leaf.DNSNames, name) {
			leaf.DNSNames = append(leaf.DNSNames, name)
		}
	}
	// It counts from when the old one did, which no clock disagrees with. A start renews it if it has expired.
	certificate, err := cas[at].Renew(leaf, leaf.NotBefore)
	return pki.ReplaceLeaf(content, certificate), err
}
