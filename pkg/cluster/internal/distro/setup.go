package distro

import (
	"context"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/kubeadm"
)

// Setup adds the distribution's steps to the plan of a command that makes nodes.
type Setup struct {
	Distribution
	Request Request
	Facts   Facts
	Plan    *plan.Plan
	// Joins limits how many workers run kubeadm at once.
	Joins plan.Slots
}

// BootstrapNode is the control plane that other nodes join, and whose API the command uses.
type BootstrapNode struct {
	Name      string
	Container plan.Result[state.Container]
	API       plan.Result[kube.API]
	// The other fields are steps of a new cluster, and are empty for one that exists.
	// After Started the certificates exist, and after Ready the API server is ready.
	Started    plan.Steps
	Ready      *plan.Step
	allowJoins plan.Steps
	// marked is the mark-control-plane step. kubeadm grants admin.conf its RBAC role there.
	marked *plan.Step
}

// NodeSteps are the last steps of installing one node.
type NodeSteps struct {
	// Registered ends with a Node object that has its labels and its pod range.
	Registered plan.Steps
	// Installed ends when kubeadm has nothing more to do on the node.
	Installed plan.Steps
}

// input returns the kubeadm input of a node that has booted.
func (s Setup) input(spec machine.Spec, container state.Container) kubeadm.Input {
	in := s.Request.input(spec, s.Request.Tokens)
	in.Addresses = network.Strings(network.Of(s.record).NodeIPs(spec.Slot))
	in.Host.Time = container.StartedAt
	return in
}

// register adds the step that waits for a node's Node object, and sets what its kubelet
// cannot. Creating the object beforehand would lose the kubelet's labels and taints.
func (s Setup) register(spec machine.Spec, api plan.Result[kube.API], after ...plan.Dependency) *plan.Step {
	edit := kube.NodeEdit{Labels: s.Facts.nodes[spec.Name].APILabels}
	if !s.record.Ranges.AllocatesNodeCIDRs && !s.record.Config.Networking.DisableDefaultCNI {
		edit.PodRanges = network.Strings(network.Of(s.record).PodRanges(spec.Slot))
	}
	return plan.With(s.Plan.Step("register", spec.Name, after...), api, func(ctx context.Context, api kube.API) error {
		return api.EditNode(ctx, s.Facts.ObjectName(spec.Name), edit)
	})
}

// RevokeTokens closes the cluster to joining nodes.
func (r Request) RevokeTokens(ctx context.Context, api kube.API) error {
	return r.Tokens.revoke(ctx, api)
}
