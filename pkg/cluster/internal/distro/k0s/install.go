package k0s

import (
	"cmp"
	"context"

	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/node"
)

func (d driver) Init(s distro.Setup, spec machine.Spec, booted plan.Result[state.Container], options distro.InitOptions) (distro.BootstrapNode, distro.NodeSteps) {
	step := func(name string, after ...plan.Dependency) *plan.Step { return s.Plan.Step(name, spec.Name, after...) }

	copied := plan.With(step("copy k0s"), booted, func(ctx context.Context, n state.Container) error {
		if s.Facts.Image != "" {
			return copyFromImage(ctx, spec.Site.Engine, s.Facts.Image, n)
		}
		return copyFromHost(ctx, s.Request.Config.K0sBinary, n)
	})
	started := plan.With(step("init", copied), booted, func(ctx context.Context, n state.Container) error { return install(ctx, s, spec, n) })
	api := plan.From(step("start API", started), booted, func(ctx context.Context, n state.Container) (kube.API, error) {
		api, err := s.Connect(ctx, n)
		if err != nil {
			return nil, err
		}
		options.OnConnect(api)
		return api, api.AwaitServing(ctx)
	})
	ready := plan.Call(step("await API"), api, kube.API.AwaitReady)
	added := plan.With2(s.Plan.Step("add-ons", "", ready), api, booted, func(ctx context.Context, api kube.API, n state.Container) error {
		return d.createAddons(ctx, api, n, options)
	})
	// A node that asks for its certificate sooner is refused, and backs off.
	allowed := plan.With(step("allow joins", ready), api, func(ctx context.Context, api kube.API) error {
		return api.AwaitObject(ctx, "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/node-autoapprove-bootstrap")
	})
	joined := plan.With(step("join", allowed), booted, func(ctx context.Context, n state.Container) error {
		return script(ctx, n, "await-join", endpoint(s.Record))
	})
	steps, serving := register(s, spec, api, joined)
	steps.Registered = append(steps.Registered, added)
	return distro.BootstrapNode{
		Name: spec.Name, Container: booted, API: api,
		// A second member costs etcd its quorum for a moment, which the first controller's start must not meet.
		Started: plan.Steps{started}, Ready: ready, TakesWorkers: plan.Steps{allowed}, TakesControlPlanes: serving,
	}, steps
}

func (driver) Join(s distro.Setup, to distro.BootstrapNode, specs []machine.Spec, booted []plan.Result[state.Container]) (nodes []distro.NodeSteps, revoked *plan.Step) {
	joins, tokens := plan.Steps{to.TakesWorkers}, map[string]plan.Result[[]byte]{}
	// etcd takes one new member at a time.
	previous := to.TakesControlPlanes
	for i, spec := range specs {
		role := roleOf(spec.IsControlPlane())
		if _, granted := tokens[role]; !granted {
			tokens[role] = plan.From2(s.Plan.Step("grant "+role+" token", "", to.TakesWorkers), to.API, to.Container,
				func(ctx context.Context, api kube.API, via state.Container) ([]byte, error) {
					return grant(ctx, s, role, api, via)
				})
		}
		copied := plan.With2(s.Plan.Step("copy k0s", spec.Name, to.Started).Limit(s.Joins), to.Container, booted[i], copyFromNode)
		turn := plan.Steps{copied}
		if role == controller {
			turn = append(turn, previous)
		}
		joined := plan.With2(s.Plan.Step("join", spec.Name, turn).Limit(s.Joins), booted[i], tokens[role], func(ctx context.Context, n state.Container, token []byte) error {
			if err := install(ctx, s, spec, n, node.File{Path: tokenFile, Mode: 0o600, Data: token}); err != nil {
				return err
			}
			return script(ctx, n, "await-join", endpoint(s.Record))
		})
		if role == controller {
			previous = joined
		}
		steps, _ := register(s, spec, to.API, joined)
		nodes, joins = append(nodes, steps), append(joins, joined)
	}
	return nodes, s.Revoke(to.API, joins)
}

func installationOf(record *state.Record, r distro.Request, spec machine.Spec) installation {
	return installation{r, spec, record.Ranges, network.Strings(network.Of(record).NodeIPs(spec.Slot))}
}

// install runs k0s install and k0s start on a node.
func install(ctx context.Context, s distro.Setup, spec machine.Spec, n node.Node, files ...node.File) error {
	args, err := installationOf(s.Record, s.Request, spec).writeConfig(ctx, n, files...)
	if err != nil {
		return err
	}
	return script(ctx, n, append([]string{"install"}, args...)...)
}

// writeConfig writes the node's config and some more files, and returns the arguments of `k0s install`.
func (in installation) writeConfig(ctx context.Context, n node.Node, files ...node.File) ([]string, error) {
	documents, err := in.documents()
	args, argsErr := in.arguments()
	if err := cmp.Or(err, argsErr); err != nil {
		return nil, err
	}
	return args, n.WriteFiles(ctx, append(files, node.File{Path: configFile, Mode: 0o600, Data: documents})...)
}

// register adds the steps after which a node that has joined takes pods, and serves their logs. It also
// returns the last. k0s would approve the kubelets' serving certificates itself, but looks only every 10 s.
func register(s distro.Setup, spec machine.Spec, api plan.Result[kube.API], joined *plan.Step) (distro.NodeSteps, *plan.Step) {
	registered := s.Register(spec, api, joined)
	serving := plan.With(s.Plan.Step("await kubelet", spec.Name, registered), api, func(ctx context.Context, api kube.API) error {
		return api.AwaitKubelet(ctx, spec.Name)
	})
	return distro.NodeSteps{Registered: plan.Steps{registered}, Installed: plan.Steps{serving}}, serving
}
