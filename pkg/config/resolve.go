package config

import (
	"encoding/json"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/internal/quorum"
)

// Resolve returns a validated copy of c with every default applied. The copy
// is self-contained: host paths are absolute, and CA files and password variables
// have been read into it. Resolving it again, or storing it as JSON, changes
// nothing. The error is an [*Error].
func (c *Cluster) Resolve() (resolved *Cluster, warnings []string, err error) {
	resolved = c.clone()
	resolved.normalize()
	resolved.applyDefaults()

	found := resolved.validate()
	resolved.checkOmitted(&found)
	warnings = resolved.resolveHostPaths(&found)
	resolved.resolveK0sBinary(&found)
	resolved.resolveStack(&found, "")
	resolved.loadCertificates(&found)
	resolved.loadPasswords(&found)
	if err := found.err(); err != nil {
		return nil, nil, err
	}
	return resolved, append(warnings, resolved.warnings()...), nil
}

// clone copies c through JSON, so that the copy is exactly what storing and
// loading it would give, and a new field cannot be forgotten.
func (c *Cluster) clone() *Cluster {
	copied := new(Cluster)
	data, err := json.Marshal(c)
	if err == nil {
		err = json.Unmarshal(data, copied)
	}
	if err != nil {
		panic(fmt.Sprintf("config: Cluster has a field that JSON cannot hold: %v", err))
	}
	// JSON writes a pointer to a nil slice as null, which means the opposite.
	if c != nil && c.Networking.DNSSearch != nil && copied.Networking.DNSSearch == nil {
		copied.Networking.DNSSearch = &[]string{}
	}
	return copied
}

func (c *Cluster) warnings() []string {
	warnings := slices.Concat(c.podSubnetWarnings(), c.portWarnings(), c.stackWarnings())
	if n := c.Networking; n.IPFamily == IPv4 && strings.Contains(n.Subnet, ":") {
		warnings = append(warnings, fmt.Sprintf("the IPv6 range of %s has no effect while ipFamily is %s; set that to %s or %s", nodeSubnetField, IPv4, IPv6, DualStack))
	}
	if warning := quorum.Warning(c.count(ControlPlane)); warning != "" {
		warnings = append(warnings, warning)
	}
	if address := c.Networking.APIServerAddress; !net.ParseIP(address).IsLoopback() {
		warnings = append(warnings, fmt.Sprintf("the API server is published on %s, where other machines may reach it", address))
	}
	if c.PullCache != nil && c.PullCache.ListedOnly && len(c.Registries) == 0 {
		warnings = append(warnings, "the pull cache has nothing to cache: pullCache.listedOnly is set, and registries is empty")
	}
	if r := c.LocalRegistry; r != nil && !net.ParseIP(r.ListenAddress).IsLoopback() {
		warnings = append(warnings, fmt.Sprintf(
			"the local registry is published on %s, where other machines may push and pull without a password", r.ListenAddress))
	}
	return warnings
}
