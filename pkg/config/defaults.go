package config

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
)

// normalize corrects spelling. It leaves empty fields empty, and wrong ones
// for validate to report.
func (c *Cluster) normalize() {
	c.Kind = canonical(c.Kind, kinds)
	c.APIVersion = canonical(c.APIVersion, apiVersions)
	c.Distribution = canonical(c.Distribution, distributions)
	c.Networking.IPFamily = canonical(c.Networking.IPFamily, ipFamilies)
	c.Networking.KubeProxyMode = canonical(c.Networking.KubeProxyMode, proxyModes)
	for i := range c.Registries {
		c.Registries[i].Host = strings.ToLower(c.Registries[i].Host)
	}
	for i := range c.Nodes {
		c.Nodes[i].normalize()
	}
}

func (n *Node) normalize() {
	n.Role = canonical(n.Role, roles)
	n.Resources.Memory = normalizeMemory(n.Resources.Memory)
	n.GPUs = normalizeGPUs(n.GPUs)
	for i, mount := range n.ExtraMounts {
		n.ExtraMounts[i].Propagation = canonical(mount.Propagation, propagations)
	}
	for i, mapping := range n.ExtraPortMappings {
		n.ExtraPortMappings[i].Protocol = canonical(mapping.Protocol, protocols)
	}
	for i, taint := range n.Taints {
		n.Taints[i].Effect = canonical(taint.Effect, taintEffects)
	}
}

// familyDefaults are the defaults that depend on the IP family. They are kind's.
type familyDefaults struct {
	apiAddress, listenAddress, pods, services string
}

func defaultsFor(family IPFamily) familyDefaults {
	v4 := familyDefaults{"127.0.0.1", "0.0.0.0", "10.244.0.0/16", "10.96.0.0/16"}
	v6 := familyDefaults{"::1", "::", "fd00:10:244::/56", "fd00:10:96::/112"}
	switch family {
	case IPv6:
		return v6
	case DualStack:
		return familyDefaults{v4.apiAddress, v4.listenAddress, v4.pods + "," + v6.pods, v4.services + "," + v6.services}
	default:
		return v4
	}
}

// applyDefaults fills empty fields and gives versions, addresses and ranges
// their one canonical form.
func (c *Cluster) applyDefaults() {
	c.Kind, c.APIVersion = Kind, APIVersion
	c.Name = cmp.Or(c.Name, DefaultName)
	// The default is left out, as it is in the stored config of every older cluster.
	if c.Distribution == Kubeadm {
		c.Distribution = ""
	}
	// Another distribution has its own default version.
	if c.Distribution == "" {
		c.KubernetesVersion = cmp.Or(c.KubernetesVersion, DefaultKubernetesVersion)
	}
	c.KubernetesVersion = canonicalVersion(c.KubernetesVersion)

	n := &c.Networking
	n.IPFamily = cmp.Or(n.IPFamily, IPv4)
	n.KubeProxyMode = cmp.Or(n.KubeProxyMode, IPTablesProxy)
	defaults := defaultsFor(n.IPFamily)
	n.APIServerAddress = canonicalAddress(cmp.Or(n.APIServerAddress, defaults.apiAddress))
	n.APIServerPort = canonicalPort(n.APIServerPort)
	n.PodSubnet = canonicalSubnets(cmp.Or(n.PodSubnet, defaults.pods))
	n.ServiceSubnet = canonicalSubnets(cmp.Or(n.ServiceSubnet, defaults.services))
	n.Subnet = canonicalSubnets(n.Subnet)
	if len(c.Engines) > 0 {
		n.OverlayEncrypted = cmp.Or(n.OverlayEncrypted, new(true))
	}

	// Unlike kind's extraPortMappings, Ports are on loopback by default.
	defaultMappings(c.Ports, defaults.apiAddress)

	if len(c.Nodes) == 0 {
		c.Nodes = []Node{{}}
	}
	for i := range c.Nodes {
		node := &c.Nodes[i]
		node.Role = cmp.Or(node.Role, ControlPlane)
		defaultMappings(node.ExtraPortMappings, defaults.listenAddress)
	}
	for i := range c.SimulatedNodes {
		c.SimulatedNodes[i].applyDefaults()
	}
	c.Connect = slices.Compact(slices.Sorted(slices.Values(c.Connect)))
	c.defaultStack()
	if r := c.LocalRegistry; r != nil {
		r.Port = canonicalPort(r.Port)
		r.ListenAddress = canonicalAddress(cmp.Or(r.ListenAddress, "127.0.0.1"))
	}
}

// canonicalPort turns -1 into 0. In kind, -1 lets Docker pick the port, but
// Docker picks a new one at each restart, so kjoin always picks it.
func canonicalPort(port int32) int32 {
	if port == -1 {
		return 0
	}
	return port
}

func canonicalAddress(text string) string {
	if address, err := netip.ParseAddr(strings.TrimSpace(text)); err == nil {
		return address.Unmap().String()
	}
	return text
}

// canonicalSubnets drops spaces, and host bits, which kind ignores.
func canonicalSubnets(text string) string {
	parts := strings.Split(text, ",")
	for i, part := range parts {
		if prefix, err := netip.ParsePrefix(strings.TrimSpace(part)); err == nil {
			parts[i] = prefix.Masked().String()
		}
	}
	return strings.Join(parts, ",")
}
