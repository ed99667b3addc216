package create

import (
	"context"
	"fmt"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/kubeconfig"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/create/actions"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/lifecycle"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Request says what nodes to add.
type Request struct {
	Role   config.Role
	Count  int
	Labels map[string]string
	Taints []config.Taint
}

// Nodes adds nodes to a cluster, and returns their names.
func Nodes(ctx context.Context, site backend.Backend, name string, request Request, options Options) (names []string, err error) {
	if request.Count < 1 || request.Count > config.MaxNodes {
		return nil, failure.Errorf(failure.ErrInvalid, "the count must be from 1 to %d, not %d", config.MaxNodes, request.Count)
	}
	asked := config.Cluster{Nodes: []config.Node{{Role: config.ControlPlane}, {Role: request.Role, Labels: request.Labels, Taints: request.Taints}}}
	if _, _, err := asked.Resolve(); err != nil {
		return nil, err
	}
	var balancer string
	if request.Role == config.ControlPlane {
		found, err := site.Open(ctx, name)
		// The image may take long to get, so that comes before the lock.
		if err == nil && len(found.With(state.Balancer)) == 0 {
			balancer, err = site.Images.Companion(ctx, nodeimage.HAProxy())
		}
		if err != nil {
			return nil, err
		}
	}
	err = site.Change(ctx, name, "add node", options.limit(), func(cluster *backend.Cluster) error {
		j, err := jobFor(site, cluster.Record, options)
		if err != nil {
			return err
		}
		defer j.closeAPI()
		if len(cluster.With(state.Balancer)) == 0 {
			j.balancer = balancer
		}
		limited, cancel := deadline.Within(ctx, options.limit())
		defer cancel()
		if err := deadline.WithCause(limited, j.prepareToGrow(limited, cluster, request)); err != nil {
			return err
		}
		if err := deadline.WithCause(limited, j.grow(limited)); err != nil {
			return j.undoAdd(ctx, err)
		}
		for _, node := range j.nodes {
			names = append(names, node.Name)
		}
		return nil
	})
	return names, err
}

// prepareToGrow checks that the cluster can take the nodes, and names them.
func (j *job) prepareToGrow(ctx context.Context, cluster *backend.Cluster, request Request) error {
	if j.balancer != "" && !j.options.NoKubeconfig {
		if err := kubeconfig.Check(j.options.Kubeconfig); err != nil {
			return err
		}
	}
	api, source, err := cluster.API(ctx)
	if err != nil {
		return err
	}
	j.API, j.Source = api, actions.Existing(source)
	if request.Role == config.ControlPlane {
		if err := lifecycle.CheckEtcdWhole(ctx, cluster, source); err != nil {
			return err
		}
		if count := len(cluster.With(state.ControlPlane)) + request.Count; count%2 == 0 {
			j.Events.Warnf("%d control planes survive no more failures than %d do", count, count-1)
		}
	}
	known, err := api.Nodes(ctx)
	if err != nil {
		return err
	}
	model, image := modelFor(j.Record, request)
	if _, err := j.Engine.Image(ctx, image.Name(ctx, j.Engine)); err != nil {
		// Its tag was removed, but a node still holds the image.
		details, err := j.Engine.Inspect(ctx, append(cluster.With(state.Role(request.Role)), source)[0].ID)
		if err != nil {
			return err
		}
		image.Ref = details.ImageID
	}
	if err := j.spareStoppedPorts(ctx); err != nil {
		return err
	}
	for range request.Count {
		node := &actions.Node{Config: model, Image: image, TakeWorkloads: len(cluster.With(state.Worker)) == 0}
		node.Name, node.Slot = j.freeName(cluster, known, request.Role), j.freeSlot(cluster, known)
		if len(node.Name) > 63 {
			return failure.Errorf(failure.ErrInvalid, "the name %s is too long for a host", node.Name)
		}
		if err := j.pickNodePorts(node); err != nil {
			return err
		}
		j.nodes = append(j.nodes, node)
	}
	if err := j.checkRoom(); err != nil {
		return err
	}
	// The warnings were given when the cluster was created.
	if _, err := j.render(); err != nil {
		return err
	}
	for _, node := range j.nodes {
		if name := node.Kubeadm.RegisteredName; slices.ContainsFunc(known, func(other kube.Node) bool { return other.Name == name }) {
			return failure.Errorf(failure.ErrRefused, "a patch would register the new node as %s, which exists", name)
		}
	}
	return j.pickAPIPort(0)
}

func (j *job) grow(ctx context.Context) error {
	loaded, err := lifecycle.LoadedImages(ctx, j.Backend, j.Source)
	if err != nil {
		return err
	}
	var load func(context.Context, *actions.Node) error
	if len(loaded) > 0 {
		load = func(ctx context.Context, node *actions.Node) error {
			return lifecycle.CopyImages(ctx, j.Backend, loaded, j.Source, node)
		}
	}
	if err := j.Execute(ctx, j.addPlan(load), true); err != nil || j.balancer == "" {
		return err
	}
	return j.Events.Step("kubeconfig", "", func() error { return j.announceBalancer(ctx) })
}

// announceBalancer moves the host's kubeconfig to a new load balancer. Docker
// cannot move a published port from one container to another.
func (j *job) announceBalancer(ctx context.Context) error {
	cluster, err := j.Open(ctx, j.Record.Name)
	if err != nil {
		return err
	}
	entry, err := cluster.HostEntry(ctx)
	if err != nil {
		return err
	}
	updated := false
	if !j.options.NoKubeconfig {
		if updated, err = kubeconfig.Update(ctx, j.options.Kubeconfig, entry); err != nil {
			return err
		}
	}
	advice := fmt.Sprintf("run `kjoin export kubeconfig --name %s`", cluster.Name)
	if updated {
		advice = "your kubeconfig is updated, but copies of it are not"
	}
	j.Events.Warnf("the API is now at %s, behind a load balancer; %s", entry.Server, advice)
	return nil
}
