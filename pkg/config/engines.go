package config

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// checkEngines refuses what a cluster on several engines cannot have, and the fields that only such a cluster can.
func (c *Cluster) checkEngines(p *problems) {
	bootstrap := slices.IndexFunc(c.Nodes, func(n Node) bool { return n.Role == ControlPlane })
	for i, n := range c.Nodes {
		switch at := field("nodes").index(i).child("engine"); {
		case n.Engine == "":
		case !slices.Contains(c.Engines, n.Engine):
			p.addf(at, "%s is not listed in engines", quote(n.Engine))
		case i == bootstrap && n.Engine != c.Engines[0]:
			p.addf(at, "must be %s: the first control plane runs on the first engine, which publishes the API", c.Engines[0])
		}
	}
	if len(c.Engines) == 0 {
		if encrypted := c.Networking.OverlayEncrypted; encrypted != nil && *encrypted {
			p.addf("networking.encryptOverlay", "is for a cluster on several engines")
		}
		return
	}
	if len(c.Engines) == 1 {
		p.addf("engines", "needs two or more; to use one other engine, set DOCKER_CONTEXT")
	}
	for i, name := range c.Engines {
		if name == "" || len(validation.IsValidLabelValue(name)) > 0 {
			p.addf(field("engines").index(i), "%s cannot name a zone: use a Docker context whose name has up to 63 letters, digits and inner . _ -", quote(name))
		} else if slices.Index(c.Engines, name) < i {
			p.addf(field("engines").index(i), "%s is listed twice", quote(name))
		}
	}
	engines := strings.Join(c.Engines, ", ")
	if c.SharedStorage {
		p.addf("sharedStorage", "is a volume of one engine, and cannot span %s", engines)
	}
	if c.Networking.Network != "" {
		p.addf("networking.network", "cannot be set: a cluster on %s gets an overlay network of its own", engines)
	}
	if c.Networking.IPFamily != IPv4 {
		p.addf("networking.ipFamily", "must be %s for a cluster on several engines", IPv4)
	}
}
