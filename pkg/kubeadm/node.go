package kubeadm

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/nodesettings"
	"github.com/kjoin/kjoin/pkg/internal/patch"
	"github.com/kjoin/kjoin/pkg/kubeadm/internal/upstream"
)

const (
	labelsFlag = "node-labels"
	taintsFlag = "register-with-taints"

	controlPlaneTaint = "node-role.kubernetes.io/control-plane"
)

// finishLabels moves to APILabels the labels that the kubelet refuses in
// --node-labels, and the node's labels that a patch has removed from that flag.
func (r *renderer) finishLabels(node *document) {
	flags := node.args(kubeletArgs)
	byKubelet, byAPI := map[string]string{}, nodesettings.Labels(r.Node)
	for _, flag := range flags {
		if flag.Name != labelsFlag {
			continue
		}
		for pair := range strings.SplitSeq(flag.Value, ",") {
			key, value, _ := strings.Cut(pair, "=")
			key, value = strings.TrimSpace(key), strings.TrimSpace(value)
			switch {
			case key == "":
			case kubeletMaySet(key):
				byKubelet[key] = value
				delete(byAPI, key)
			default:
				byAPI[key] = value
			}
		}
	}
	node.setArgs(kubeletArgs, flags.set(labelsFlag, nodesettings.JoinPairs(byKubelet)))
	if len(byAPI) > 0 {
		r.out.APILabels = byAPI
	}
}

func kubeletMaySet(label string) bool {
	domain, _, prefixed := strings.Cut(label, "/")
	reserved := strings.HasSuffix("."+domain, ".kubernetes.io") || strings.HasSuffix("."+domain, ".k8s.io")
	return !prefixed || !reserved || upstream.IsKubeletLabel(label)
}

// finishTaints adds the node's taints to those from patches.
func (r *renderer) finishTaints(node *document) error {
	path := []string{"nodeRegistration", "taints"}
	patched := node.get(path...) != nil
	if len(r.Node.Taints) == 0 {
		return nil
	}
	taints, err := patch.Convert[[]corev1.Taint](node.get(path...))
	if err != nil {
		return err
	}
	if !patched && r.Node.Role == config.ControlPlane {
		// kubeadm adds this one only when it is given no list.
		taints = append(taints, corev1.Taint{Key: controlPlaneTaint, Effect: corev1.TaintEffectNoSchedule})
	}
	flag, overridden := node.args(kubeletArgs).get(taintsFlag)
	inFlag := strings.FieldsFunc(flag, func(c rune) bool { return c == ',' })
	for _, each := range r.Node.Taints {
		taint := corev1.Taint{Key: each.Key, Value: each.Value, Effect: corev1.TaintEffect(each.Effect)}
		if !slices.ContainsFunc(taints, func(other corev1.Taint) bool { return taint.MatchTaint(&other) }) {
			taints = append(taints, taint)
		}
		// The API server refuses a Node with the same key and effect twice.
		if !slices.ContainsFunc(inFlag, func(other string) bool { return sameTaint(other, each) }) {
			inFlag = append(inFlag, taint.ToString())
		}
	}
	if overridden {
		// kubeadm passes a worker's taints in this flag, and a patch's value replaces them.
		node.setArgs(kubeletArgs, node.args(kubeletArgs).set(taintsFlag, strings.Join(inFlag, ",")))
	}
	list, err := patch.Convert[patch.List](taints)
	patch.Set(node.tree, list, path...)
	return err
}

// sameTaint compares a taint with one written as key=value:effect.
func sameTaint(text string, taint config.Taint) bool {
	pair, effect, _ := strings.Cut(text, ":")
	key, _, _ := strings.Cut(pair, "=")
	return key == taint.Key && effect == taint.Effect
}

func (r *renderer) reserveResources(node *document) error {
	reserved, err := nodesettings.Reserved(r.Node.Resources, r.Host.CPUs, r.Host.Memory)
	if err != nil {
		return fmt.Errorf("node %s: %w", r.NodeName, err)
	}
	if len(reserved) > 0 {
		node.defaultArg(kubeletArgs, "system-reserved", nodesettings.JoinPairs(reserved))
	}
	return nil
}
