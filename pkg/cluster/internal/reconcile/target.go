package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/current"
	"github.com/kjoin/kjoin/pkg/config"
)

// changeable has the fields that an apply can change, beside the version, the nodes and the ports. Any other is refused.
var changeable = []string{
	"featureGates", "runtimeConfig", "kubeadmConfigPatches", "kubeadmConfigPatchesJSON6902", "k0sConfigPatches", "k0sBinary",
	"containerdConfigPatches", "containerdConfigPatchesJSON6902", "registries", "caCertificates", "pullCache",
	"networking.dnsSearch", "addons", "images", "manifests", "charts", "simulatedNodes",
}

// hasField reports whether a path is one of some fields, or lies below one.
func hasField(fields []string, path string) bool {
	return slices.ContainsFunc(fields, func(field string) bool { return strings.HasPrefix(path+".", field+".") })
}

// decideTarget sets the config to store, and notes those of the cluster's own fields that cannot change.
func (d *decision) decideTarget(ctx context.Context) error {
	made := d.Record.Config
	d.target = current.WithDecisions(d.Cluster, d.asked)
	d.target.Ports, d.target.K0sBinary = nil, cmp.Or(d.target.K0sBinary, made.K0sBinary)
	d.keepNetworking(ctx)
	d.keepRegistryAliases()
	for _, path := range current.Differences(*made, d.target) {
		// A local registry comes and goes, but does not move: the cluster's objects name images by its port.
		if !hasField(changeable, path) && path != "localRegistry" {
			d.fixed = append(d.fixed, path)
		}
	}
	// The further decisions must hold for the cluster's real network.
	search := d.target.Networking.DNSSearch
	d.target.Networking = made.Networking
	d.target.Networking.DNSSearch = search

	if registry := d.target.LocalRegistry; registry != nil && registry.Port == 0 {
		picker, err := network.NewPortPicker(ctx, d.Engine, d.asked)
		if err != nil {
			return err
		}
		picked, err := picker.Pick(network.RegistryMapping(*registry))
		if err != nil {
			return err
		}
		d.target.LocalRegistry = &config.LocalRegistry{ListenAddress: registry.ListenAddress, Port: int32(picked[0].HostPort)} // a port fits
	}
	return nil
}

// keepNetworking accepts a config that leaves a choice to kjoin, or that names what kjoin has chosen.
func (d *decision) keepNetworking(ctx context.Context) {
	asked, made, on := &d.target.Networking, d.Record.Config.Networking, d.Record.Network
	if current.HasSubnets(d.Record, asked.Subnet) {
		asked.Subnet = made.Subnet
	}
	// A clone has left its snapshot's network.
	if slices.Contains([]string{"", on.Name, on.Second}, asked.Network) || d.Record.Origin.Name != "" && made.Network == "" {
		asked.Network = made.Network
	}
	if asked.MTU == 0 || asked.MTU == on.MTU {
		asked.MTU = made.MTU
	}
	// A cluster that has lost its load balancer has no port.
	if api, _ := d.APIPort(ctx); asked.APIServerPort == 0 || int(asked.APIServerPort) == api.HostPort {
		asked.APIServerPort = made.APIServerPort
	}
}

// keepRegistryAliases lets a clone take the config of its snapshot's cluster, whose registry has another port.
func (d *decision) keepRegistryAliases() {
	registry := d.target.LocalRegistry
	if registry == nil {
		return
	}
	for _, alias := range current.RegistryAliases(d.Record) {
		if alias.Host == fmt.Sprintf("localhost:%d", registry.Port) {
			registry.Port = d.Record.Config.LocalRegistry.Port
		}
		if !slices.ContainsFunc(d.target.Registries, func(r config.Registry) bool { return r.Host == alias.Host }) {
			d.target.Registries = append(slices.Clip(d.target.Registries), alias)
		}
	}
}

// store gives a Record the target. The stack's fields and the simulated nodes stay until their own steps.
func (d *decision) store(record *state.Record) {
	cfg, made := d.target, record.Config
	cfg.Addons, cfg.Images, cfg.Manifests, cfg.Charts = made.Addons, made.Images, made.Manifests, made.Charts
	cfg.SimulatedNodes, cfg.Connect = made.SimulatedNodes, nil
	// Only an upgrade changes this.
	cfg.KubernetesVersion = made.KubernetesVersion
	if cfg.LocalRegistry == nil || made.LocalRegistry == nil {
		record.RegistryPortPicked = cfg.LocalRegistry != nil && d.asked.LocalRegistry.Port == 0
	}
	record.Config, record.Images, record.PasswordVariables = &cfg, d.images, d.options.PasswordVariables
}
