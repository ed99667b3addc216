package create

import (
	"context"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/pki"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/companion"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/peers"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/simulated"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/stack"
	"github.com/kjoin/kjoin/pkg/config"
)

// Cluster creates a cluster from a resolved config.
func Cluster(ctx context.Context, b backend.Backend, resolved *config.Cluster, options Options) error {
	read, err := stack.Read(ctx, resolved)
	if err != nil {
		return err
	}
	return create(ctx, b, resolved, options, install{read})
}

// install is the source that installs Kubernetes on new nodes.
type install struct{ stack *stack.Stack }

// check reports the mistakes that show without an image, before one is pulled or built.
func (s install) check(ctx context.Context, c command) (_ command, err error) {
	c.stack = s.stack
	if c.request, err = guessVersions(c.request, c.Images.Source); err != nil {
		return c, err
	}
	if c.facts, err = findFacts(c.request); err != nil {
		return c, err
	}
	c.NewKey = pki.Ahead(ctx, c.facts.Keys, c.NewKey)
	return c, simulated.Check(c.request.Config.Networking, c.facts.Ranges, c.request.Config.SimulatedNodes)
}

func (install) findImages(ctx context.Context, c command) (_ command, err error) {
	if err := c.checkPrivateStateOnEngines(ctx, c.facts.Storage, c.request.Cluster.Name); err != nil {
		return c, err
	}
	if err := c.stack.CheckImages(ctx, c.current); err != nil {
		return c, err
	}
	base := c.baseToAnnounce(ctx)
	if base != "" {
		c.announce(base)
	}
	if c.facts.Image != "" {
		if err := c.Images.Ensure(ctx, c.facts.Image); err != nil {
			return c, err
		}
	}
	guessed := c.request.Nodes
	if c.request.Nodes, err = c.findBases(ctx); err != nil {
		return c, err
	}
	programs := companion.Programs(companion.Of(c.newRecord()))
	if err := c.Images.PullOfficial(ctx, programs...); err != nil {
		return c, err
	}
	if err := c.Images.FindCompanions(ctx, programs...); err != nil {
		return c, err
	}
	if err := c.stack.FindAddons(ctx, c.current.Images, c.request.Nodes[0].Image.Version); err != nil {
		return c, err
	}
	if base == "" {
		c.announce("Kubernetes " + c.request.Nodes[0].Image.Version)
	}
	sameVersion := func(a, b machine.Spec) bool { return a.Image.Version == b.Image.Version }
	if !slices.EqualFunc(c.request.Nodes, guessed, sameVersion) {
		if c.facts, err = findFacts(c.request); err != nil {
			return c, err
		}
	}
	for _, warning := range c.facts.Warnings {
		c.Events.Warnf("%s", warning)
	}
	return c, nil
}

// findBases returns the request's nodes, each with its engine's copy of its base.
func (c command) findBases(ctx context.Context) (_ []machine.Spec, err error) {
	nodes, found := slices.Clone(c.request.Nodes), map[string]state.Image{}
	for i, spec := range nodes {
		ref := spec.Config.Image
		if _, known := found[ref]; !known {
			if found[ref], err = c.findBase(ctx, ref); err != nil {
				return nil, err
			}
		}
		nodes[i].Image = found[ref]
	}
	return c.engines.ShareBases(ctx, c.current.Images, nodes)
}

func (c command) findBase(ctx context.Context, ref string) (state.Image, error) {
	version := c.request.Config.KubernetesVersion
	images := c.engines.Holder(ctx, c.current.Images, ref, version)
	if ref == "" {
		return images.ForVersion(ctx, version)
	}
	return images.Named(ctx, ref)
}

// newRecord returns the cluster's Record, less its network and its host ports.
func (c command) newRecord() *state.Record {
	// The Record's own lists of ports and peers change later, so they are the only ones.
	cfg := stack.ForRecord(*c.request.Config)
	cfg.Ports, cfg.Connect = nil, nil
	record := &state.Record{
		Format: state.Format, Identity: c.request.Cluster, Config: &cfg,
		Ranges: c.facts.Ranges, Distribution: c.facts.Distribution,
		Proxy: proxyFromEnvironment(), PasswordVariables: c.options.PasswordVariables, AddonImages: c.stack.AddonImages,
	}
	for _, spec := range c.request.Nodes {
		record.Images, record.Nodes = append(record.Images, spec.Image), append(record.Nodes, storedNode(spec))
	}
	return record
}

func (install) place(ctx context.Context, c command) (_ build, err error) {
	record := c.newRecord()
	if record.Network, err = c.placeOnNetwork(ctx); err != nil {
		return nil, err
	}
	if err := c.checkRoom(record); err != nil {
		return nil, err
	}
	record.Nodes, c.makesBalancer = c.storedNodes(record), record.Count(state.ControlPlane) > 1
	if c.request.Nodes, err = c.pickPorts(ctx, record); err != nil {
		return nil, err
	}
	cluster, err := c.Planned(record)
	if err != nil {
		return nil, err
	}
	decideServices(cluster)
	if record.Peers, err = peers.Decide(ctx, cluster, c.request.Config.Connect); err != nil {
		return nil, err
	}
	return func(ctx context.Context, onConnect func(kube.API)) error {
		return c.runCreatePlan(ctx, cluster, onConnect)
	}, nil
}
