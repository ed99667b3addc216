package engine

import (
	"encoding/json"
	"net/netip"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/container"
)

// Endpoint returns the container's place on one of its networks, with the addresses and aliases that were asked for.
func (d Details) Endpoint(network string) Endpoint {
	endpoint := Endpoint{Network: network}
	var raw container.InspectResponse
	if json.Unmarshal(d.Raw, &raw) != nil || raw.NetworkSettings == nil ||
		raw.NetworkSettings.Networks[network] == nil {
		return endpoint
	}
	settings := raw.NetworkSettings.Networks[network]
	// Podman, and Docker before 26, add the container's short ID.
	endpoint.Aliases = slices.DeleteFunc(settings.Aliases, func(alias string) bool {
		return len(alias) >= 12 && strings.HasPrefix(d.ID, alias)
	})
	if settings.IPAMConfig == nil {
		return endpoint
	}
	for _, text := range []string{settings.IPAMConfig.IPv4Address, settings.IPAMConfig.IPv6Address} {
		if address, err := netip.ParseAddr(text); err == nil {
			endpoint.Addresses = append(endpoint.Addresses, address)
		}
	}
	return endpoint
}
