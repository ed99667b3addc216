package create

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/publish"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/pullcache"
	"github.com/kjoin/kjoin/pkg/config"
)

// findImages returns the request's nodes with their images, and the companions that the
// cluster needs. It pulls or builds what the engine lacks.
func (c command) findImages(ctx context.Context) (nodes []machine.Spec, companions []companionSpec, err error) {
	request, found := c.request, map[string]state.Image{}
	controlPlanes := 0
	for _, spec := range request.Nodes {
		ref, version := spec.Config.Image, request.Config.KubernetesVersion
		if _, known := found[ref]; !known && ref == "" {
			found[ref], err = c.engines.Holder(ctx, c.current.Images, ref, version).ForVersion(ctx, version)
		} else if !known {
			found[ref], err = c.engines.Holder(ctx, c.current.Images, ref, version).Named(ctx, ref)
		}
		if err != nil {
			return nil, nil, err
		}
		if spec.IsControlPlane() {
			controlPlanes++
		}
		spec.Image = found[ref]
		nodes = append(nodes, spec)
	}
	if nodes, err = c.engines.ShareBases(ctx, c.current.Images, nodes); err != nil {
		return nil, nil, err
	}
	companions, err = c.findCompanions(ctx, controlPlanes)
	return nodes, companions, err
}

// findCompanions returns the load balancer and the local registry, if the cluster has them, with their images.
func (c command) findCompanions(ctx context.Context, controlPlanes int) (companions []companionSpec, err error) {
	var programs []nodeimage.Companion
	if controlPlanes > 1 {
		companions = append(companions, companionSpec{role: state.Balancer})
		programs = append(programs, nodeimage.HAProxy())
	}
	if c.request.Config.LocalRegistry != nil {
		companions = append(companions, companionSpec{role: state.Registry})
		programs = append(programs, nodeimage.Distribution())
	}
	// The cache finds its images itself, but pulling or building them must not count against the time limit.
	if c.request.Config.PullCache != nil {
		programs = append(programs, pullcache.Programs()...)
	}
	if err := c.Images.PullOfficial(ctx, programs...); err != nil {
		return nil, err
	}
	for i, program := range programs {
		image, err := c.Images.Companion(ctx, program)
		if err != nil {
			return nil, err
		}
		if i < len(companions) {
			companions[i].image = image
		}
	}
	return companions, nil
}

// withPorts returns the command with the host ports of its nodes and companions chosen.
// The load balancer publishes the API if there is one, and else the bootstrap node does.
func (c command) withPorts(ctx context.Context) (command, error) {
	cfg := *c.request.Config
	picker, err := network.NewPortPicker(ctx, c.Engine, &cfg)
	if err != nil {
		return c, err
	}
	api := []config.PortMapping{network.APIMapping(&cfg)}
	if !slices.ContainsFunc(c.request.Nodes, isBootstrap) {
		// In a cluster that exists, the first control plane holds the configured port.
		api[0].HostPort = 0
	}
	c.request.Config, c.request.Nodes, c.companions = &cfg, slices.Clone(c.request.Nodes), slices.Clone(c.companions)
	for i, spec := range c.companions {
		if spec.role == state.Balancer {
			c.companions[i].ports, err = picker.Pick(api...)
			api = nil
		} else if c.companions[i].ports, err = picker.Pick(network.RegistryMapping(*cfg.LocalRegistry)); err == nil {
			cfg.LocalRegistry = new(*cfg.LocalRegistry)
			cfg.LocalRegistry.Port = int32(c.companions[i].ports[0].HostPort) // a port fits
		}
		if err != nil {
			return c, err
		}
	}
	for i, spec := range c.request.Nodes {
		mappings := spec.Config.ExtraPortMappings
		if spec.Bootstrap {
			mappings = slices.Concat(api, mappings)
		}
		if c.request.Nodes[i].Ports, err = picker.Pick(mappings...); err != nil {
			return c, err
		}
	}
	return c, nil
}

func isBootstrap(spec machine.Spec) bool { return spec.Bootstrap }

// place claims a new cluster's addresses, and returns its Record.
func (c command) place(ctx context.Context) (*state.Record, error) {
	cluster, cfg := c.request.Cluster, c.request.Config
	if network.IsEncrypted(cfg.Networking) {
		if err := c.engines.CheckEncryption(ctx, cluster); err != nil {
			return nil, err
		}
	}
	avoid, err := c.engines.Subnets(ctx)
	if err != nil {
		return nil, err
	}
	placed, err := network.Placement{
		Engine: c.Engine, Host: c.Host, Events: c.Events, Cluster: cluster, Networking: cfg.Networking, Ranges: c.facts.Ranges, Image: c.baseID(), Avoid: avoid,
	}.Place(ctx, c.sharedNetwork(cfg.Networking))
	if err == nil && placed.Overlay {
		placed.MTU, err = c.engines.CheckOverlay(ctx, cluster, placed.Name)
	}
	if err != nil {
		return nil, err
	}
	ports, err := c.publishedPorts(ctx)
	if err != nil {
		return nil, err
	}
	// The Record's own list of ports changes later, so it is the only one.
	cfg = new(*cfg)
	cfg.Ports = nil
	record := &state.Record{
		Format: state.Format, Identity: cluster, Config: cfg, Ports: ports,
		Network: placed, Ranges: c.facts.Ranges, Distribution: c.facts.Distribution,
		Proxy: proxyFromEnvironment(), PasswordVariables: c.options.PasswordVariables,
	}
	for _, spec := range c.request.Nodes {
		record.Images = append(record.Images, spec.Image)
	}
	if err := c.checkRoom(record); err != nil {
		return nil, err
	}
	record.Nodes = c.storedNodes(record)
	return record, c.decideServices(record)
}

// publishedPorts returns the config's ports, with their host ports chosen.
func (c command) publishedPorts(ctx context.Context) ([]state.Port, error) {
	if len(c.request.Config.Ports) == 0 {
		return nil, nil
	}
	picker, err := network.NewPortPicker(ctx, c.Engine, c.request.Config)
	if err != nil {
		return nil, err
	}
	var taken []engine.Port
	for _, spec := range c.request.Nodes {
		taken = append(taken, spec.Ports...)
	}
	for _, spec := range c.companions {
		taken = append(taken, spec.ports...)
	}
	for _, port := range taken {
		picker[port.HostPort] = true
	}
	return publish.Pick(picker, c.request.Config.Ports...)
}

// sharedNetwork returns the name of the network that a new cluster shares with others, or "".
func (c command) sharedNetwork(networking config.Networking) string {
	if networking.Network == "" && networking.Subnet == "" && len(c.engines) == 0 {
		return c.Conventions.Network
	}
	return networking.Network
}

func proxyFromEnvironment() state.Proxy {
	variable := func(name string) string { return cmp.Or(os.Getenv(name), os.Getenv(strings.ToLower(name))) }
	return state.Proxy{HTTP: variable("HTTP_PROXY"), HTTPS: variable("HTTPS_PROXY"), No: variable("NO_PROXY")}
}

func (c command) storedNodes(record *state.Record) (nodes []state.Node) {
	for _, spec := range c.request.Nodes {
		n := state.Node{Name: spec.Name, Role: state.Role(spec.Config.Role), Slot: spec.Slot, Engine: spec.Site.Name}
		if facts := c.facts.Nodes[spec.Name]; !spec.IsControlPlane() && len(facts.Labels) > 0 {
			r := distro.Distribution{Record: record}.Registration(facts, spec.Slot)
			n.Registration = &state.Registration{Name: r.Name, PodRanges: r.PodRanges, Labels: r.Labels,
				Annotations: r.Annotations}
		}
		nodes = append(nodes, n)
	}
	return nodes
}

// checkRoom refuses more nodes than have an address and a pod range.
func (c command) checkRoom(record *state.Record) error {
	last := c.request.Nodes[len(c.request.Nodes)-1]
	return network.Of(record).CheckRoom(last.Slot, !record.Config.Networking.DisableDefaultCNI)
}
