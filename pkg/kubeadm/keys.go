package kubeadm

import (
	"github.com/kjoin/kjoin/pkg/internal/patch"
)

// draftConfig returns the documents with ECDSA in place of kubeadm's default, RSA, or nil if a
// patch has a say in the keys. It changes the documents, so it comes after they are encoded.
func (r *renderer) draftConfig() ([]byte, error) {
	if !r.Bootstrap {
		return nil, nil
	}
	cluster := r.document(clusterKind)
	algorithm := patch.Get[string](cluster.tree, "encryptionAlgorithm")
	gate := func(name string) bool { return patch.Get[bool](cluster.tree, "featureGates", name) }
	// Under RootlessControlPlane, kubeadm gives the keys other owners.
	if algorithm != "" && algorithm != "RSA-2048" || gate("PublicKeysECDSA") || gate("RootlessControlPlane") {
		return nil, nil
	}
	if r.release >= kubeadmTakesV1beta4 {
		// The gate would override the field.
		patch.Take(cluster.tree, "featureGates", "PublicKeysECDSA")
		cluster.tree["encryptionAlgorithm"] = "ECDSA-P256"
	} else {
		patch.Set(cluster.tree, true, "featureGates", "PublicKeysECDSA")
	}
	return r.encode()
}
