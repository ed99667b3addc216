// Package create makes clusters and adds nodes to them. It decides which step runs
// on which node after which others, and undoes a command that fails.
package create

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/distro/known"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/hostcheck"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/kubeconfig"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/pki"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/spread"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/containerd"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/redact"
)

// Options are those of both creating a cluster and adding to one.
type Options struct {
	// Wait limits the command, from when the images exist; 0 is deadline.DefaultWait.
	Wait time.Duration
	// NoWait ends the command when the nodes have joined.
	NoWait bool
	// Kubeconfig is the file to write; empty follows kubectl's rule.
	Kubeconfig   string
	NoKubeconfig bool
	// Retain keeps what a failed command made.
	Retain bool
	// LogDir is where logs are saved on failure; by default a folder in the working one.
	LogDir string
	Token  string
	// PasswordVariables are those that the config named before it was resolved.
	PasswordVariables state.PasswordVariables
}

// Cluster creates a cluster from a resolved config. It works in stages, and each makes
// a new value: the request, the images, the facts, the placement and the plan.
func Cluster(ctx context.Context, b backend.Backend, resolved *config.Cluster, options Options) error {
	limit, warnAfter := options.limits(b.Conventions)
	guessed, err := newRequest(b, resolved, options, limit)
	if err != nil {
		return err
	}
	c := command{Backend: b, current: b, options: options, request: guessed, warnAfter: warnAfter}
	if guessed.Cluster.Spread() {
		if c, err = c.onEngines(ctx); err != nil {
			return err
		}
		b, guessed = c.Backend, c.request
	}
	// Mistakes that show without an image are reported before one is pulled or built.
	if c.facts, err = findFacts(guessed); err != nil {
		return err
	}
	c.NewKey = pki.Ahead(ctx, c.facts.Keys, c.NewKey)
	if err := c.checkBefore(ctx); err != nil {
		return err
	}
	if err := c.checkPrivateStateOnEngines(ctx, c.facts.Storage, resolved.Name); err != nil {
		return err
	}
	base := c.baseToAnnounce(ctx)
	if base != "" {
		c.announce(base)
	}
	if c.facts.Image != "" {
		if err := b.Images.Ensure(ctx, c.facts.Image); err != nil {
			return err
		}
	}
	if c.request.Nodes, c.companions, err = c.findImages(ctx); err != nil {
		return err
	}
	if base == "" {
		c.announce("Kubernetes " + c.request.Nodes[0].Image.Version)
	}
	if !slices.EqualFunc(c.request.Nodes, guessed.Nodes, func(a, b machine.Spec) bool { return a.Image.Version == b.Image.Version }) {
		if c.facts, err = findFacts(c.request); err != nil {
			return err
		}
	}
	for _, warning := range c.facts.Warnings {
		b.Events.Warnf("%s", warning)
	}
	err = c.onEachEngine(func(e *spread.Engine, part *config.Cluster) error {
		return hostcheck.Probe(ctx, e.Backend, c.request.Cluster, part, cmp.Or(e.Base, c.baseID()))
	})
	if err != nil {
		return err
	}
	return c.onFreePorts(ctx, func(c command) error { return c.createOrUndo(ctx, limit) })
}

// createOrUndo makes the cluster and writes its kubeconfig, or else removes what it has made.
func (c command) createOrUndo(ctx context.Context, limit time.Duration) error {
	limited, cancel := deadline.Within(ctx, limit)
	defer cancel()
	// api is set once the API server has started. Undoing needs it to revoke the tokens.
	var api kube.API
	err := deadline.WithCause(limited, c.create(limited, func(connected kube.API) { api = connected }))
	if api != nil {
		defer api.Close()
	}
	return c.conclude(ctx, err, api)
}

// conclude writes the kubeconfig of a cluster that was made, and removes one whose making failed with err.
func (c command) conclude(ctx context.Context, err error, api kube.API) error {
	if err == nil && !c.options.NoKubeconfig {
		err = c.Events.In(kubeconfigStage).Step("kubeconfig", "", func() error { return c.writeKubeconfig(ctx) })
		if err != nil && ctx.Err() == nil {
			return c.withoutKubeconfig(err, "the cluster is running")
		}
	}
	if err != nil {
		return c.undoCreate(ctx, err, api)
	}
	return nil
}

// withoutKubeconfig returns the error of a command that has done all but write the
// kubeconfig. That is no reason to undo it.
func (c command) withoutKubeconfig(err error, done string) error {
	failed := failure.Describe(err)
	failed.Err = fmt.Errorf("%s, but your kubeconfig was not changed: %w", done, failed.Err)
	failed.Fix = strings.TrimPrefix(failed.Fix+"; then export the kubeconfig", "; then ")
	failed.Remedy = c.request.Cluster.Remedy(failure.ExportKubeconfig)
	return failed
}

// command is what a create or an add has decided before it changes anything.
type command struct {
	backend.Backend
	options    Options
	request    distro.Request
	facts      distro.Facts
	companions []companionSpec
	// engines is empty unless the cluster is spread. Backend is then the first, and current the one that a create was run against.
	engines spread.Engines
	current backend.Backend
	// kubelet, if set, is the base whose kubelet the nodes get in place of their own.
	kubelet state.Image
	// warnAfter, if not 0, limits the waits for readiness. Exceeding it only warns.
	warnAfter time.Duration
	// With mayRepick, the command starts over if the engine refuses a host port that is not one of the user's fixedPorts.
	mayRepick  bool
	fixedPorts []engine.Port
}

// companionSpec describes a container beside the nodes that the command makes.
type companionSpec struct {
	role  state.Role
	image string
	ports []engine.Port
}

// newRequest describes the nodes of a config. Each has the version that its image's name suggests.
func newRequest(b backend.Backend, resolved *config.Cluster, options Options, limit time.Duration) (distro.Request, error) {
	version, err := b.Images.Source.Preferred(resolved.KubernetesVersion)
	if err != nil {
		return distro.Request{}, err
	}
	request := distro.Request{
		Cluster: b.Conventions.Identity(resolved.Name, strings.ToLower(rand.Text()[:12])),
		Config:  resolved, Host: b.Host, Tokens: distro.NewTokens(options.Token), Wait: options.distroWait(limit),
	}
	request.Cluster.Engines = strings.Join(resolved.Engines, ",")
	first := slices.IndexFunc(resolved.Nodes, func(n config.Node) bool { return n.Role == config.ControlPlane })
	for slot, name := range resolved.NodeNames() {
		spec := machine.Spec{Name: name, Slot: slot, Config: resolved.Nodes[slot], Bootstrap: slot == first}
		spec.Image.Version = cmp.Or(nodeimage.VersionInName(spec.Config.Image), version)
		request.Nodes = append(request.Nodes, spec)
	}
	return request, nil
}

// distroWait is the time limit for the distribution's own waits. With NoWait, it keeps its defaults.
func (o Options) distroWait(limit time.Duration) time.Duration {
	if o.NoWait {
		return 0
	}
	return limit
}

// findFacts applies the user's patches, the distribution's and containerd's.
func findFacts(request distro.Request) (distro.Facts, error) {
	facts, err := known.For(request.Config).Facts(request)
	if err == nil {
		var runtime containerd.Output
		runtime, err = machine.RenderContainerd(request.Cluster, request.Config, request.Host, state.Image{})
		facts.Warnings = slices.Concat(facts.Warnings, runtime.Warnings, volatileEtcdWarnings(facts.Storage, request.Nodes))
	}
	// Whether the nodes of a spread cluster share a path depends on their engines.
	if err == nil && !request.Cluster.Spread() {
		_, err = checkPrivateState(facts.Storage, request.Nodes, nil)
	}
	secrets := state.Secrets(request.Config)
	for i, warning := range facts.Warnings {
		facts.Warnings[i] = redact.String(warning, secrets...)
	}
	return facts, state.WithoutSecrets(err, request.Config)
}

// checkBefore makes the checks that need no image.
func (c command) checkBefore(ctx context.Context) error {
	if !c.options.NoKubeconfig {
		if err := kubeconfig.Check(c.options.Kubeconfig); err != nil {
			return err
		}
	}
	return c.onEachEngine(func(e *spread.Engine, part *config.Cluster) error {
		if err := c.request.Cluster.CheckNameFree(ctx, e.Engine); errors.Is(err, failure.ErrExists) && e.Name != "" {
			// The current engine does not know that cluster, so a plain delete would not find it.
			return failure.WithFix(failure.Errorf(failure.ErrExists, "%v", err), "choose another name, or delete that cluster with DOCKER_CONTEXT="+e.Name)
		} else if err != nil {
			return err
		}
		return hostcheck.Before(e.Backend, part)
	})
}

// create claims the cluster's name and addresses, and runs its plan.
func (c command) create(ctx context.Context, onConnect func(kube.API)) error {
	if err := c.engines.Mark(ctx, c.current.Engine, c.request.Cluster); err != nil {
		return err
	}
	// This is no step, because losing the name is no failure of a create that accepts the winner's cluster.
	if err := c.request.Cluster.ClaimName(ctx, c.Engine, c.baseID()); err != nil {
		return err
	}
	defer c.engines.Release(ctx)
	var record *state.Record
	err := c.Events.In(networkStage).Step("network", "", func() (err error) { record, err = c.place(ctx); return err })
	if err != nil {
		return err
	}
	if err := c.runCreatePlan(ctx, record, onConnect); err != nil {
		return err
	}
	// A create that has lost the race for the name may have taken the marks for its own.
	return c.engines.Mark(ctx, c.current.Engine, c.request.Cluster)
}

func (c command) writeKubeconfig(ctx context.Context) error {
	entry, err := c.hostEntry(ctx)
	if err == nil {
		_, err = kubeconfig.Write(ctx, c.options.Kubeconfig, entry)
	}
	return err
}

func (c command) hostEntry(ctx context.Context) (kubeconfig.Entry, error) {
	cluster, err := c.Open(ctx, c.request.Cluster.Name)
	if err != nil {
		return kubeconfig.Entry{}, err
	}
	return cluster.HostEntry(ctx)
}

// DryRun returns a resolved cluster and each node's configuration, without
// secrets and without asking Docker.
func DryRun(resolved *config.Cluster, options Options, events event.Sink) ([]byte, error) {
	request, err := newRequest(backend.Backend{}, resolved.Redacted(), options, cmp.Or(options.Wait, deadline.DefaultWait))
	if err != nil {
		return nil, err
	}
	facts, err := findFacts(request)
	if err != nil {
		return nil, err
	}
	for _, warning := range facts.Warnings {
		events.Warnf("%s", warning)
	}
	documents, err := yaml.Marshal(request.Config)
	for _, spec := range request.Nodes {
		documents = append(documents, facts.Nodes[spec.Name].Documents...)
	}
	return documents, err
}
