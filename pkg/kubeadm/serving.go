package kubeadm

import (
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/internal/patch"
)

// useServingCertificate makes the controller manager and the scheduler serve with a
// certificate from a file, and returns its path, or "" if a patch has chosen otherwise.
// Each would start by making two RSA keys for a self-signed one, which takes up to a
// second. The caller puts that file, with its key, on every control plane.
func (r *renderer) useServingCertificate() string {
	if !r.Bootstrap {
		return ""
	}
	cluster := r.document(clusterKind)
	// Under this gate they do not run as root, and could not read the file.
	if patch.Get[bool](cluster.tree, "featureGates", "RootlessControlPlane") {
		return ""
	}
	for _, flag := range slices.Concat(cluster.args(controllerArgs), cluster.args(schedulerArgs)) {
		if strings.HasPrefix(flag.Name, "tls-cert") || flag.Name == "cert-dir" {
			return ""
		}
	}
	const file = nodefs.ServingCertificate
	for _, path := range [][]string{controllerArgs, schedulerArgs} {
		cluster.defaultArg(path, "tls-cert-file", file)
		cluster.defaultArg(path, "tls-private-key-file", file)
		volume := patch.Object{"name": "serving-certificate", "hostPath": file, "mountPath": file, "readOnly": true, "pathType": "File"}
		patch.Set(cluster.tree, append(patch.Get[patch.List](cluster.tree, path[0], "extraVolumes"), volume), path[0], "extraVolumes")
	}
	return file
}
