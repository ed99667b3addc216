package engine

import (
	"context"
	"encoding/json"
	"errors"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/api/types/volume"

	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Network is a Docker network.
type Network struct {
	ID, Name string
	Labels   map[string]string
	Subnets  []Subnet
	// MTU is 0 when the network does not set one.
	MTU int
	// Overlay, and with it Encrypted, make a new network span the engines of a Swarm.
	Overlay, Encrypted bool
}

// Subnet is one address range of a network.
type Subnet struct {
	Prefix netip.Prefix
	// Dynamic is the part from which Docker picks addresses; when unset, all of it.
	Dynamic netip.Prefix
	Gateway netip.Addr
}

// Volume is a Docker volume.
type Volume struct {
	Name   string
	Labels map[string]string
}

const mtuOption = "com.docker.network.driver.mtu"

// Networks lists all networks.
func (d *Client) Networks(ctx context.Context) ([]Network, error) {
	list, err := listed(d, func() ([]network.Summary, error) { return d.api.NetworkList(ctx, network.ListOptions{}) })
	if err != nil {
		return nil, d.explain(err)
	}
	var networks []Network
	for _, raw := range list {
		if d.podman {
			fromPodmanNetwork(&raw)
		}
		found := Network{ID: raw.ID, Name: raw.Name, Labels: raw.Labels}
		found.MTU, _ = strconv.Atoi(raw.Options[mtuOption])
		for _, pool := range raw.IPAM.Config {
			prefix, err := netip.ParsePrefix(pool.Subnet)
			if err != nil {
				continue
			}
			subnet := Subnet{Prefix: prefix.Masked()}
			subnet.Dynamic, _ = netip.ParsePrefix(pool.IPRange)
			// Some engines leave the gateway out, and some give it a prefix length.
			gateway, _, _ := strings.Cut(pool.Gateway, "/")
			if subnet.Gateway, err = netip.ParseAddr(gateway); err != nil {
				subnet.Gateway = subnet.Prefix.Addr().Next()
			}
			found.Subnets = append(found.Subnets, subnet)
		}
		networks = append(networks, found)
	}
	return networks, nil
}

// Attached lists the names of the running containers on a network, and their addresses.
func (d *Client) Attached(ctx context.Context, name string) (map[string][]netip.Addr, error) {
	raw, err := listed(d, func() (network.Inspect, error) { return d.api.NetworkInspect(ctx, name, network.InspectOptions{}) })
	if err != nil {
		return nil, d.explain(err)
	}
	attached := map[string][]netip.Addr{}
	for _, endpoint := range raw.Containers {
		for _, text := range []string{endpoint.IPv4Address, endpoint.IPv6Address} {
			if address, err := netip.ParsePrefix(text); err == nil {
				attached[endpoint.Name] = append(attached[endpoint.Name], address.Addr())
			}
		}
	}
	return attached, nil
}

// CreateNetwork returns the new network's ID.
func (d *Client) CreateNetwork(ctx context.Context, spec Network) (string, error) {
	ctx, cancel, err := uninterrupted(ctx)
	if err != nil {
		return "", err
	}
	defer cancel()
	options := network.CreateOptions{Driver: network.NetworkBridge, Labels: spec.Labels, IPAM: &network.IPAM{}, Options: map[string]string{}}
	if spec.MTU != 0 {
		options.Options[mtuOption] = strconv.Itoa(spec.MTU)
	}
	if spec.Overlay {
		options.Driver, options.Attachable = "overlay", true
	}
	if spec.Encrypted {
		options.Options["encrypted"] = ""
	}
	for _, subnet := range spec.Subnets {
		options.IPAM.Config = append(options.IPAM.Config, network.IPAMConfig{
			Subnet: subnet.Prefix.String(), IPRange: subnet.Dynamic.String(), Gateway: subnet.Gateway.String(),
		})
		if subnet.Prefix.Addr().Is6() {
			options.EnableIPv6 = new(true)
		}
	}
	if d.podman {
		toPodmanNetwork(&options)
	}
	created, err := d.api.NetworkCreate(ctx, spec.Name, options)
	return created.ID, d.explain(err)
}

// RemoveNetwork fails with ErrConflict while the network is in use.
func (d *Client) RemoveNetwork(ctx context.Context, name string) error {
	if d.podman {
		// Podman 5.8 removes a network that is in use if it is given the ID.
		if attached, _ := d.Attached(ctx, name); len(attached) > 0 {
			return failure.Errorf(ErrConflict, "the network %s has running containers", name)
		}
	}
	return d.explainRemoval(d.api.NetworkRemove(ctx, name))
}

// Connect attaches a container to a network.
func (d *Client) Connect(ctx context.Context, name string, endpoint Endpoint) error {
	return d.explain(d.api.NetworkConnect(ctx, endpoint.Network, name, endpoint.settings()))
}

// Disconnect takes a container off a network.
func (d *Client) Disconnect(ctx context.Context, name, from string) error {
	return d.explain(d.api.NetworkDisconnect(ctx, from, name, true))
}

// Volumes lists the volumes that have a label.
func (d *Client) Volumes(ctx context.Context, label string) ([]Volume, error) {
	list, err := listed(d, func() (volume.ListResponse, error) {
		return d.api.VolumeList(ctx, volume.ListOptions{Filters: labelFilter(label)})
	})
	if err != nil {
		return nil, d.explain(err)
	}
	var volumes []Volume
	for _, raw := range list.Volumes {
		volumes = append(volumes, Volume{Name: raw.Name, Labels: raw.Labels})
	}
	return volumes, nil
}

// CreateVolume leaves a volume of that name as it is.
func (d *Client) CreateVolume(ctx context.Context, spec Volume) error {
	_, err := d.api.VolumeCreate(ctx, volume.CreateOptions{Name: spec.Name, Labels: spec.Labels})
	// Of two calls at once, Podman may refuse one because the other has made the volume.
	if err = d.explain(err); d.podman && errors.Is(err, ErrConflict) {
		return nil
	}
	return err
}

// RemoveVolume fails with ErrConflict while a container mounts the volume.
func (d *Client) RemoveVolume(ctx context.Context, name string) error {
	return d.explainRemoval(d.api.VolumeRemove(ctx, name, false))
}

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
