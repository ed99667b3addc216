package machine

import (
	"cmp"
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// HaltLimit is how long a node may take to halt: up to 30 s for its pods, and then its own programs.
const HaltLimit = 45 * time.Second

// Create creates a node's container, with kjoin's programs and settings in it, and some more files.
func (f Factory) Create(ctx context.Context, n Spec, more ...node.File) (state.Container, error) {
	files, err := f.files(n)
	if err != nil {
		return state.Container{}, err
	}
	return f.create(ctx, n, n.Name, append(files, more...)...)
}

// CreateEmpty creates a node's container for the files of one that was saved, whose host name it gets.
func (f Factory) CreateEmpty(ctx context.Context, n Spec, hostname string) (state.Container, error) {
	return f.create(ctx, n, hostname)
}

// Configure replaces kjoin's programs and settings in a container from CreateEmpty.
func (f Factory) Configure(ctx context.Context, container state.Container, n Spec) error {
	files, err := f.files(n)
	if err != nil {
		return err
	}
	// The saved node may have had mounts that this one lacks. The later of two files with one path counts.
	if n.Volume != "" {
		files = append([]node.File{{Path: nodefs.Sockets, Mode: 0o644}, {Path: nodefs.Covered, Mode: 0o644}}, files...)
	}
	return container.WriteFiles(ctx, files...)
}

func (f Factory) create(ctx context.Context, n Spec, hostname string, files ...node.File) (state.Container, error) {
	spec := f.containerSpec(n, nodeimage.NameOf(ctx, n.Site.Engine, n.Image))
	spec.Hostname = hostname
	return f.Record.Create(ctx, n.Site.Engine, spec, state.Role(n.Config.Role), files...)
}

func (f Factory) containerSpec(n Spec, image string) engine.Spec {
	spec := engine.Spec{
		Name: n.Name, Image: image, Privileged: true, Command: []string{nodefs.Entrypoint},
		// systemd halts on this signal.
		StopSignal: "SIGRTMIN+3",
		StopLimit:  HaltLimit,
		Labels:     state.NodeLabels(n.Slot, n.Image.Version, n.Site.Name),
		Env:        f.variables(n),
		Endpoint:   Endpoint(f.Record, state.Role(n.Config.Role), n.Slot),
		Hosts:      HostEntries(n.Site.Host, f.Record.Network),
		Ports:      n.Ports,
		GPUs:       n.Config.GPUs,
		Sysctls: map[string]string{
			"net.ipv4.ip_forward": "1",
			// Pods' queries are sent on to Docker's DNS server, which is on the loopback.
			"net.ipv4.conf.all.route_localnet": "1",
			// A node inherits this from the host, and must answer for its pods' gateway.
			"net.ipv4.conf.all.arp_ignore": "0",
		},
	}
	if len(f.Record.Network.Blocks) > 1 {
		spec.Sysctls["net.ipv6.conf.all.disable_ipv6"] = "0"
		spec.Sysctls["net.ipv6.conf.all.forwarding"] = "1"
		// No two pods get one address, and duplicate address detection delays each by a second.
		spec.Sysctls["net.ipv6.conf.default.accept_dad"] = "0"
	}
	if n.IsControlPlane() {
		// Every node waits for the control plane, which loses its leases when it is starved. A worker has 1024.
		spec.CPUShares = 1024 * int64(max(4, len(f.Record.Config.Nodes)))
	}
	spec.NanoCPUs, spec.Memory = Limits(n.Config.Resources)
	if n.Image.Store != "" {
		spec.Volumes = append(spec.Volumes, nodeimage.StoreMount(n.Image))
	}
	if f.Record.Spread() {
		relay := f.Record.EngineVolume()
		spec.Volumes = append(spec.Volumes, engine.Mount{Volume: relay.Name, Target: nodefs.Relay, Labels: relay.Labels})
	}
	f.addMounts(&spec, n)
	return spec
}

// Trial returns a container that ends at once, and that starts only if a node's mounts and GPUs can be had.
func (f Factory) Trial(n Spec, image string) engine.Spec {
	whole := f.containerSpec(n, image)
	spec := engine.Spec{
		Name: n.Name + "-check", Image: image, Command: []string{"true"}, Binds: whole.Binds, Tmpfs: whole.Tmpfs, GPUs: whole.GPUs,
		NanoCPUs: whole.NanoCPUs,
	}
	f.Record.Label(&spec, state.Tool)
	return spec
}

// Limits returns a node's valid limits in the engine's units. 0 is none.
func Limits(limits config.Resources) (nanoCPUs, memory int64) {
	cpus, bytes := resource.MustParse(cmp.Or(limits.CPUs, "0")), resource.MustParse(cmp.Or(limits.Memory, "0"))
	return cpus.ScaledValue(resource.Nano), bytes.Value()
}
