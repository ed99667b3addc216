package kubeadm

import (
	"context"
	"crypto/x509"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/kubeconfig"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/pki"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
)

// ForClients gives the entry an RSA key if it has an ECDSA key that the user did not ask for.
// Earlier releases made those, and some clients cannot read them.
func (d driver) ForClients(
	ctx context.Context, controlPlane state.Container, entry kubeconfig.Entry,
) (kubeconfig.Entry, error) {
	old, err := pki.Leaf(entry.Cert)
	if err != nil || old.PublicKeyAlgorithm != x509.ECDSA || asksForECDSA(d.record) {
		return entry, nil //nolint:nilerr // the client says what is wrong with a certificate
	}
	cas, err := d.readAuthorities(ctx, []state.Container{controlPlane})
	at := slices.IndexFunc(cas, func(ca *pki.Authority) bool { return ca.Issued(old) })
	if err != nil || at < 0 {
		return entry, err
	}
	key, err := pki.NewKey()
	if err != nil {
		return entry, err
	}
	pair, err := pki.Reissue(old, key, cas[at])
	entry.Cert, entry.Key = pair.Public, pair.Private
	return entry, err
}

// asksForECDSA reports whether a patch names that algorithm, or its feature gate.
func asksForECDSA(record *state.Record) bool {
	cfg := record.Config
	patches, operations := slices.Clone(cfg.KubeadmConfigPatches), slices.Clone(cfg.KubeadmConfigPatchesJSON6902)
	for _, n := range cfg.Nodes {
		patches = append(patches, n.KubeadmConfigPatches...)
		operations = append(operations, n.KubeadmConfigPatchesJSON6902...)
	}
	for _, operation := range operations {
		patches = append(patches, operation.Patch)
	}
	return slices.ContainsFunc(patches, func(text string) bool { return strings.Contains(text, "ECDSA") })
}
