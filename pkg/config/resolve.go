package config

import (
	"encoding/json"
	"fmt"
	"net/netip"
)

// Resolve returns a validated copy of c with every default applied. The copy
// stands alone: host paths are absolute, and CA files and password variables
// have been read into it. Resolving it again, or storing it as JSON, changes
// nothing. The error is an [*Error].
func (c *Cluster) Resolve() (resolved *Cluster, warnings []string, err error) {
	resolved = c.clone()
	resolved.normalize()
	resolved.applyDefaults()

	found := resolved.validate()
	warnings = resolved.resolveHostPaths(&found)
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
	warnings := c.podRoomWarnings()
	if count := c.count(ControlPlane); count%2 == 0 {
		warnings = append(warnings, fmt.Sprintf(
			"%d control planes survive no more failures than %d, because etcd needs a majority; use an odd number", count, count-1))
	}
	if address := c.Networking.APIServerAddress; !isLoopback(address) {
		warnings = append(warnings, fmt.Sprintf("the API server is published on %s, where other machines may reach it", address))
	}
	if r := c.LocalRegistry; r != nil && !isLoopback(r.ListenAddress) {
		warnings = append(warnings, fmt.Sprintf(
			"the local registry is published on %s, where other machines may push and pull without a password", r.ListenAddress))
	}
	return warnings
}

func isLoopback(text string) bool {
	address, err := netip.ParseAddr(text)
	return err == nil && address.IsLoopback()
}
