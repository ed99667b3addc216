package kubeadm

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kjoin/kjoin/pkg/cluster/create/actions"
	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/kubeconfig"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/pki"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/kubeadm"
)

// Init adds the steps of kubeadm init on the bootstrap node.
func (d driver) Init(given distro.Setup, spec machine.Spec, booted plan.Result[state.Container], options distro.InitOptions) (distro.BootstrapNode, distro.NodeSteps) {
	s := setup{given, d.facts}
	step := func(name string, after ...plan.Dependency) *plan.Step { return s.Plan.Step(name, spec.Name, after...) }

	configured := plan.From(step("configure"), booted, func(ctx context.Context, n state.Container) (kubeadm.Output, error) {
		return actions.Config(ctx, n, s.input(spec, n))
	})
	started := plan.From2(step("init"), booted, configured, func(ctx context.Context, n state.Container, config kubeadm.Output) (actions.Bootstrap, error) {
		return actions.Init(ctx, pki.KeyedNode{Node: n, NewKey: options.NewKey}, config)
	})
	addons := plan.From(step("print add-ons"), started, s.printAddons)

	// The API server answers some two seconds before it is ready. Every step that can
	// run in that time does.
	api := plan.From2(step("start API"), booted, started, func(ctx context.Context, n state.Container, b actions.Bootstrap) (kube.API, error) {
		return s.awaitServing(ctx, n, b.Kubeconfig, options.OnConnect)
	})
	uploaded := plan.Call(step("upload config", api), started, actions.Bootstrap.UploadConfig)
	allowed := plan.Call(step("allow joins", api), started, actions.Bootstrap.AllowJoins)
	added := plan.With2(s.Plan.Step("add-ons", ""), api, addons, func(ctx context.Context, api kube.API, addons []runtime.Object) error {
		if options.HoldDNS {
			kube.HoldDNS(addons)
		}
		return api.Create(ctx, append(addons, options.Addons...))
	})
	var inherited *plan.Step
	if mayHaveObjects(s.Facts.Storage, spec) {
		inherited = plan.With(step("check old nodes"), api, func(ctx context.Context, api kube.API) error {
			return api.MarkNodesDown(ctx, s.Facts.ObjectName(spec.Name))
		})
	}
	controllers := plan.With2(step("start controllers"), api, started, startControllers)
	registered := s.Register(spec, api)
	ready := plan.Call(step("await API"), api, kube.API.AwaitReady)
	// kubeadm grants admin.conf its RBAC role here.
	marked := plan.Call(step("mark", registered, ready), started, actions.Bootstrap.MarkControlPlane)

	bootstrap := distro.BootstrapNode{
		Name: spec.Name, Container: booted, API: api,
		Started: plan.Steps{started}, Ready: ready, TakesWorkers: plan.Steps{uploaded, allowed, inherited}, TakesControlPlanes: marked,
	}
	return bootstrap, distro.NodeSteps{Registered: plan.Steps{registered, added}, Installed: plan.Steps{uploaded, allowed, added, controllers, marked}}
}

func (s setup) awaitServing(ctx context.Context, controlPlane state.Container, superAdmin []byte, onConnect func(kube.API)) (kube.API, error) {
	credentials, err := kubeconfig.Parse(superAdmin)
	if err != nil {
		return nil, err
	}
	api, err := s.Dial(controlPlane, credentials)
	if err != nil {
		return nil, err
	}
	onConnect(api)
	return api, api.AwaitServing(ctx)
}

// startControllers starts the controller manager and the scheduler while the API server
// creates their RBAC roles, so that they are up when it has finished. Started sooner,
// they would slow it down, be refused, and back off for seconds.
func startControllers(ctx context.Context, api kube.API, bootstrap actions.Bootstrap) error {
	// The server creates its roles in a fixed order, this one among the last, and then their bindings.
	if err := api.AwaitClusterRole(ctx, "system:controller:service-account-controller"); err != nil {
		return err
	}
	return bootstrap.StartControllers(ctx)
}

// setup is a Setup with what kubeadm has stored of the cluster.
type setup struct {
	distro.Setup
	facts kubeadm.Facts
}

// input returns the kubeadm input of a node that has booted.
func (s setup) input(spec machine.Spec, container state.Container) kubeadm.Input {
	in := input(s.Request, spec, tokensOf(s.Request))
	in.Addresses = network.Strings(network.Of(s.Record).NodeIPs(spec.Slot))
	in.Host.Time = container.StartedAt
	return in
}

// printAddons returns kube-proxy and CoreDNS, adjusted before any of their pods exists.
func (s setup) printAddons(ctx context.Context, bootstrap actions.Bootstrap) ([]runtime.Object, error) {
	manifests, err := bootstrap.Addons(ctx)
	if err != nil {
		return nil, err
	}
	objects, err := kube.Decode(append(manifests, nodefs.Embedded("manifests/node-reader.yaml")[0].Data...))
	if err != nil {
		return nil, fmt.Errorf("kubeadm's manifests of the add-ons: %w", err)
	}
	for _, object := range objects {
		distro.AdjustAddon(object)
	}
	if s.facts.Skips("addon/coredns") {
		return objects, nil
	}
	return append(objects, distro.OuterCorefile()), nil
}
