package rebuild

import (
	"fmt"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/snapshot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Config returns the snapshot's nodes as a resolved config under a name. So it refuses a name that is
// too long for them, a mount whose folder this machine lacks, and a password that the environment lacks.
func Config(from *snapshot.Source, name, subnet string) (*config.Cluster, error) {
	registries, err := withPasswords(from, nil)
	if err != nil {
		return nil, err
	}
	return resolve(from, name, subnet, registries)
}

// Check is Config for a restore, which takes the passwords from the cluster that it replaces.
func Check(from *snapshot.Source, name string) error {
	_, err := resolve(from, name, "", nil)
	return err
}

func resolve(from *snapshot.Source, name, subnet string, registries []config.Registry) (*config.Cluster, error) {
	cfg := *from.Record.Config
	cfg.Registries, cfg.Engines = registries, nil
	cfg.Name, cfg.Nodes, cfg.Networking.Subnet = name, nil, subnet
	if name != from.Record.Installed().Name || subnet != "" {
		// The nodes reach the API by the first cluster's name, which may be in use on a shared network.
		cfg.Networking.Network = ""
	}
	for _, n := range from.Nodes() {
		cfg.Nodes = append(cfg.Nodes, n.Config)
	}
	resolved, _, err := cfg.Resolve()
	return resolved, err
}

// Place decides the Record of the snapshot's cluster under an identity, on a network and with an Access.
func (s Snapshot) Place(cluster state.Identity, on state.Network, access Access, ports *Ports) (Placed, error) {
	next, cfg := *s.Record, *s.Record.Config
	next.Identity, next.Network, next.Config, cfg.Name = cluster, on, &cfg, cluster.Name
	next.Peers = nil
	next.Proxy, cfg.Registries = access.Proxy, access.Registries
	next.EarlierProxies = earlierProxies(s.Record, access.Proxy)
	if cluster.ID != s.Record.Installed().ID {
		next.Origin = s.Record.Installed()
	}
	if cluster.Generation == 0 {
		next.ClonedFrom = s.Created
	}
	if on.Name != cfg.Networking.Network && on.Second != cfg.Networking.Network {
		cfg.Networking.Network = ""
	}
	next.Nodes, next.Images = slices.Clone(next.Nodes), slices.Clone(next.Images)
	for i, n := range next.Nodes {
		next.Nodes[i].Name = s.nameIn(cluster, n.Name)
	}
	for i, image := range next.Images {
		if base := slices.IndexFunc(s.Manifest.Bases, func(base snapshot.Base) bool { return base.ID == image.ID }); base >= 0 {
			next.Images[i] = s.Bases[base]
		}
	}
	p := Placed{Snapshot: s, Next: &next}
	if err := p.checkAddresses(); err != nil {
		return p, err
	}
	var err error
	if p.ports, next.Ports, err = ports.assign(s, cluster); err != nil {
		return p, err
	}
	for _, balancer := range s.With(state.Balancer) {
		next.BalancerPorts = p.ports[balancer.Name]
	}
	for _, registry := range s.With(state.Registry) {
		p.moveRegistry(p.ports[registry.Name][0].HostPort)
	}
	return p, nil
}

func (p Placed) checkAddresses() error {
	for _, n := range p.Nodes() {
		if err := network.Of(p.Next).CheckRoom(n.Slot, false); err != nil {
			return err
		}
	}
	if p.moves() && len(p.With(state.ControlPlane)) > 1 {
		return ErrCannotMove(p.Source)
	}
	return nil
}

// ErrCannotMove returns the error for a snapshot of several control planes whose addresses are not free.
func ErrCannotMove(from *snapshot.Source) error {
	return failure.WithFix(failure.Errorf(failure.ErrRefused, "the snapshot %s has several control planes, and etcd's members know each other by their addresses in %s, which are not free",
		from.Name, from.Record.Network.Blocks[0].Subnet), "restore it into the cluster that it was taken of, or delete that cluster first")
}

// moveRegistry gives the local registry its host port. The saved objects name images by
// the port that it had, so the nodes also send pulls from there to the new registry.
func (p Placed) moveRegistry(port int) {
	cfg, saved := p.Next.Config, *p.Record.Config.LocalRegistry
	cfg.LocalRegistry = &config.LocalRegistry{Port: int32(port), ListenAddress: saved.ListenAddress} // a port fits
	_, before := network.RegistryHosts(p.Record)
	_, now := network.RegistryHosts(p.Next)
	cfg.Registries = slices.Clone(cfg.Registries)
	for i, registry := range cfg.Registries {
		if slices.Equal(registry.Mirrors, []string{"http://" + before}) {
			cfg.Registries[i].Mirrors = []string{"http://" + now}
		}
	}
	for _, host := range []string{fmt.Sprintf("localhost:%d", saved.Port), fmt.Sprintf("127.0.0.1:%d", saved.Port)} {
		if int(saved.Port) != port && !slices.ContainsFunc(cfg.Registries, func(r config.Registry) bool { return r.Host == host }) {
			cfg.Registries = append(cfg.Registries, config.Registry{Host: host, PlainHTTP: true, Mirrors: []string{"http://" + now}})
		}
	}
}
