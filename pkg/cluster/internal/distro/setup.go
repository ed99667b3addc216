package distro

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/pki"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
)

// Setup adds the distribution's steps to the plan of a command that makes nodes.
type Setup struct {
	Distribution
	Request Request
	Facts   Facts
	Plan    *plan.Plan
	// Joins limits how many workers join at once.
	Joins plan.Slots
}

// BootstrapNode is the control plane that other nodes join, and whose API the command uses.
type BootstrapNode struct {
	Name      string
	Container plan.Result[state.Container]
	API       plan.Result[kube.API]
	// The other fields are steps of a new cluster, and are empty for one that exists.
	// After Started the certificates exist, and after Ready the API server is ready.
	Started plan.Steps
	Ready   *plan.Step
	// After these, a worker may join, and a control plane too.
	TakesWorkers       plan.Steps
	TakesControlPlanes *plan.Step
}

// NodeSteps are the last steps of installing one node.
type NodeSteps struct {
	// Registered ends with a Node object that has its labels and its pod range.
	Registered plan.Steps
	// Installed ends when the distribution has nothing more to do on the node.
	Installed plan.Steps
}

// InitOptions are what Init needs beyond the Setup.
type InitOptions struct {
	// NewKey returns a new RSA key. The first Facts.Keys of them were made in the background.
	NewKey pki.KeySource
	// Addons are created beside kube-proxy and CoreDNS.
	Addons []runtime.Object
	// HoldDNS creates CoreDNS as kube.HoldDNS leaves it.
	HoldDNS bool
	// OnConnect receives the connection to the API, which the caller must close.
	OnConnect func(kube.API)
}

// Register adds the step that waits for a node's Node object, and sets what its kubelet
// cannot. Creating the object beforehand would lose the kubelet's labels and taints.
func (s Setup) Register(spec machine.Spec, api plan.Result[kube.API], after ...plan.Dependency) *plan.Step {
	edit := kube.Registration{Labels: s.Facts.Nodes[spec.Name].Labels, PodRanges: s.PodRanges(spec.Slot)}.Edit()
	return plan.With(s.Plan.Step("register", spec.Name, after...), api, func(ctx context.Context, api kube.API) error {
		return api.EditNode(ctx, s.Facts.ObjectName(spec.Name), edit)
	})
}

// Revoke adds the step that revokes the command's tokens.
func (s Setup) Revoke(api plan.Result[kube.API], after ...plan.Dependency) *plan.Step {
	return plan.With(s.Plan.Step("revoke token", "", after...), api, func(ctx context.Context, api kube.API) error {
		return s.RevokeTokens(ctx, api, s.Request)
	})
}
