package kube

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// registeredKey annotates a Node that has been given its Registration. One that was deleted, and
// that its kubelet has registered again, lacks it. The node's program restore-node knows it too.
const registeredKey = "kjoin.io/registered"

// Registration is what a Node object has beyond what its kubelet registers it with.
// Each node keeps its own as JSON.
type Registration struct {
	Name        string            `json:"name"`
	PodRanges   []string          `json:"podRanges,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Taints      []corev1.Taint    `json:"taints,omitempty"`
}

// Edit returns the change that gives a Node the Registration.
func (r Registration) Edit() NodeEdit {
	annotations := map[string]string{registeredKey: "true"}
	maps.Copy(annotations, r.Annotations)
	return NodeEdit{PodRanges: r.PodRanges, Labels: r.Labels, Annotations: annotations, Taints: r.Taints}
}

// AllowingWorkloads returns the Registration of a control plane that takes ordinary pods.
func (r Registration) AllowingWorkloads() Registration {
	r.Labels = maps.Clone(r.Labels)
	delete(r.Labels, corev1.LabelNodeExcludeBalancers)
	r.Taints = slices.DeleteFunc(slices.Clone(r.Taints), isControlPlaneTaint)
	return r
}
