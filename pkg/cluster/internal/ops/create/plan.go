package create

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/create/actions"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
)

// planner adds a job's actions to a plan, and keeps those that later ones need.
type planner struct {
	*job
	plan.Plan
	// boots and joins keep a large cluster from starting everything at once.
	boots, joins plan.Slots
	// joined and registered have one action for each node.
	joined, registered []*plan.Action
	// marked, in a new cluster, is after which admin.conf has its rights.
	marked *plan.Action
	// companions is the IDs of the containers beside the nodes.
	companions []*string
	// load, when set, gives a booted node the images that the others have.
	load func(context.Context, *actions.Node) error
}

func (j *job) planner() *planner {
	cores := max(2, j.Host.CPUs)
	return &planner{job: j, boots: make(plan.Slots, cores), joins: make(plan.Slots, 3*cores)}
}

// on adds an action that works on one node.
func (p *planner) on(node *actions.Node, name string, run func(context.Context, *actions.Node) error, needs ...*plan.Action) *plan.Action {
	return p.Add(name, node.Name, func(ctx context.Context) error { return run(ctx, node) }, needs...)
}

// createPlan is the plan of a new cluster.
func (j *job) createPlan() *plan.Plan {
	p, first := j.planner(), j.Source
	key := p.Add("signing key", "", j.MakeSigningKey)
	configured := p.on(first, "configure", j.Configure, p.boot(first), key)
	started := p.Add("init", first.Name, j.Init, configured)

	var addons []runtime.Object
	printed := p.Add("print add-ons", first.Name, func(ctx context.Context) (err error) { addons, err = j.Addons(ctx); return err }, started)
	// The API server answers some two seconds before it is ready, and idles for
	// the first of them. All that can be done then is.
	serving := p.Add("start API", first.Name, j.Connect, started)
	uploaded := p.Add("upload config", first.Name, j.UploadConfig, serving)
	opened := p.Add("allow joins", first.Name, j.AllowJoins, serving)
	added := p.Add("add-ons", "", func(ctx context.Context) error { return j.API.Create(ctx, addons) }, printed, serving)
	controllers := p.Add("start controllers", first.Name, j.StartControllers, serving)
	registered := p.on(first, "register", j.Register, serving)
	ready := p.Add("await API", first.Name, func(ctx context.Context) error { return j.API.AwaitReady(ctx) }, serving)
	p.marked = p.Add("mark", first.Name, j.Mark, registered, ready)
	p.registered = append(p.registered, registered)
	p.afterKubeadm(first, uploaded, opened, added, controllers, p.marked)

	p.join(started, uploaded, opened)
	p.finish(started, ready, added)
	return &p.Plan
}

// addPlan is the plan of further nodes.
func (j *job) addPlan(loaded func(context.Context, *actions.Node) error) *plan.Plan {
	p := j.planner()
	p.load = loaded
	p.join(nil)
	p.finish(nil, nil, nil)
	return &p.Plan
}

// boot adds the actions that bring a node to where kubeadm can run.
func (p *planner) boot(node *actions.Node, after ...*plan.Action) *plan.Action {
	node.EarlyBoot = p.load == nil && len(p.Record.Config.Hooks.PreKubeadm)+len(node.Config.Hooks.PreKubeadm) == 0
	created := p.on(node, "create", p.Create, after...)
	booted := p.on(node, "boot", p.Boot, created)
	created.Slots, booted.Slots = p.boots, p.boots
	var loaded *plan.Action
	if p.load != nil {
		loaded = p.on(node, "copy images", p.load, booted)
	}
	return p.hook(node, "preKubeadm", func(hooks config.Hooks) []string { return hooks.PreKubeadm }, cmp.Or(loaded, booted))
}

// hook adds a node's hooks of one kind. With none, it returns the first of needs.
func (p *planner) hook(node *actions.Node, name string, of func(config.Hooks) []string, needs ...*plan.Action) *plan.Action {
	commands := slices.Concat(of(p.Record.Config.Hooks), of(node.Config.Hooks))
	if len(commands) == 0 {
		return needs[0]
	}
	return p.Add(name+" hook", node.Name, func(ctx context.Context) error { return p.Hook(ctx, node, commands) }, needs...)
}

// afterKubeadm adds what follows the end of a node's kubeadm.
func (p *planner) afterKubeadm(node *actions.Node, kubeadm ...*plan.Action) {
	if node.IsControlPlane() && node.TakeWorkloads {
		kubeadm = append(kubeadm, p.on(node, "untaint", p.Untaint, kubeadm...))
	}
	p.joined = append(p.joined, kubeadm...)
	p.joined = append(p.joined, p.hook(node, "postKubeadm", func(hooks config.Hooks) []string { return hooks.PostKubeadm }, kubeadm...))
}

// join adds the actions of each node that joins. They boot after started,
// when the certificates exist, and join after open.
func (p *planner) join(started *plan.Action, open ...*plan.Action) {
	joining := slices.DeleteFunc(slices.Clone(p.nodes), func(node *actions.Node) bool { return node.Bootstrap })
	if len(joining) > 0 {
		keys := slices.ContainsFunc(joining, (*actions.Node).IsControlPlane)
		shared := p.Add("read CA", p.Source.Name, func(ctx context.Context) error { return p.ReadShared(ctx, keys) }, started)
		granted := p.Add("grant token", "", p.GrantToken, open...)
		// etcd takes one new member at a time.
		var previous *plan.Action
		for _, node := range joining {
			configured := p.on(node, "configure", p.Configure, p.boot(node, started), shared)
			needs := []*plan.Action{configured, granted}
			if node.IsControlPlane() {
				needs = append(needs, previous, p.marked)
			}
			joined := p.on(node, "join", p.Join, needs...)
			p.registered = append(p.registered, p.on(node, "register", p.Register, needs...))
			if !node.IsControlPlane() {
				joined.Slots = p.joins
			} else {
				previous = p.on(node, "join etcd", p.AwaitVoter, needs...)
				serving := p.on(node, "await API", p.AwaitOwnAPI, previous)
				p.registered = append(p.registered, p.on(node, "restart kubelet", p.RestartKubelet, serving))
			}
			open = append(open, joined)
			p.afterKubeadm(node, joined)
		}
	}
	p.joined = append(p.joined, p.Add("revoke token", "", p.RevokeToken, open...))
}

// finish adds the companions, the waits, the last hooks and the completion marks.
func (p *planner) finish(started, api, addons *plan.Action) {
	usable := slices.Concat(p.joined, p.registered)
	if p.balancer != "" {
		running := p.companion("load balancer", func(ctx context.Context) (string, error) { return p.StartBalancer(ctx, p.balancer, p.apiPort) }, started)
		usable = append(usable, p.Add("await load balancer", "", p.AwaitBalancer, running, api))
	}
	if p.registry != "" {
		running := p.companion("registry", func(ctx context.Context) (string, error) { return p.StartRegistry(ctx, p.registry) }, started)
		usable = append(usable, p.Add("await registry", "", p.AwaitRegistry, running))
	}
	if !p.options.NoWait {
		usable = append(usable, p.waits(addons)...)
	}
	last := slices.Clone(usable)
	for _, node := range p.nodes {
		last = append(last, p.hook(node, "postSetup", func(hooks config.Hooks) []string { return hooks.PostSetup }, usable...))
	}
	p.Add("finish", "", p.complete, last...)
}

func (p *planner) companion(name string, start func(context.Context) (string, error), needs ...*plan.Action) *plan.Action {
	id := new(string)
	p.companions = append(p.companions, id)
	return p.Add(name, "", func(ctx context.Context) (err error) { *id, err = start(ctx); return err }, needs...)
}

// complete marks what the job made as finished. Control planes come last, since
// a cluster counts as created once one of them is marked.
func (p *planner) complete(ctx context.Context) error {
	if err := plan.Each(p.companions, func(id *string) error { return state.MarkComplete(ctx, p.Engine, *id) }); err != nil {
		return err
	}
	mark := func(node *actions.Node) error { return state.MarkComplete(ctx, p.Engine, node.ID) }
	if err := plan.Each(slices.DeleteFunc(slices.Clone(p.nodes), (*actions.Node).IsControlPlane), mark); err != nil {
		return err
	}
	return plan.Each(p.controlPlanes(), mark)
}
