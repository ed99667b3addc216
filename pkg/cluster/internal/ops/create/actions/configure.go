package actions

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/pki"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

const kubeletPKI = "/var/lib/kubelet/pki/"

func secret(path string, data []byte) engine.File {
	return engine.File{Path: path, Mode: 0o600, Data: data}
}

// MakeSigningKey makes a new cluster's key for service account tokens.
func (e *Env) MakeSigningKey(context.Context) error {
	generate := pki.SigningKey
	if e.SigningKey != nil {
		generate = e.SigningKey
	}
	private, public, err := generate()
	folder := e.Record.Facts.CertificatesDir
	e.signingKey = []engine.File{secret(folder+"/sa.key", private), secret(folder+"/sa.pub", public)}
	return err
}

// ReadShared reads the Source's CA and, for controlPlanes, all else that they
// must have in common.
func (e *Env) ReadShared(ctx context.Context, controlPlanes bool) error {
	names := []string{"ca.crt", "ca.key"}
	if controlPlanes {
		names = append(names, "sa.key", "sa.pub", "front-proxy-ca.crt", "front-proxy-ca.key", "etcd/ca.crt", "etcd/ca.key")
	}
	read := map[string][]byte{}
	for _, name := range names {
		path := e.Record.Facts.CertificatesDir + "/" + name
		data, err := e.Engine.ReadFile(ctx, e.Source.ID, path)
		// An external CA or etcd has no key here.
		if errors.Is(err, failure.ErrNotFound) && name != "ca.crt" {
			continue
		}
		if err != nil {
			return err
		}
		read[name], e.shared = data, append(e.shared, secret(path, data))
	}
	var err error
	if e.caHash, err = pki.Pin(read["ca.crt"]); err == nil && read["ca.key"] != nil && !e.Record.Facts.CustomSigning {
		e.authority, err = pki.NewAuthority(read["ca.crt"], read["ca.key"])
	}
	if err != nil {
		return fmt.Errorf("the cluster's CA: %w", err)
	}
	return nil
}

// Configure gives a booted node its kubeadm documents, and the keys that it
// would take long to make or to ask for. The node's kubeadm script unpacks
// those, and leaves any file that the user has put in their place.
func (e *Env) Configure(ctx context.Context, node *Node) error {
	documents, err := e.kubeadmConfig(node)
	if err != nil {
		return err
	}
	// Certificates date from the engine's clock, which may not be this machine's.
	name := strings.ToLower(node.Kubeadm.RegisteredName)
	certificate, key, err := pki.KubeletServing(name, node.Started)
	if err != nil {
		return err
	}
	keys := []engine.File{secret(kubeletPKI+"kubelet.crt", certificate), secret(kubeletPKI+"kubelet.key", key)}
	switch {
	case node.Bootstrap:
		keys = slices.Concat(keys, e.signingKey)
	case node.IsControlPlane():
		keys = slices.Concat(keys, e.shared)
	}
	if !node.Bootstrap && e.authority != nil {
		pair, err := e.authority.KubeletClient(name, node.Started)
		if err != nil {
			return err
		}
		keys = append(keys, secret(kubeletPKI+"kubelet-client-first.pem", pair))
	}
	archive, err := engine.Tar(keys)
	if err != nil {
		return err
	}
	return e.Engine.WriteFiles(ctx, node.ID, []engine.File{documents, secret("/etc/kjoin/keys.tar", archive.Bytes())})
}
