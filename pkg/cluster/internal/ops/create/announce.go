package create

import (
	"context"
	"fmt"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/config"
)

// What the user is told of the steps around a plan.
const networkStage, kubeconfigStage = "create the network", "write the kubeconfig"

// baseToAnnounce names the first node's base, or returns "" if that depends on whether a pull succeeds.
func (c command) baseToAnnounce(ctx context.Context) string {
	if image := c.request.Nodes[0].Config.Image; image != "" {
		return image
	}
	if version := c.Images.CertainVersion(ctx, c.request.Config.KubernetesVersion); version != "" {
		return "Kubernetes " + version
	}
	return ""
}

// announce says what a create is about to make.
func (c command) announce(what string) {
	where := ""
	if c.Host.Podman {
		where = " on Podman"
	} else if len(c.engines) > 1 {
		where = " on " + c.engines.String()
	}
	c.Events.Noticef("Creating the cluster %q%s: %s, %s", c.request.Cluster.Name, where, what, describeNodes(c.request.Nodes))
}

func describeNodes(specs []machine.Spec) string {
	var nodes []config.Node
	for _, spec := range specs {
		nodes = append(nodes, spec.Config)
	}
	return DescribeNodes(nodes)
}

// DescribeNodes returns words such as "1 control plane and 3 workers".
func DescribeNodes(nodes []config.Node) string {
	counts := map[bool]int{}
	for _, n := range nodes {
		counts[n.Role == config.ControlPlane]++
	}
	var parts []string
	for i, role := range []string{"control plane", "worker"} {
		if count := counts[i == 0]; count == 1 {
			parts = append(parts, "1 "+role)
		} else if count > 1 {
			parts = append(parts, fmt.Sprintf("%d %ss", count, role))
		}
	}
	return strings.Join(parts, " and ")
}
