package actions

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// sharedPath is where each node has the volume of the StorageClass "shared".
const sharedPath = "/var/local-path-shared"

// Create creates a node's container, with its settings in it.
func (e *Env) Create(ctx context.Context, node *Node) (err error) {
	files, err := e.files(node)
	if err != nil {
		return err
	}
	spec := e.spec(node)
	spec.Image = node.Image.Name(ctx, e.Engine)
	if node.ID, err = e.create(ctx, spec, state.Role(node.Config.Role)); err != nil {
		return err
	}
	return e.Engine.WriteFiles(ctx, node.ID, files)
}

func (e *Env) create(ctx context.Context, spec engine.Spec, role state.Role) (string, error) {
	e.Record.Label(&spec, role)
	id, err := e.Engine.Create(ctx, spec)
	if errors.Is(err, engine.ErrConflict) {
		err = failure.WithFix(err, "choose another cluster name, or rename that container")
	}
	return id, err
}

// Endpoint returns a node's place on the network.
func Endpoint(record *state.Record, role config.Role, slot int) engine.Endpoint {
	endpoint := engine.Endpoint{Network: record.Network.Name, Addresses: record.Network.Node(slot)}
	if role == config.ControlPlane {
		endpoint.Aliases = []string{record.Endpoint()}
	}
	return endpoint
}

func (e *Env) spec(node *Node) engine.Spec {
	spec := engine.Spec{
		Name: node.Name, Hostname: node.Name, Privileged: true,
		Command: []string{scripts + "entrypoint"},
		// This is how systemd is asked to halt.
		StopSignal: "SIGRTMIN+3",
		Labels:     state.NodeLabels(node.Slot, node.Image.Version),
		Env:        e.variables(node),
		Endpoint:   Endpoint(e.Record, node.Config.Role, node.Slot),
		Ports:      node.Ports,
		GPUs:       node.Config.GPUs,
		Sysctls: map[string]string{
			"net.ipv4.ip_forward": "1",
			// Pods' queries are sent on to Docker's DNS server, which is on the loopback.
			"net.ipv4.conf.all.route_localnet": "1",
			// A node inherits this from the host, and must answer for its pods' gateway.
			"net.ipv4.conf.all.arp_ignore": "0",
		},
	}
	if len(e.Record.Network.Blocks) > 1 {
		spec.Sysctls["net.ipv6.conf.all.disable_ipv6"] = "0"
		spec.Sysctls["net.ipv6.conf.all.forwarding"] = "1"
		// No two pods get one address, and looking for a twin delays each by a second.
		spec.Sysctls["net.ipv6.conf.default.accept_dad"] = "0"
	}
	if node.IsControlPlane() {
		// Everything else waits for it, and a starved one loses its leases. A worker has 1024.
		spec.CPUShares = 1024 * int64(max(4, len(e.Record.Config.Nodes)))
	}
	for _, address := range e.hostAddresses() {
		spec.Hosts = append(spec.Hosts, hostName+":"+address.String())
	}
	if cpus := node.Config.Resources.CPUs; cpus != "" {
		spec.NanoCPUs = new(resource.MustParse(cpus)).ScaledValue(resource.Nano)
	}
	if memory := node.Config.Resources.Memory; memory != "" {
		spec.Memory = new(resource.MustParse(memory)).Value()
	}
	if node.Image.Store != "" {
		spec.Volumes = append(spec.Volumes, node.Image.StoreMount())
	}
	e.addMounts(&spec, node.Config.ExtraMounts)
	return spec
}

// addMounts adds the user's mounts, and those that a node needs unless the user's take their place.
func (e *Env) addMounts(spec *engine.Spec, mounts []config.Mount) {
	for _, mount := range mounts {
		bind := engine.Bind{Source: mount.HostPath, Target: resolveVarLinks(mount.ContainerPath)}
		for option, on := range map[string]bool{
			"ro": mount.ReadOnly, "Z": mount.SELinuxRelabel,
			"rslave":  mount.Propagation == config.PropagationHostToContainer,
			"rshared": mount.Propagation == config.PropagationBidirectional,
		} {
			if on {
				bind.Options = append(bind.Options, option)
			}
		}
		slices.Sort(bind.Options)
		spec.Binds = append(spec.Binds, bind)
	}
	mounted := func(target string) bool {
		return slices.ContainsFunc(mounts, func(mount config.Mount) bool { return resolveVarLinks(mount.ContainerPath) == target })
	}
	spec.Tmpfs = slices.DeleteFunc([]string{"/run", "/tmp"}, mounted)
	// The writable layers of pods cannot be on the node's own overlay.
	if !mounted("/var") {
		spec.Volumes = append(spec.Volumes, engine.Mount{Target: "/var", NoCopy: true})
	}
	if e.Record.Config.SharedStorage && !mounted(sharedPath) {
		spec.Volumes = append(spec.Volumes, engine.Mount{Volume: "kjoin-" + e.Record.Name + "-shared-" + e.Record.ID, Target: sharedPath})
	}
	// kube-proxy and network plugins load kernel modules.
	if !mounted("/lib/modules") {
		spec.Binds = append(spec.Binds, engine.Bind{Source: "/lib/modules", Target: "/lib/modules", Options: []string{"ro"}})
	}
	if needsMapper(e.Host) && !mounted("/dev/mapper") {
		spec.Binds = append(spec.Binds, engine.Bind{Source: "/dev/mapper", Target: "/dev/mapper"})
	}
}

// resolveVarLinks follows the links /var/run and /var/lock in a path. A node's /var
// is still empty when Docker sets up its mounts, so Docker would make folders of them.
func resolveVarLinks(target string) string {
	target = path.Clean(target)
	for link, folder := range map[string]string{"/var/run/": "/run", "/var/lock/": "/run/lock"} {
		if rest, ok := strings.CutPrefix(target+"/", link); ok {
			return path.Join(folder, rest)
		}
	}
	return target
}

// needsMapper reports whether the engine's disk may be one on which the kubelet
// looks for the block device behind its folder.
func needsMapper(host engine.Info) bool {
	if host.Rootless || host.System == "Docker Desktop" {
		return false
	}
	layered := []string{"btrfs", "zfs", "xfs"}
	// overlayfs is the containerd image store, which does not say what it is on.
	return host.Driver == "overlayfs" || slices.Contains(layered, host.Driver) || slices.Contains(layered, host.BackingFS)
}
