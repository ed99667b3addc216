package cluster

import (
	"cmp"
	"context"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/create"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/lifecycle"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/remove"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// AddOptions say what nodes to add. The zero value is one worker.
type AddOptions struct {
	Role  config.Role
	Count int
	// Labels and Taints are added to those of the first node of the role.
	Labels map[string]string
	Taints []config.Taint
	// Resources limit each node, in place of the limits of the first node of the role.
	Resources config.Resources
	// Engine is the Docker context that the nodes run on, in a cluster on several engines. Empty spreads them as Create does.
	Engine string
	// KubernetesVersion or Image gives workers the kubelet of that version or node image, for tests of
	// version skew. All else on them is of the cluster's version.
	KubernetesVersion, Image string
	// Wait is the time limit. 0 is five minutes.
	Wait time.Duration
	// NoWait returns once the nodes have joined, before they are Ready.
	NoWait bool
	// Kubeconfig is the file whose entry is updated when a second control plane
	// moves the API behind a load balancer. Empty follows kubectl's rule.
	Kubeconfig string
	// NoKubeconfig changes no file.
	NoKubeconfig bool
	// Retain keeps nodes that failed to join.
	Retain bool
	// LogDir is where logs are saved on failure. Empty is kjoin-NAME-logs in the working folder.
	LogDir string
}

// AddNodes adds nodes modelled on the config's first node of their role, and
// returns their names when they are Ready. If any fails, all are taken out again.
func (c *Cluster) AddNodes(ctx context.Context, options AddOptions) ([]string, error) {
	defer nodeimage.Use()()
	wanted, err := wantedVersion(options.KubernetesVersion, options.Image)
	if err != nil {
		return nil, err
	}
	request := create.Request{
		Role: cmp.Or(options.Role, config.Worker), Count: cmp.Or(options.Count, 1), Labels: options.Labels, Taints: options.Taints,
		Resources: options.Resources, Engine: options.Engine, Kubelet: wanted,
	}
	return create.Nodes(ctx, c.provider.backend, c.name, request, create.Options{
		Wait: options.Wait, NoWait: options.NoWait, Kubeconfig: options.Kubeconfig, NoKubeconfig: options.NoKubeconfig,
		Retain: options.Retain, LogDir: options.LogDir,
	})
}

// AddSimulatedOptions say how to add simulated nodes.
type AddSimulatedOptions struct {
	// Wait is the time limit. 0 is five minutes.
	Wait time.Duration
}

// AddSimulatedNodes adds Nodes that have no container, and returns their names when they are Ready.
// They join a group with the same settings, whatever its name. [Cluster.DeleteNodes] removes them.
func (c *Cluster) AddSimulatedNodes(ctx context.Context, group config.SimulatedNodes, options AddSimulatedOptions) ([]string, error) {
	defer nodeimage.Use()()
	return create.SimulatedNodes(ctx, c.provider.backend, c.name, group, options.Wait)
}

// SelectNodes returns the names of the nodes, real and simulated, that match a label selector such as "zone=a".
// It fails with [ErrNotFound] if none does. While the API is down, only the labels in the nodes' config count.
func (c *Cluster) SelectNodes(ctx context.Context, selector string) ([]string, error) {
	return lifecycle.Select(ctx, c.provider.backend, c.name, selector)
}

// DeleteNodeOptions say how far deleting a node may go.
type DeleteNodeOptions struct {
	// Force accepts the loss of local volumes, of emptyDir volumes, of pods that no controller
	// owns, and of pods that a disruption budget protects.
	Force bool
	// Wait is the time limit. 0 is five minutes.
	Wait time.Duration
}

// DeleteNodes drains nodes and removes them, with their etcd members. It fails
// with [ErrRefused] rather than remove the last control plane or break etcd's
// quorum. Here and elsewhere, a node's name may leave out the cluster's.
func (c *Cluster) DeleteNodes(ctx context.Context, nodes []string, options DeleteNodeOptions) error {
	if len(nodes) == 0 {
		return errNoNodes()
	}
	return remove.Nodes(ctx, c.provider.backend, c.name, nodes, remove.NodeOptions{Force: options.Force, Wait: options.Wait})
}

func errNoNodes() error { return failure.Errorf(ErrInvalid, "no node is named") }

// StopOptions say what to stop.
type StopOptions struct {
	// Nodes are those to stop. None is the whole cluster.
	Nodes []string
	// Force is a power cut: pods get no signal and no time to end.
	Force bool
}

// Stop halts a cluster or some of its nodes, once their pods have had their grace periods,
// up to 30 s. The nodes keep their addresses and ports, and stay stopped when Docker restarts.
// Without Force, it fails with [ErrRefused] rather than lose an etcd that is kept in memory.
func (c *Cluster) Stop(ctx context.Context, options StopOptions) error {
	if options.Force {
		return lifecycle.PowerOff(ctx, c.provider.backend, c.name, options.Nodes)
	}
	return lifecycle.Stop(ctx, c.provider.backend, c.name, options.Nodes)
}

// StartOptions say what to start.
type StartOptions struct {
	// Nodes are those to start. None is the whole cluster.
	Nodes []string
	// Wait is the time limit. 0 is five minutes.
	Wait time.Duration
	// NoWait returns once the nodes have booted.
	NoWait bool
	// Kubeconfig is the file whose entry gets a new certificate if its own has
	// expired or soon will. Empty follows kubectl's rule.
	Kubeconfig string
	// NoKubeconfig changes no file.
	NoKubeconfig bool
}

// Start starts or resumes a cluster or some of its nodes, and returns when they are
// usable. It renews their certificates if those have expired or soon will, and makes
// the cluster's network again if that was removed. On a sound cluster that runs, it only waits.
func (c *Cluster) Start(ctx context.Context, options StartOptions) error {
	return lifecycle.Start(ctx, c.provider.backend, c.name, options.Nodes, lifecycle.StartOptions{
		Wait: options.Wait, NoWait: options.NoWait, Kubeconfig: options.Kubeconfig, NoKubeconfig: options.NoKubeconfig,
	})
}

// Disconnect takes nodes off the network while they keep running.
func (c *Cluster) Disconnect(ctx context.Context, nodes ...string) error {
	if len(nodes) == 0 {
		return errNoNodes()
	}
	return lifecycle.Disconnect(ctx, c.provider.backend, c.name, nodes)
}

// Reconnect gives nodes their addresses and routes back.
func (c *Cluster) Reconnect(ctx context.Context, nodes ...string) error {
	if len(nodes) == 0 {
		return errNoNodes()
	}
	return lifecycle.Reconnect(ctx, c.provider.backend, c.name, nodes)
}

// Pause freezes the cluster's processes. They keep their memory, and use no CPU.
func (c *Cluster) Pause(ctx context.Context) error {
	return lifecycle.Pause(ctx, c.provider.backend, c.name)
}

// Resume lets a paused cluster go on, and returns at once. After a long pause, the
// cluster takes some seconds to be usable again; [Cluster.Start] resumes it and waits for that.
func (c *Cluster) Resume(ctx context.Context) error {
	return lifecycle.Resume(ctx, c.provider.backend, c.name)
}
