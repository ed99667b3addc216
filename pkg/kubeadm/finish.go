package kubeadm

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/patch"
)

// finish adds kjoin's own settings to the patched documents.
func (r *renderer) finish() error {
	node := r.nodeDocument()
	if r.Bootstrap {
		r.addDefaults()
		r.withholdToken(node)
		r.document(clusterKind).addStrings(certSANs, r.ExtraSANs...)
	}
	r.keepAPIPort(node)
	r.finishTimeouts(node)
	r.finishPhases(node)
	r.finishLabels(node)
	if err := r.finishName(node); err != nil {
		return err
	}
	if err := r.finishTaints(node); err != nil {
		return err
	}
	return r.reserveResources(node)
}

// withholdToken has kubeadm create the login token in place of the one that only finds the
// CA, which the caller creates. kubeadm (1.34) cannot make a token that does not log in: it
// gives each a group, and then refuses the group unless the usages include authentication.
func (r *renderer) withholdToken(init *document) {
	for _, item := range patch.Get[patch.List](init.tree, "bootstrapTokens") {
		if token, _ := item.(patch.Object); r.LoginToken != "" && token["token"] == patch.Value(r.Token) {
			token["token"], token["usages"] = r.LoginToken, patch.List{"authentication"}
		}
	}
}

// keepAPIPort undoes a patch of the API server's port. The published port, the load
// balancer and the nodes' packet rules all lead to apiPort.
func (r *renderer) keepAPIPort(node *document) {
	const ignored = "a patch of %s has no effect: in a node the API server listens on %d; networking.apiServerPort sets its port on the host"
	path := []string{"controlPlane", "localAPIEndpoint", "bindPort"}
	if r.Bootstrap {
		path = path[1:]
		cluster := r.document(clusterKind)
		if port, set := cluster.args(apiServerArgs).get("secure-port"); set && port != strconv.Itoa(apiPort) {
			r.warnf(ignored, "secure-port", apiPort)
			cluster.setArgs(apiServerArgs, cluster.args(apiServerArgs).without("secure-port"))
		}
	}
	if port := patch.Get[int64](node.tree, path...); port != 0 && port != apiPort {
		r.warnf(ignored, dotted(path), apiPort)
		patch.Set(node.tree, int64(apiPort), path...)
	}
}

// warnOfRepeats names the arguments whose repeats v1beta3's map cannot hold.
func (r *renderer) warnOfRepeats(path []string, all args) {
	seen := map[string]bool{}
	for _, each := range all {
		if seen[each.Name] {
			r.warnf("%s has %s more than once, and only the last counts: a repeat needs Kubernetes %s", dotted(path), each.Name, kubeadmTakesV1beta4)
		}
		seen[each.Name] = true
	}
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
				r.warnOfRepeats(path, kept)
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
	return a.Value == "" && a.Name == "provider-id"
}

// finishName gives kubeadm the name under which the kubelet will register. kubeadm puts its own
// in the kubelet's certificate, and the API server lets a kubelet register under no other.
func (r *renderer) finishName(node *document) error {
	path := []string{"nodeRegistration", "name"}
	override, _ := node.args(kubeletArgs).get("hostname-override")
	given := patch.Get[string](node.tree, path...)
	// The kubelet does the same to its flag.
	name := strings.ToLower(strings.TrimSpace(cmp.Or(override, given, r.NodeName)))
	if r.out.RegisteredName = name; name == cmp.Or(given, r.NodeName) && name == r.NodeName {
		return nil
	}
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return fmt.Errorf("a patch registers the node %s as %q, but a node's name has only letters, digits, '-' and '.'", r.NodeName, name)
	}
	patch.Set(node.tree, name, path...)
	return nil
}
