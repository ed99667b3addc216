package create

import (
	"context"
	"net/netip"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/boot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/peers"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/ready"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/internal/redact"
	"github.com/kjoin/kjoin/pkg/node"
)

// planner builds the plan of one command.
type planner struct {
	command
	plan.Plan
	supervisor machine.Supervisor
	factory    machine.Factory
	setup      distro.Setup
	// boots keeps a large cluster from starting every node at once.
	boots plan.Slots
	// preload, when set, gives a booted node the images that the others have.
	preload func(context.Context, state.Container) error
	// down has the addresses of the cluster's nodes that do not run, or cannot be reached.
	down []netip.Addr
	// noWorkers says that the control planes must take ordinary pods.
	noWorkers bool
	// dnsReleased, when set, is the step after which CoreDNS has all its replicas.
	dnsReleased *plan.Step
	// ownStack is set for a new cluster.
	ownStack *stackSteps
}

// newNode holds the steps of one node that the command makes.
type newNode struct {
	machine.Spec
	booted plan.Result[state.Container]
	distro.NodeSteps
}

func (c command) newPlanner(cluster *backend.Cluster, bootstrapSlot int) *planner {
	cores := max(2, c.engines.CPUs())
	p := &planner{command: c, boots: make(plan.Slots, cores), factory: cluster.Distro.Factory(bootstrapSlot)}
	p.supervisor = machine.Supervisor{NewNodes: true, NoAddons: c.options.NoWait || c.warnAfter != 0}
	p.setup = distro.Setup{
		Distribution: cluster.Distro, Request: c.request, Facts: c.facts,
		Plan: &p.Plan, Joins: make(plan.Slots, 3*cores),
	}
	return p
}

// boot adds the steps that bring a node to where Kubernetes can be installed on it.
func (p *planner) boot(spec machine.Spec, after ...plan.Dependency) plan.Result[state.Container] {
	p.Stage = machine.BootStage
	hooks := slices.Concat(p.request.Config.Hooks.PreKubeadm, spec.Config.Hooks.PreKubeadm)
	// systemd holds the kubelet back until containerd is up, so the distribution need not wait for it.
	line := nodefs.SystemdUp
	if p.preload != nil || len(hooks) > 0 {
		line = nodefs.ContainerdUp
	}
	created := plan.Make(p.Step("create", spec.Name, after...).Limit(p.boots), func(ctx context.Context) (state.Container, error) {
		registration, err := distro.RegistrationFile(p.registration(spec))
		if err != nil {
			return state.Container{}, err
		}
		return p.factory.Create(ctx, spec, registration)
	})
	booted := plan.From(p.Step("boot", spec.Name).Limit(p.boots), created, func(ctx context.Context, n state.Container) (state.Container, error) {
		return p.supervisor.Boot(ctx, n, line)
	})
	if p.kubelet.ID != "" {
		booted = booted.After(plan.With(p.Step("copy kubelet", spec.Name), booted, p.copyKubelet))
	}
	if p.preload != nil {
		booted = booted.After(plan.With(p.Step("copy images", spec.Name), booted, p.preload))
	}
	return booted.After(p.hook("preKubeadm", spec.Name, booted, hooks))
}

// registration returns what a node's Node object has when the command ends.
func (p *planner) registration(spec machine.Spec) kube.Registration {
	registration := p.setup.Registration(p.facts.Nodes[spec.Name], spec.Slot)
	if spec.IsControlPlane() && p.noWorkers {
		return registration.AllowingWorkloads()
	}
	return registration
}

// join adds the steps of the nodes that join. They boot once the bootstrap node has
// started its kubelet, which until then needs the CPU more.
func (p *planner) join(to distro.BootstrapNode, specs []machine.Spec) (nodes []newNode, revoked *plan.Step) {
	var booted []plan.Result[state.Container]
	for _, spec := range specs {
		booted = append(booted, p.boot(spec, to.Started))
	}
	// With no other node, what is left is to close the cluster to nodes.
	if len(specs) > 0 {
		p.Stage = "join " + describeNodes(specs)
	}
	steps, revoked := p.setup.Join(p.setup, to, specs, booted)
	for i, spec := range specs {
		nodes = append(nodes, newNode{spec, booted[i], steps[i]})
	}
	return nodes, revoked
}

// finish adds the companions, the waits and the remaining hooks. It returns all the
// containers that the plan makes, and the steps after which they are usable.
func (p *planner) finish(
	bootstrap distro.BootstrapNode, nodes []newNode, companions boot.Companions,
) (made []plan.Result[state.Container], done plan.Steps) {
	var registered plan.Steps
	usable := plan.Steps{p.dnsReleased}
	p.Stage = p.lastStage()
	for _, n := range nodes {
		installed := plan.Steps{n.Installed}
		if n.IsControlPlane() && p.noWorkers {
			installed = append(installed, plan.With(p.Step("untaint", n.Name, n.Installed), bootstrap.API, func(ctx context.Context, api kube.API) error {
				return api.EditNode(ctx, p.facts.ObjectName(n.Name), kube.NodeEdit{AllowWorkloads: true})
			}))
		}
		hook := p.hook("postKubeadm", n.Name, n.booted.After(installed), slices.Concat(p.request.Config.Hooks.PostKubeadm, n.Config.Hooks.PostKubeadm))
		made, registered, usable = append(made, n.booted), append(registered, n.Registered), append(usable, n.Registered, installed, hook)
		signed := p.signKubelet(n, bootstrap)
		registered, usable = append(registered, signed), append(usable, signed)
	}
	booted := plan.All(append([]plan.Result[state.Container]{bootstrap.Container}, made...))
	p.Stage = machine.BootStage
	ensured := companions.Ensure(&p.Plan, bootstrap.Started, booted)
	p.Stage = p.lastStage()
	made, usable = append(made, ensured.Containers...), append(usable, ensured.Await(&p.Plan, booted, bootstrap.Ready))
	hasStack := p.ownStack != nil && p.stack.HasObjects()
	// Without the default CNI, no node is Ready before the stack has brought one.
	stackFirst := hasStack && p.request.Config.Networking.DisableDefaultCNI
	if !stackFirst {
		usable = append(usable, p.awaitUsable(bootstrap, nodes, registered, false))
	}
	if p.ownStack != nil {
		usable = append(usable, p.simulate(companions.Cluster, bootstrap, slices.Clone(usable)), p.connect(companions.Record, booted))
		usable = append(usable, p.ownStack.install(bootstrap, nodes, slices.Clone(usable)))
		p.Stage = p.lastStage()
	}
	if stackFirst {
		usable = append(usable, p.awaitUsable(bootstrap, nodes, slices.Clone(usable), true))
	}
	if hasStack {
		p.Stage = finishStage
		// A port finds its Service by name, which has only now come to exist.
		usable = append(usable, ensured.Await(&p.Plan, booted, slices.Clone(usable)))
	}
	done = plan.Steps{usable}
	for _, n := range nodes {
		done = append(done, p.hook("postSetup", n.Name, n.booted.After(usable), slices.Concat(p.request.Config.Hooks.PostSetup, n.Config.Hooks.PostSetup)))
	}
	return made, done
}

// connect adds the step that gives a new cluster's peers their routes to it. It returns nil if there are none.
func (p *planner) connect(record *state.Record, booted plan.Dependency) *plan.Step {
	if len(record.Peers) == 0 {
		return nil
	}
	p.Stage = "connect to " + strings.Join(record.ListedPeers(), ", ")
	defer func() { p.Stage = p.lastStage() }()
	return p.Step(p.Stage, "", booted).Do(func(ctx context.Context) error { return peers.Announce(ctx, p.Backend, record, record.Peers) })
}

// awaitUsable adds the waits for Ready nodes and for DNS.
func (p *planner) awaitUsable(bootstrap distro.BootstrapNode, nodes []newNode, after plan.Steps, afterStack bool) plan.Steps {
	if p.options.NoWait {
		return nil
	}
	waiter := &ready.Waiter{
		Plan: &p.Plan, Events: p.Events, Config: p.request.Config, Slots: p.setup.Joins,
		WarnAfter: p.warnAfter, Down: p.down, AfterStack: afterStack,
	}
	expected := waiter.CheckAddons(bootstrap.API.After(after), bootstrap.Container)
	var allReady plan.Steps
	usable := plan.Steps{waiter.ServiceAccount(expected)}
	for _, n := range nodes {
		isReady := waiter.Node(n.Name, p.facts.ObjectName(n.Name), n.booted, expected)
		allReady, usable = append(allReady, isReady), append(usable, waiter.DNS(n.Name, n.booted.After(isReady), expected))
	}
	return append(usable, waiter.SpreadDNS(expected, allReady, p.dnsReleased))
}

func (p *planner) lastStage() string {
	if p.options.NoWait {
		return finishStage
	}
	return ready.Stage
}

// hook adds a step that runs the user's commands on a node, each in a shell of its own.
// With no commands, it returns nil.
func (p *planner) hook(kind, name string, on plan.Result[state.Container], commands []string) *plan.Step {
	if len(commands) == 0 {
		return nil
	}
	return plan.With(p.Step(kind+" hook", name), on, func(ctx context.Context, n state.Container) error {
		for _, command := range commands {
			output, err := node.Output(ctx, n, "bash", "-ec", "exec 2>&1; "+command)
			if err != nil {
				return err
			}
			if len(output) > 0 {
				p.Events.Debugf("%s: %s", name, redact.String(strings.TrimSpace(string(output)), state.Secrets(p.request.Config)...))
			}
		}
		return nil
	})
}

// markComplete marks control planes last, since a cluster counts as created once one of them is marked.
func markComplete(ctx context.Context, made []state.Container) error {
	companions := slices.DeleteFunc(slices.Clone(made), state.Container.IsNode)
	workers, controlPlanes := state.WithRole(made, state.Worker), state.WithRole(made, state.ControlPlane)
	for _, group := range [][]state.Container{companions, workers, controlPlanes} {
		if err := plan.Each(group, func(c state.Container) error { return c.MarkComplete(ctx) }); err != nil {
			return err
		}
	}
	return nil
}
