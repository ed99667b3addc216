package config

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	podSubnetField     field = "networking.podSubnet"
	serviceSubnetField field = "networking.serviceSubnet"
	nodeSubnetField    field = "networking.subnet"
)

var networkName = regexp.MustCompile(`^[a-zA-Z0-9][\w.-]*$`)

func (c *Cluster) checkNetworking(p *problems) {
	n := &c.Networking
	checkEnum(p, "networking.ipFamily", n.IPFamily, ipFamilies)
	checkEnum(p, "networking.kubeProxyMode", n.KubeProxyMode, proxyModes)
	c.checkSubnets(p)
	if n.EnforceNetworkPolicy != nil && *n.EnforceNetworkPolicy && n.DisableDefaultCNI {
		p.addf("networking.enforceNetworkPolicy", "needs the default CNI; with disableDefaultCNI, policies are your own CNI's job")
	}
	if n.LoadBalancerServices != nil && *n.LoadBalancerServices && n.KubeProxyMode == NoProxy {
		p.addf("networking.loadBalancerServices", "needs kube-proxy, which kubeProxyMode %s leaves out", NoProxy)
	}

	switch {
	case n.Network == "host", n.Network == "none":
		p.addf("networking.network", "nodes need addresses of their own, which Docker's network %q does not give", n.Network)
	case n.Network != "" && !networkName.MatchString(n.Network):
		p.addf("networking.network", `%s is not the name of a Docker network: use letters, digits, "-", "_" and "."`, quote(n.Network))
	}

	// These are the minimums of RFC 791 (IPv4) and RFC 8200 (IPv6).
	minMTU := 576
	if n.IPFamily == IPv6 || n.IPFamily == DualStack || strings.Contains(n.Subnet, ":") {
		minMTU = 1280
	}
	if n.MTU != 0 && (n.MTU < minMTU || n.MTU > 65535) {
		p.addf("networking.mtu", "must be between %d and 65535, not %d", minMTU, n.MTU)
	}

	if n.DNSSearch != nil {
		for i, domain := range *n.DNSSearch {
			// Resolvers take capitals, underscores and a final dot, and to Docker "." means none.
			name := strings.ReplaceAll(strings.ToLower(strings.TrimSuffix(domain, ".")), "_", "a")
			if domain != "." && len(validation.IsDNS1123Subdomain(name)) > 0 {
				p.addf(field("networking.dnsSearch").index(i), "%s is not a domain name", quote(domain))
			}
		}
	}
}

func (c *Cluster) checkSubnets(p *problems) {
	n := &c.Networking
	pods := parseSubnets(p, podSubnetField, n.PodSubnet, n.IPFamily)
	services := parseSubnets(p, serviceSubnetField, n.ServiceSubnet, n.IPFamily)
	var nodes []netip.Prefix
	if n.Subnet != "" {
		// A Docker network can have both families, whichever the cluster uses.
		nodes = parseSubnets(p, nodeSubnetField, n.Subnet, DualStack)
	}

	if !n.DisableDefaultCNI {
		c.checkPodSubnetSize(p, pods)
	}
	// kubeadm gives the tenth address to DNS.
	checkSize(p, serviceSubnetField, services, 28, 124)
	checkSize(p, nodeSubnetField, nodes, 27, 112)

	// Report the overlap on the range that the user wrote, which has a line number.
	if n.ServiceSubnet == defaultsFor(n.IPFamily).services {
		checkNoOverlap(p, podSubnetField, pods, serviceSubnetField, services)
	} else {
		checkNoOverlap(p, serviceSubnetField, services, podSubnetField, pods)
	}
	checkNoOverlap(p, nodeSubnetField, nodes, podSubnetField, pods)
	checkNoOverlap(p, nodeSubnetField, nodes, serviceSubnetField, services)
}

// parseSubnets returns the ranges in text, or nil if it reported a problem.
func parseSubnets(p *problems, at field, text string, family IPFamily) []netip.Prefix {
	var prefixes []netip.Prefix
	for part := range strings.SplitSeq(text, ",") {
		prefix, err := netip.ParsePrefix(part)
		if err != nil || prefix.Addr().Is4In6() {
			p.addf(at, "%s is not a CIDR such as 10.10.0.0/16 or fd00:10::/56", quote(part))
			return nil
		}
		prefixes = append(prefixes, prefix)
	}
	switch is4 := prefixes[0].Addr().Is4(); {
	case len(prefixes) > 2, len(prefixes) == 2 && is4 == prefixes[1].Addr().Is4():
		p.addf(at, "can have one IPv4 range and one IPv6 range, no more")
	case len(prefixes) == 2 && (family == IPv4 || family == IPv6):
		p.addf(at, "has two ranges, but ipFamily is %s; set ipFamily to %s", family, DualStack)
	case family == IPv4 && !is4:
		p.addf(at, "%s is an IPv6 range, but ipFamily is %s; set ipFamily to %s", prefixes[0], family, IPv6)
	case family == IPv6 && is4:
		p.addf(at, "%s is an IPv4 range, but ipFamily is %s; set ipFamily to %s", prefixes[0], family, IPv4)
	default:
		return prefixes
	}
	return nil
}

// podSubnetWarnings turns checkPodSubnetSize's problems into warnings when the user
// installs the CNI, which may ignore each node's podCIDR.
func (c *Cluster) podSubnetWarnings() (warnings []string) {
	var found problems
	if n := c.Networking; n.DisableDefaultCNI {
		c.checkPodSubnetSize(&found, parseSubnets(&found, podSubnetField, n.PodSubnet, n.IPFamily))
	}
	for _, problem := range found {
		warnings = append(warnings, problem.describe()+", unless your CNI assigns addresses by itself")
	}
	return warnings
}

func (c *Cluster) checkPodSubnetSize(p *problems, pods []netip.Prefix) {
	// A patch can change the size of a node's podCIDR, which is then checked after patching.
	if c.kubeadmPatchMentions("node-cidr-mask-size") {
		return
	}
	for _, prefix := range pods {
		nodeBits := byFamily(prefix, 24, 64)
		needed := nodeBits
		for capacity := 1; capacity < len(c.Nodes); capacity *= 2 {
			needed--
		}
		if prefix.Bits() > needed {
			p.addf(podSubnetField, "%s is too small: each node takes a /%d, so this cluster needs a /%d or larger", prefix, nodeBits, needed)
		}
	}
}

func checkSize(p *problems, at field, prefixes []netip.Prefix, bits4, bits6 int) {
	for _, prefix := range prefixes {
		if bits := byFamily(prefix, bits4, bits6); prefix.Bits() > bits {
			p.addf(at, "%s is too small: use a /%d or larger", prefix, bits)
		}
	}
}

func checkNoOverlap(p *problems, at field, prefixes []netip.Prefix, otherAt field, others []netip.Prefix) {
	for _, prefix := range prefixes {
		if i := slices.IndexFunc(others, prefix.Overlaps); i >= 0 {
			p.addf(at, "%s overlaps %s (%s)", prefix, otherAt, others[i])
		}
	}
}

func byFamily(prefix netip.Prefix, v4, v6 int) int {
	if prefix.Addr().Is4() {
		return v4
	}
	return v6
}

func (c *Cluster) checkConnect(p *problems) {
	for _, name := range c.Connect {
		if !clusterName.MatchString(name) {
			p.addf("connect", "%s is not the name of a cluster", quote(name))
		}
	}
}
