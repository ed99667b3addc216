package distro

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kjoin/kjoin/pkg/cluster/internal/retry"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/internal/patch"
	"github.com/kjoin/kjoin/pkg/node"
)

// Reconfigurer changes the settings of nodes that run. Each method takes a Request with all of the cluster's
// nodes, under their host names, and the first of the control planes as the bootstrap node.
type Reconfigurer interface {
	// Settings returns what the Request leads to. It asks no node.
	Settings(Request) (Settings, error)
	// Reconfigure gives some of a node's programs the Request's settings, restarts those whose files have changed, and
	// waits until they serve. With no programs, it rewrites only what the kubelet would register a new Node with.
	Reconfigure(ctx context.Context, d Distribution, r Request, n state.Container, programs []string) error
	// Publish stores some of the Settings' Shared ones in the API, through the first of the nodes.
	// It returns the ConfigMaps of kube-system that it has written.
	Publish(ctx context.Context, d Distribution, r Request, nodes []state.Container, shared []string) ([]string, error)
}

// Settings holds texts that are only compared. Where two configs give different texts, something must change.
type Settings struct {
	// Fixed has those that cannot change, by the names of their fields.
	Fixed map[string]string
	// Shared has those that the API holds for all nodes, by the name of their ConfigMap.
	Shared map[string]string
	// Nodes has those of each node, by its host name.
	Nodes map[string]NodeSettings
}

// NodeSettings are the Settings of one node.
type NodeSettings struct {
	// Programs has those of each program, by its name.
	Programs map[string]string
	// Labels and Taints are what its kubelet registers it with. NodeFacts has the others.
	Labels map[string]string
	Taints []corev1.Taint
}

// KubeProxy is the Shared setting that takes effect when kube-proxy's pods are replaced.
const KubeProxy = "kube-proxy"

// Text returns some values as one text of Settings.
func Text(values ...patch.Value) string {
	text, _ := json.Marshal(values) // the values were read from JSON
	return string(text)
}

// SpecOf returns the Request's description of a node.
func (r Request) SpecOf(n state.Container) machine.Spec {
	return r.Nodes[slices.IndexFunc(r.Nodes, func(spec machine.Spec) bool { return spec.Name == n.Hostname() })]
}

// AwaitListening waits until each of some programs of a node listens on a port.
func AwaitListening(ctx context.Context, n node.Node, programs ...string) error {
	return retry.Until(ctx, 200*time.Millisecond, func() error {
		down, err := Down(ctx, n, programs...)
		if len(down) > 0 {
			return fmt.Errorf("%s does not listen", strings.Join(down, " and "))
		}
		return err
	})
}

// Down returns those of some programs of a node that listen on no port.
func Down(ctx context.Context, n node.Node, programs ...string) ([]string, error) {
	output, err := node.Output(ctx, n, nodefs.Script("list-down", programs...)...)
	return strings.Fields(string(output)), err
}
