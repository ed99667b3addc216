package current

import (
	"context"
	"reflect"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/redact"
)

// Config returns the cluster as a config that has no defaults and no secrets.
func Config(ctx context.Context, cluster *backend.Cluster) (*config.Cluster, error) {
	if err := cluster.ErrOutages(cluster.Record); err != nil {
		return nil, err
	}
	if err := cluster.Record.ErrUnfinished(); err != nil {
		cluster.Events.Warnf("%v, so this is the config from before it", err)
	}
	whole, err := wholeConfig(ctx, cluster)
	if err != nil {
		return nil, err
	}
	cfg := whole.Redacted()
	for i, registry := range cfg.Registries {
		if registry.Password != "" {
			cfg.Registries[i].Password, cfg.Registries[i].PasswordEnv = "", cluster.Record.PasswordVariables.For(registry.Host)
		}
	}
	if slices.ContainsFunc(textsOf(cfg), isRedacted) {
		cluster.Events.Warnf("the config has %s in place of a secret; an apply to this cluster keeps that secret, "+
			"but put it back before you create another", redact.Placeholder)
	}
	dropDecisions(ctx, cluster, cfg)
	return cfg, dropDefaults(cfg)
}

// wholeConfig returns the Record's config with the nodes, the versions and the ports that the cluster has now.
func wholeConfig(ctx context.Context, cluster *backend.Cluster) (*config.Cluster, error) {
	nodes, err := Nodes(ctx, cluster)
	if err != nil {
		return nil, err
	}
	record, cfg := cluster.Record, *cluster.Record.Config
	cfg.Nodes, cfg.KubernetesVersion = nil, record.VersionOf(cluster.Complete[0])
	cfg.Connect = record.ListedPeers()
	for _, n := range nodes {
		switch version := record.VersionOf(n.Container); {
		case version == cfg.KubernetesVersion && version != n.Version:
			n.Config.Image = ""
		case version != cfg.KubernetesVersion && (version != n.Version || n.Config.Image == ""):
			n.Config.Image = nodeimage.DefaultName(version)
		}
		cfg.Nodes = append(cfg.Nodes, n.Config)
	}
	if cfg.K0sBinary != "" || !slices.ContainsFunc(cfg.Nodes, func(n config.Node) bool { return n.Image == "" }) {
		cfg.KubernetesVersion = ""
	}
	for _, port := range record.Ports {
		if port.Picked {
			port.HostPort = 0
		}
		if port.Addon == "" {
			cfg.Ports = append(cfg.Ports, port.Mapping())
		}
	}
	return &cfg, nil
}

// dropDecisions leaves out what kjoin has chosen, and what a clone has not taken from its snapshot.
func dropDecisions(ctx context.Context, cluster *backend.Cluster, cfg *config.Cluster) {
	record, networking := cluster.Record, &cfg.Networking
	if record.EnforcesNetworkPolicy() != networking.DisableDefaultCNI {
		networking.EnforceNetworkPolicy = nil
	}
	if record.ServesLoadBalancers() == servesByDefault(cluster) {
		networking.LoadBalancerServices = nil
	}
	if !HasSubnets(record, networking.Subnet) {
		networking.Subnet = ""
	}
	if port, err := cluster.APIPort(ctx); err == nil && !record.ClonedFrom.IsZero() && port.HostPort != int(networking.APIServerPort) {
		networking.APIServerPort = 0
	}
	if record.RegistryPortPicked && cfg.LocalRegistry != nil {
		cfg.LocalRegistry.Port = 0
	}
	for _, alias := range RegistryAliases(record) {
		cfg.Registries = slices.DeleteFunc(cfg.Registries, func(r config.Registry) bool { return r.Host == alias.Host })
	}
}

func dropDefaults(cfg *config.Cluster) error {
	networking, mapping := &cfg.Networking, []config.PortMapping{{ContainerPort: 1}}
	plain := config.Cluster{
		Networking: config.Networking{IPFamily: networking.IPFamily}, LocalRegistry: &config.LocalRegistry{},
		Ports: mapping, Nodes: []config.Node{{ExtraPortMappings: mapping}},
	}
	defaults, _, err := plain.Resolve()
	if err != nil {
		return err
	}
	cfg.Kind, cfg.APIVersion = config.Kind, config.APIVersion
	drop(&cfg.Name, defaults.Name)
	drop(&networking.IPFamily, config.IPv4)
	drop(&networking.APIServerAddress, defaults.Networking.APIServerAddress)
	drop(&networking.PodSubnet, defaults.Networking.PodSubnet)
	drop(&networking.ServiceSubnet, defaults.Networking.ServiceSubnet)
	drop(&networking.KubeProxyMode, defaults.Networking.KubeProxyMode)
	if len(cfg.Engines) == 0 || network.IsEncrypted(*networking) {
		networking.OverlayEncrypted = nil
	}
	if cfg.LocalRegistry != nil {
		drop(&cfg.LocalRegistry.ListenAddress, defaults.LocalRegistry.ListenAddress)
	}
	dropFromMappings(cfg.Ports, defaults.Ports[0])
	for _, n := range cfg.Nodes {
		dropFromMappings(n.ExtraPortMappings, defaults.Nodes[0].ExtraPortMappings[0])
	}
	for i, m := range cfg.Manifests {
		drop(&cfg.Manifests[i].Name, m.Path)
	}
	if len(cfg.Nodes) == 1 && reflect.DeepEqual(cfg.Nodes[0], config.Node{Role: config.ControlPlane}) {
		cfg.Nodes = nil
	}
	return nil
}

func dropFromMappings(mappings []config.PortMapping, defaults config.PortMapping) {
	for i := range mappings {
		drop(&mappings[i].ListenAddress, defaults.ListenAddress)
		drop(&mappings[i].Protocol, defaults.Protocol)
	}
}

func drop[T ~string](value *T, byDefault T) {
	if *value == byDefault {
		*value = ""
	}
}
