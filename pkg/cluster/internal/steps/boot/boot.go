// Package boot brings the containers of a cluster that exists back to a usable state,
// whether they are stopped, paused or disconnected.
package boot

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/etcd"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/retry"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/companion"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/enforcement"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/ready"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// Options say how long to wait, and which kubeconfig gets a renewed certificate.
type Options struct {
	// Wait is the time limit; 0 is deadline.DefaultWait.
	Wait time.Duration
	// NoWait returns when the nodes have booted.
	NoWait bool
	// Kubeconfig is the file; empty follows kubectl's rule. It is changed only if it has
	// the cluster's entry with a certificate that runs out.
	Kubeconfig   string
	NoKubeconfig bool
	// SpreadDNS moves a replica of CoreDNS if all are on one node, as they may be after another was down.
	SpreadDNS bool
	// OnBooted, if not nil, runs for each control plane that has booted, before its API is used.
	OnBooted func(ctx context.Context, controlPlane state.Container) error
	// OnAPI, if not nil, runs once the API is ready, before the nodes are waited for.
	OnAPI func(context.Context, kube.API) error
	// AlsoAwait, if not nil, waits for the workloads while the nodes are waited for.
	AlsoAwait func(context.Context, kube.API) error
	// WarnAfter, if not 0, limits the waits for Ready nodes and DNS. Exceeding it only warns.
	WarnAfter time.Duration
}

// Limit returns the time limit.
func (o Options) Limit() time.Duration { return cmp.Or(o.Wait, deadline.DefaultWait) }

// startPlan is the plan that starts some of a cluster's containers.
type startPlan struct {
	plan.Plan
	*backend.Cluster
	options    Options
	supervisor machine.Supervisor
	wanted     []state.Container
	// started has the nodes that the plan starts or finds running, by name. They have valid certificates.
	started    map[string]plan.Result[startedNode]
	companions Ensured
	// api is set once the plan has connected.
	api kube.API
	// kubeconfigErr says why the host's kubeconfig keeps a certificate that runs out.
	kubeconfigErr error
}

// startedNode is a node that runs.
type startedNode struct {
	state.Container
	// awake is when it started or, if it was paused, when it was resumed.
	awake time.Time
}

// Start starts some of a cluster's containers, renews the certificates that have run out,
// and waits until the containers are usable. It ends early if one of them cannot become so.
// The caller holds the cluster's lock. cluster.LongRunning() is the whole cluster.
func Start(ctx context.Context, cluster *backend.Cluster, wanted []state.Container, options Options) error {
	ctx, cancel := deadline.Within(ctx, options.Limit())
	defer cancel()
	p := &startPlan{Cluster: cluster, options: options, wanted: wanted, started: map[string]plan.Result[startedNode]{}}
	p.supervisor = machine.Supervisor{NoAddons: options.NoWait}
	// An incomplete control plane may never have joined etcd.
	members := state.WithRole(cluster.Complete, state.ControlPlane)
	running := slices.DeleteFunc(slices.Clone(members), func(n state.Container) bool { return !p.willRun(n) })
	removed, err := p.checkRemoved(len(members))
	if err != nil {
		return err
	}
	if err := RestoreNetwork(ctx, cluster); err != nil {
		return deadline.WithCause(ctx, err)
	}
	p.Stage = machine.BootStage
	p.addStarts(members, running)
	if hasQuorum := len(running) > 0 && (2*len(running) > len(members)+removed || !cluster.Distro.HasLocalEtcd()); !hasQuorum && !options.NoWait {
		cluster.Events.Noticef("not waiting for the nodes: too few control planes run for the API to answer")
	} else if !options.NoWait {
		p.addWaits(running)
	}
	err = p.supervisor.Run(ctx, &p.Plan, cluster.Events)
	if p.api != nil {
		p.api.Close()
	}
	return cmp.Or(err, p.kubeconfigErr)
}

func (p *startPlan) wants(c state.Container) bool {
	return slices.ContainsFunc(p.wanted, func(other state.Container) bool { return other.ID == c.ID })
}

func (p *startPlan) willRun(c state.Container) bool { return c.Up() || p.wants(c) }

// checkRemoved warns of the containers that were removed without kjoin, and returns how many
// control planes are removed or out of reach. It fails if the other members of etcd are no majority.
func (p *startPlan) checkRemoved(members int) (int, error) {
	var controlPlanes []string
	for _, removed := range p.Removed(p.Record) {
		if removed.Role == state.ControlPlane {
			controlPlanes = append(controlPlanes, removed.Name)
		}
	}
	unseen := p.CountUnseen(p.Record, state.ControlPlane)
	if len(controlPlanes) >= members+unseen && p.Distro.HasLocalEtcd() {
		return 0, failure.WithRemedy(failure.Errorf(failure.ErrRefused, "etcd has lost its quorum for good: the containers of %s were removed", strings.Join(controlPlanes, ", ")),
			"delete the cluster, and create it again", p.Remedy(failure.DeleteCluster))
	}
	p.WarnOfRemoved()
	return len(controlPlanes) + unseen, nil
}

// addStarts adds the steps after which the nodes run with valid certificates, and the companions run.
func (p *startPlan) addStarts(members, running []state.Container) {
	var nodes plan.Steps
	for _, c := range p.Nodes() {
		// Booting a control plane that runs only tells when it started.
		if !p.wants(c) && (c.Role != state.ControlPlane || !c.Up()) {
			continue
		}
		booted := plan.From(p.Step("boot", c.Name()), plan.Given(c), p.boot)
		isFirst := len(running) > 0 && c.ID == running[0].ID
		check := func(ctx context.Context, n state.Container) (startedNode, error) {
			started, err := p.renew(ctx, n, members, isFirst)
			if err != nil || n.Role != state.ControlPlane || p.options.OnBooted == nil {
				return started, err
			}
			return started, p.options.OnBooted(ctx, n)
		}
		p.started[c.Name()] = plan.From(p.Step("check certificates", c.Name()), booted, check)
		nodes = append(nodes, p.started[c.Name()])
	}
	// An essential companion that was removed is reported, and is not made again.
	only := func(c companion.Companion) bool {
		_, wanted := c.In(p.wanted)
		return wanted || !c.IsEssential()
	}
	p.companions = Companions{Cluster: p.Cluster, Only: only}.Ensure(&p.Plan, nil, nodes)
}

func (p *startPlan) boot(ctx context.Context, c state.Container) (state.Container, error) {
	if err := run(ctx, p.Cluster, c); err != nil {
		return c, err
	}
	up, err := p.supervisor.Await(ctx, c, nodefs.ContainerdUp)
	if err != nil || !c.Alive() {
		return up, err
	}
	// A stop that was killed has left the kubelet frozen.
	return up, up.Run(ctx, node.Command{Args: nodefs.Program("stop-pods", "resume")})
}

// container returns one of the started nodes.
func (p *startPlan) container(c state.Container) plan.Result[state.Container] {
	return plan.Map(p.started[c.Name()], func(n startedNode) state.Container { return n.Container })
}

// addWaits waits for signs of life that are newer than each node's start. What
// the API says at first is what was true when the cluster stopped.
func (p *startPlan) addWaits(controlPlanes []state.Container) {
	var started []plan.Result[startedNode]
	for _, n := range controlPlanes {
		started = append(started, p.started[n.Name()])
	}
	via := controlPlanes[0]
	p.Stage = "wait for the control plane"
	connected := plan.WithAll(p.Step("await API", via.Name()), started, p.awaitAPI)
	api := plan.Map(p.container(via).After(connected), func(state.Container) kube.API { return p.api })
	elected := plan.WithAll(p.Step("elect leaders", "", api), started, func(ctx context.Context, started []startedNode) error {
		return electLeaders(ctx, p.api, started)
	})
	waiter := &ready.Waiter{Plan: &p.Plan, Events: p.Events, Config: p.Record.Config, WarnAfter: p.options.WarnAfter}
	if p.options.OnAPI != nil {
		api = api.After(plan.With(p.Step("update objects", ""), api, p.options.OnAPI))
	}
	p.Stage = ready.Stage
	if p.options.AlsoAwait != nil {
		plan.With(p.Step("await workloads", ""), api, p.options.AlsoAwait)
	}
	expected := waiter.CheckAddons(api, p.container(via))
	// DNS may be on a node that stays stopped, and then comes back only when its pods are moved.
	allRun := !slices.ContainsFunc(p.Complete, func(n state.Container) bool { return !p.willRun(n) }) &&
		len(p.Removed(p.Record)) == 0 && len(p.Outages) == 0
	var reported, resolving plan.Steps
	var booted []plan.Result[state.Container]
	for _, n := range p.Complete {
		if !p.wants(n) {
			continue
		}
		isReady := waiter.Node(n.Name(), n.Hostname(), p.container(n), expected)
		reported, booted = append(reported, isReady), append(booted, p.container(n))
		if allRun {
			// Until there is a controller manager, DNS's Service lists the replicas from before.
			resolving = append(resolving, waiter.DNS(n.Name(), p.container(n).After(isReady, elected), expected))
		}
		if n.Role == state.ControlPlane && len(controlPlanes) > 1 {
			plan.With(p.Step("await API and etcd", n.Name(), api), p.container(n), p.awaitMember)
		}
	}
	plan.WithAll(p.Step("restore Nodes", "", api, reported), booted, func(ctx context.Context, nodes []state.Container) error {
		return p.restoreNodes(ctx, p.api, nodes)
	})
	enforcement.Checker{Events: p.Events, Record: p.Record}.Add(&p.Plan, api, booted)
	if p.options.SpreadDNS && allRun {
		waiter.SpreadDNS(expected, resolving)
	}
	viaFirst := append([]plan.Result[state.Container]{p.container(via)}, booted...)
	p.companions.Await(&p.Plan, plan.All(viaFirst), elected, resolving)
}

// awaitAPI connects to the first of some control planes, and waits until it is ready.
func (p *startPlan) awaitAPI(ctx context.Context, controlPlanes []startedNode) (err error) {
	if p.api, err = p.Distro.Connect(ctx, controlPlanes[0].Container); err != nil {
		return err
	}
	// The server answers seconds before it is ready, and a candidate tries for its
	// lease only every 2 to 4 s. What fails here, electLeaders tries again and reports.
	if p.api.AwaitServing(ctx) == nil {
		early, cancel := deadline.Within(ctx, 2*time.Second)
		defer cancel()
		_ = releaseLeaders(early, p.api, controlPlanes)
	}
	return p.api.AwaitReady(ctx)
}

// awaitMember waits until one of several control planes serves, so that another may then be stopped or deleted.
func (p *startPlan) awaitMember(ctx context.Context, n state.Container) error {
	if err := p.Distro.AwaitAPIServer(ctx, n); err != nil || !p.Distro.HasLocalEtcd() {
		return err
	}
	// An API server limits the rate of its checks of etcd, and repeats its last result in between.
	// After a disconnect, that result may be from before it.
	return retry.Until(ctx, etcd.RetryPause, func() error { return p.Distro.Etcd(n).Check(ctx) })
}

// releaseLeaders frees the leases that were held before their holders' nodes started.
func releaseLeaders(ctx context.Context, api kube.API, controlPlanes []startedNode) error {
	return api.ReleaseLeaders(ctx, func(holder string, renewed time.Time) bool {
		return slices.ContainsFunc(controlPlanes, func(n startedNode) bool { return n.Hostname() == holder && renewed.Before(n.StartedAt) })
	})
}

// electLeaders waits until a scheduler and a controller manager that run now hold their leases.
func electLeaders(ctx context.Context, api kube.API, controlPlanes []startedNode) error {
	if err := releaseLeaders(ctx, api, controlPlanes); err != nil {
		return err
	}
	return api.AwaitLeaders(ctx, slices.MinFunc(controlPlanes, func(a, b startedNode) int { return a.awake.Compare(b.awake) }).awake)
}
