package reconcile

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/boot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/companion"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/workloads"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// rollout does some work on the nodes that stay, which then have one side's settings.
type rollout struct {
	*decision
	to   *side
	work state.Work
	// undoes says that the side is the earlier one. The cluster may not have been sound with that.
	undoes bool
	// pods, if not nil, are those that were Ready on the nodes that are replaced. They ask podsAPI.
	pods    *workloads.Saved
	podsAPI struct{ kube.Workloads }
}

// balancerLag is how long the load balancer takes to notice that an API server has gone or come back.
const balancerLag = 2500 * time.Millisecond

func (r *rollout) run(ctx context.Context) error {
	if err := r.startStopped(ctx); err != nil {
		return err
	}
	if err := r.findPods(ctx); err != nil {
		return err
	}
	if r.work.Companions {
		if err := r.changeCompanions(ctx); err != nil {
			return err
		}
	}
	for _, m := range r.controlPlanesInOrder(ctx) {
		if err := r.changeControlPlane(ctx, m); err != nil {
			return err
		}
	}
	if err := r.changeNodes(ctx, r.withWork(state.Worker)); err != nil {
		return err
	}
	if err := r.begin(ctx, func(begun *state.Work) { begun.Shared = r.work.Shared }); err != nil {
		return err
	}
	var configMaps []string
	err := r.withAPI(ctx, func(ctx context.Context, api kube.API, _ state.Container) (err error) {
		configMaps, err = r.publish(ctx, api)
		return err
	})
	if err != nil {
		return err
	}
	if err := r.awaitUsable(ctx); err != nil && !r.undoes {
		return err
	} else if err != nil {
		r.Events.Advisef(event.Warning, r.Remedy(failure.Status), "the cluster is not usable with its earlier settings: %v; find out why", err)
	}
	return r.withAPI(ctx, func(ctx context.Context, _ kube.API, via state.Container) error {
		return r.amendCheckpoint(ctx, via, configMaps, r.edits())
	})
}

// begin notes some work in the Record before any of it is done.
func (r *rollout) begin(ctx context.Context, add func(*state.Work)) error {
	change := func(record *state.Record) {
		record.Unfinished.Nodes = maps.Collect(maps.All(record.Unfinished.Nodes))
		add(&record.Unfinished)
	}
	if !r.changesRecord(change) {
		return nil
	}
	return r.update(ctx, change)
}

func (r *rollout) withWork(role state.Role) []*member {
	return slices.DeleteFunc(slices.Clone(r.staying), func(m *member) bool { return m.Role != role || r.work.Nodes[m.Slot].IsEmpty() })
}

// startStopped starts the nodes that a killed apply has left stopped, and that are not replaced anyway.
func (r *rollout) startStopped(ctx context.Context) error {
	return r.boot(ctx, slices.DeleteFunc(slices.Clone(r.staying), func(m *member) bool { return m.Up() || r.work.Nodes[m.Slot].Container }))
}

// controlPlanesInOrder puts one that is down first, since restarting another would end etcd's quorum.
func (r *rollout) controlPlanesInOrder(ctx context.Context) []*member {
	var down, up []*member
	all := r.withWork(state.ControlPlane)
	if len(all) == 1 {
		return all
	}
	for _, m := range all {
		if programs, err := distro.Down(ctx, m, "kube-apiserver"); err != nil || len(programs) > 0 {
			down = append(down, m)
		} else {
			up = append(up, m)
		}
	}
	return append(down, up...)
}

func interruptsAPI(work state.NodeWork) bool {
	return work.Container || len(onlyIn(work.Programs, []string{"kubelet", "kube-controller-manager", "kube-scheduler"})) > 0
}

// changeControlPlane has the load balancer send its clients to the others meanwhile.
func (r *rollout) changeControlPlane(ctx context.Context, m *member) error {
	balancers := r.With(state.Balancer)
	if len(balancers) == 0 || len(r.With(state.ControlPlane)) == 1 || !interruptsAPI(r.work.Nodes[m.Slot]) {
		return r.changeNodes(ctx, []*member{m})
	}
	tell := func(command string) error {
		if !m.Running() {
			return nil
		}
		err := m.Run(ctx, node.Command{Args: nodefs.Script("reconfigure", command, balancers[0].Addresses[0].String())})
		time.Sleep(balancerLag)
		return err
	}
	if err := cmp.Or(r.beginNodes(ctx, []*member{m}), tell("divert")); err != nil {
		return err
	}
	if err := r.changeNodes(ctx, []*member{m}); err != nil {
		return err
	}
	return tell("undivert")
}

// changeCompanions makes the pull cache anew, whose images are in volumes. A registry that leaves stays until the commit.
func (r *rollout) changeCompanions(ctx context.Context) error {
	if err := r.begin(ctx, func(begun *state.Work) { begun.Companions = true }); err != nil {
		return err
	}
	return r.limited(ctx, func(ctx context.Context) error {
		err := plan.Each(r.With(state.PullCache), func(c state.Container) error { return c.Remove(ctx) })
		if err := cmp.Or(err, r.refresh(ctx)); err != nil {
			return err
		}
		only := func(c companion.Companion) bool { return c.Role == state.Registry || c.Role == state.PullCache }
		made, err := boot.Companions{Cluster: r.to.in(r.Cluster), Only: only, New: !r.undoes}.Run(ctx)
		if err != nil {
			return err
		}
		return cmp.Or(plan.Each(made, func(c state.Container) error { return c.MarkComplete(ctx) }), r.refresh(ctx))
	})
}

// publish stores the settings that the API holds, and returns each ConfigMap that it has changed as NAMESPACE/NAME.
func (r *rollout) publish(ctx context.Context, api kube.API) (configMaps []string, err error) {
	if hosting := r.registryHosting(); r.work.Companions && hosting != nil {
		configMaps = append(configMaps, hosting.Namespace+"/"+hosting.Name)
		if err = api.DeleteConfigMap(ctx, hosting.Namespace, hosting.Name); err == nil && r.to.record.Config.LocalRegistry != nil {
			err = api.Create(ctx, []runtime.Object{companion.RegistryHosting(r.to.record)})
		}
	}
	if err != nil || len(r.work.Shared) == 0 {
		return configMaps, err
	}
	err = r.Events.Step("update the ConfigMaps", "", func() error {
		written, err := r.to.distro.Publish(ctx, r.to.distro, r.to.request, containersOf(r.staying), r.work.Shared)
		for _, name := range written {
			configMaps = append(configMaps, metav1.NamespaceSystem+"/"+name)
		}
		if err != nil || !slices.Contains(r.work.Shared, distro.KubeProxy) {
			return err
		}
		return r.restartProxy(ctx, api)
	})
	return configMaps, err
}

// registryHosting returns the local registry's ConfigMap for its name, unless both sides have the same.
func (r *rollout) registryHosting() *corev1.ConfigMap {
	if r.before.record.Config.LocalRegistry != nil && r.after.record.Config.LocalRegistry != nil {
		return nil
	}
	return companion.RegistryHosting(&state.Record{Config: &config.Cluster{LocalRegistry: &config.LocalRegistry{}}})
}

func (r *rollout) restartProxy(ctx context.Context, api kube.API) error {
	hosts, err := api.ReplaceProxyPods(ctx)
	if err != nil {
		return err
	}
	return plan.Each(r.staying, func(m *member) error {
		if !slices.Contains(hosts, r.to.facts.ObjectName(m.Hostname())) {
			return nil
		}
		return watch(ctx, m, func(ctx context.Context) error { return distro.AwaitListening(ctx, m, distro.KubeProxy) })
	})
}

// edits returns the change of each Node's labels and taints, by the node's host name.
func (r *rollout) edits() map[string]kube.NodeEdit {
	edits := map[string]kube.NodeEdit{}
	for _, m := range r.staying {
		if work := r.work.Nodes[m.Slot]; len(work.Labels)+len(work.Taints) > 0 {
			edits[m.Hostname()] = r.to.marks(m).edit(work)
		}
	}
	return edits
}

func containersOf(members []*member) (containers []state.Container) {
	for _, m := range members {
		containers = append(containers, m.Container)
	}
	return containers
}
