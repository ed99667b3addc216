package create

import (
	"cmp"
	"crypto/rand"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/distro/known"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/stack"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/redact"
)

// newRequest describes the nodes of a config.
func newRequest(b backend.Backend, resolved *config.Cluster, options Options) distro.Request {
	limit, _ := options.limits(b.Conventions)
	request := distro.Request{
		Cluster: b.Conventions.Identity(resolved.Name, strings.ToLower(rand.Text()[:12])),
		Config:  resolved, Tokens: distro.NewTokens(options.Token), Wait: options.distroWait(limit),
	}
	request.Cluster.Engines, request.Cluster.Temporary = strings.Join(resolved.Engines, ","), options.Temporary
	first := slices.IndexFunc(resolved.Nodes, func(n config.Node) bool { return n.Role == config.ControlPlane })
	for slot, name := range resolved.NodeNames() {
		spec := machine.Spec{Name: name, Slot: slot, Config: resolved.Nodes[slot], Bootstrap: slot == first}
		request.Nodes = append(request.Nodes, spec)
	}
	return request
}

// guessVersions gives each node the version that its image's name suggests, or else the one that a source prefers.
func guessVersions(request distro.Request, source nodeimage.Source) (distro.Request, error) {
	version, err := source.Preferred(request.Config.KubernetesVersion)
	for i, spec := range request.Nodes {
		request.Nodes[i].Image.Version = cmp.Or(nodeimage.VersionInName(spec.Config.Image), version)
	}
	return request, err
}

// findFacts applies the config's patches, and returns the resulting settings.
func findFacts(request distro.Request) (_ distro.Facts, err error) {
	defer func() { err = state.WithoutSecrets(err, request.Config) }()
	facts, err := known.For(request.Config).Facts(request)
	if err != nil {
		return facts, err
	}
	unplaced := &state.Record{Identity: request.Cluster, Config: request.Config}
	runtime, err := machine.ContainerdOf(unplaced, request.Host, state.Image{})
	if err != nil {
		return facts, err
	}
	facts.Warnings = slices.Concat(facts.Warnings, runtime.Warnings, volatileEtcdWarnings(facts.Storage, request.Nodes))
	secrets := state.Secrets(request.Config)
	for i, warning := range facts.Warnings {
		facts.Warnings[i] = redact.String(warning, secrets...)
	}
	// Whether the nodes of a spread cluster share a path depends on their engines, which a dry run does not know.
	if !request.Cluster.Spread() {
		_, err = checkPrivateState(facts.Storage, request.Nodes, nil)
	}
	return facts, err
}

func isBootstrap(spec machine.Spec) bool { return spec.Bootstrap }

// DryRun returns a resolved cluster and each node's configuration, without
// secrets and without asking Docker.
func DryRun(resolved *config.Cluster, options Options, events event.Sink) ([]byte, error) {
	request, err := guessVersions(newRequest(backend.Backend{}, resolved.Redacted(), options), "")
	if err != nil {
		return nil, err
	}
	facts, err := findFacts(request)
	if err != nil {
		return nil, err
	}
	if err := stack.Check(resolved); err != nil {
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

// Resolve returns a copy of a config that is ready to use. Nil is the default cluster.
func Resolve(cfg *config.Cluster, events event.Sink) (*config.Cluster, error) {
	if cfg == nil {
		cfg = &config.Cluster{}
	}
	resolved, warnings, err := cfg.Resolve()
	for _, warning := range warnings {
		events.Warnf("%s", warning)
	}
	if err != nil {
		return nil, err
	}
	if err := checkMountedContainerdConfig(resolved, events); err != nil {
		return nil, err
	}
	// The distribution or the source of node images decides a version that the config leaves open.
	if cfg.KubernetesVersion == "" {
		resolved.KubernetesVersion = ""
	}
	resolved.KubernetesVersion, err = known.For(resolved).Version(resolved)
	return resolved, err
}
