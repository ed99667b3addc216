package kubeadm

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/patch"
)

// Marks are what kubeadm itself puts on a node's Node object, once. The kubelet does
// not set them again if it has to register anew.
type Marks struct {
	Labels, Annotations map[string]string
	Taints              []corev1.Taint
}

// keepsSocketInFile is the first release whose kubeadm no longer annotates a Node with its CRI socket.
const keepsSocketInFile release = 34

func (r *renderer) marks(facts Facts) (marks Marks, err error) {
	node := r.nodeDocument()
	if r.release < keepsSocketInFile {
		socket := patch.Get[string](node.tree, "nodeRegistration", "criSocket")
		marks.Annotations = map[string]string{"kubeadm.alpha.kubernetes.io/cri-socket": socket}
	}
	skipped := facts.Skips("mark-control-plane") || facts.Skips("control-plane-join/mark-control-plane")
	if r.Node.Role != config.ControlPlane || skipped {
		return marks, nil
	}
	// The role's label has the key of its taint.
	marks.Labels = map[string]string{controlPlaneTaint: "", corev1.LabelNodeExcludeBalancers: ""}
	if listed := node.get("nodeRegistration", "taints"); listed != nil {
		marks.Taints, err = patch.Convert[[]corev1.Taint](listed)
		return marks, err
	}
	marks.Taints = []corev1.Taint{{Key: controlPlaneTaint, Effect: corev1.TaintEffectNoSchedule}}
	return marks, nil
}
