package create

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/imageload"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/retry"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/stack"
	"github.com/kjoin/kjoin/pkg/internal/addon"
	"github.com/kjoin/kjoin/pkg/node"
)

// What the user is told of the stack's steps.
const imagesStage, defineStage, stackStage = "load the images", "apply the namespaces and CRDs", "install the stack"

// finishStage follows the stack.
const finishStage = "finish"

// stackSteps adds the steps of a new cluster's stack to a plan. The caller must close it.
type stackSteps struct {
	*planner
	installer stack.Installer
	// loaded are the steps after which the nodes have the images.
	loaded plan.Steps

	mutex    sync.Mutex
	archives []*imageload.Archive
}

func (p *planner) newStackSteps(cluster *backend.Cluster) *stackSteps {
	return &stackSteps{planner: p, installer: stack.Installer{Stack: p.stack, Cluster: cluster}}
}

func (s *stackSteps) close() {
	s.installer.Close()
	for _, archive := range s.archives {
		archive.Close()
	}
}

// loadImages reads the images at once, and loads them when the nodes have booted.
func (s *stackSteps) loadImages(nodes []newNode) {
	sources, events := s.stack.Sources(s.current, nil), s.Events.OnlyMessages()
	if len(sources) == 0 {
		return
	}
	s.Stage = imagesStage
	up := plan.From(s.Step("await containerd", ""), bootedOf(nodes), awaitContainerd)
	// Of two archives with one tag, the later wins.
	var previous *plan.Step
	for _, source := range sources {
		opened := plan.Make(s.Step("open images", ""), func(ctx context.Context) (*imageload.Archive, error) {
			archive, err := source.Open(ctx, events)
			if err == nil {
				s.mutex.Lock()
				defer s.mutex.Unlock()
				s.archives = append(s.archives, archive)
			}
			return archive, err
		})
		previous = plan.With2(s.Step("send images", "", previous), opened, up,
			func(ctx context.Context, archive *imageload.Archive, nodes []state.Container) error {
				_, err := source.Load(ctx, archive, nodes, events)
				return err
			})
	}
	s.loaded = plan.Steps{s.Step("record images", "", previous).Do(func(ctx context.Context) error {
		return state.UpdateRecord(ctx, s.Engine, s.request.Cluster.Name, func(r *state.Record) { r.StackImages = s.stack.Images })
	})}
}

func bootedOf(nodes []newNode) plan.Result[[]state.Container] {
	var booted []plan.Result[state.Container]
	for _, n := range nodes {
		booted = append(booted, n.booted)
	}
	return plan.All(booted)
}

// awaitContainerd waits until the nodes' containerd runs. A node's boot step returns before that, so that kubeadm begins sooner.
func awaitContainerd(ctx context.Context, nodes []state.Container) ([]state.Container, error) {
	return nodes, plan.Each(nodes, func(n state.Container) error {
		return retry.Until(ctx, 200*time.Millisecond, func() error {
			return n.Run(ctx, node.Command{Args: []string{"systemctl", "is-active", "--quiet", "containerd"}})
		})
	})
}

// install adds the steps that install the stack once the cluster is usable, and returns the last.
func (s *stackSteps) install(bootstrap distro.BootstrapNode, nodes []newNode, usable plan.Steps) plan.Dependency {
	if !s.stack.HasObjects() {
		return s.loaded
	}
	s.Stage = defineStage
	defined := plan.With(s.Step(defineStage, "", bootstrap.Ready, nodes[0].Installed), bootstrap.Container, s.installer.Define)
	s.Stage = stackStage
	return plan.With(s.Step(stackStage, "", defined, s.loaded, usable), bootedOf(nodes),
		func(ctx context.Context, nodes []state.Container) error {
			return s.installer.Install(ctx, nodes, !s.options.NoWait, s.Events.In(stackStage))
		})
}

// signKubelet adds the step that lets an add-on verify a node's kubelet. It returns nil if none does.
func (p *planner) signKubelet(n newNode, bootstrap distro.BootstrapNode) *plan.Step {
	if !addon.VerifiesKubelets(p.request.Config.Addons) {
		return nil
	}
	signed := plan.With2(p.Step("sign kubelet", n.Name, n.Installed, n.Registered), n.booted, bootstrap.Container, p.setup.SignKubelet)
	// With serverTLSBootstrap, the kubelet asks for a certificate itself.
	return plan.With(p.Step("await serving", n.Name, signed), bootstrap.API, func(ctx context.Context, api kube.API) error {
		return api.AwaitKubelet(ctx, p.facts.ObjectName(n.Name))
	})
}

// addonImages returns the images that some new nodes need for the cluster's add-ons.
func (c command) addonImages(record *state.Record) []string {
	if !slices.ContainsFunc(c.request.Nodes, machine.Spec.IsControlPlane) {
		return nil
	}
	return record.AddonImages
}
