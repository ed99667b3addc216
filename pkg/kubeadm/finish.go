package kubeadm

import (
	"bytes"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/patch"
)

// finish adds kjoin's own settings to the patched documents.
func (r *renderer) finish() error {
	node := r.nodeDocument()
	if r.Bootstrap {
		r.addDefaults()
		r.document(clusterKind).addStrings(certSANs, r.ExtraSANs...)
	}
	r.finishTimeouts(node)
	r.finishPhases(node)
	r.finishLabels(node)
	r.out.RegisteredName = r.registeredName(node)
	if err := r.finishTaints(node); err != nil {
		return err
	}
	return r.reserveResources(node)
}

// finishTimeouts moves v1beta3's timeouts to their v1beta4 fields, and sets
// the timeouts that no patch has set.
func (r *renderer) finishTimeouts(node *document) {
	old, path, newNames := node, []string{"discovery", "timeout"}, []string{"discovery", "tlsBootstrap"}
	if r.Bootstrap {
		old, path = r.document(clusterKind), []string{"apiServer", "timeoutForControlPlane"}
		newNames = []string{"controlPlaneComponentHealthCheck"}
	}
	if r.release < kubeadmTakesV1beta4 {
		if r.Timeout > 0 {
			old.setDefault(r.Timeout.String(), path...)
		}
		return
	}
	if deadline := patch.Take(old.tree, path...); deadline != nil {
		for _, name := range newNames {
			node.setDefault(deadline, "timeouts", name)
		}
	}
	if r.Timeout > 0 {
		for _, name := range []string{
			"controlPlaneComponentHealthCheck", "kubeletHealthCheck", "kubernetesAPICall", "etcdAPICall", "discovery", "tlsBootstrap",
		} {
			node.setDefault(r.Timeout.String(), "timeouts", name)
		}
	}
}

// finishPhases completes skipPhases. It omits preflight, which the caller skips by a flag.
func (r *renderer) finishPhases(node *document) {
	listed, _ := patch.Take(node.tree, "skipPhases").(patch.List)
	var phases []string
	for _, phase := range listed {
		if name, _ := phase.(string); name != "" && name != preflightPhase {
			phases = append(phases, name)
		}
	}
	if r.Bootstrap {
		cluster := r.document(clusterKind).tree
		if r.Cluster.Networking.KubeProxyMode == config.NoProxy || patch.Get[bool](cluster, "proxy", "disabled") {
			phases = append(phases, proxyPhase)
		}
		if patch.Get[bool](cluster, "dns", "disabled") {
			phases = append(phases, dnsPhase)
		}
	}
	node.addStrings([]string{"skipPhases"}, phases...)
}

// encode writes the documents in the API version that kubeadm is given.
func (r *renderer) encode() ([]byte, error) {
	texts := make([][]byte, len(r.documents))
	for i, d := range r.documents {
		version := r.release.outputVersion(d.kind)
		d.tree["kind"], d.tree["apiVersion"] = d.kind, version
		delete(d.tree, "metadata")
		if token := patch.Get[patch.Object](d.tree, "discovery", "bootstrapToken"); !patch.Get[bool](token, "unsafeSkipCAVerification") {
			delete(token, "unsafeSkipCAVerification")
		}
		for _, path := range argPaths[d.kind] {
			switch kept := slices.DeleteFunc(d.args(path), isPlaceholder); {
			case len(kept) == 0:
				patch.Take(d.tree, path...)
			case version == v1beta3:
				patch.Set(d.tree, kept.asMap(), path...)
			default:
				d.setArgs(path, kept)
			}
		}
		var err error
		if texts[i], err = yaml.Marshal(d.tree); err != nil {
			return nil, err
		}
	}
	return bytes.Join(texts, []byte("---\n")), nil
}

// isPlaceholder reports whether an argument is an empty one that exists only so that
// JSON patches find kind's indexes.
func isPlaceholder(a arg) bool {
	return a.Value == "" && slices.Contains([]string{"runtime-config", "provider-id", labelsFlag}, a.Name)
}
