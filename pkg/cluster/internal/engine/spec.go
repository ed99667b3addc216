package engine

import (
	"cmp"
	"net/netip"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/go-connections/nat"
)

// Spec describes a container to create.
type Spec struct {
	Name, Hostname, Image string
	// Command replaces the image's entrypoint and arguments, unless it is empty.
	Command []string
	Env     []string
	Labels  map[string]string
	// StopSignal replaces the image's, unless it is empty.
	StopSignal string
	// StopLimit is how long `docker stop` and the engine's shutdown wait for the container; 0 is the engine's default.
	StopLimit time.Duration
	// Privileged also gives the container a cgroup namespace of its own.
	Privileged bool
	// HostPID lets it see the processes of the engine's machine, and so of other containers.
	HostPID bool
	// SocketClient leaves the container no capability, and lets its root open the engine's socket.
	SocketClient bool
	// Endpoint's zero value leaves the container without a network.
	Endpoint Endpoint
	// Hosts are "name:address" entries for /etc/hosts.
	Hosts   []string
	Sysctls map[string]string
	Ports   []Port
	Binds   []Bind
	Volumes []Mount
	Tmpfs   []string
	// NanoCPUs and Memory are limits; 0 is none.
	NanoCPUs, Memory int64
	// CPUShares is the weight when CPU is short; 0 is the default, 1024.
	CPUShares int64
	// GPUs is "all", a count, or "device=" and a list.
	GPUs string

	autoRemove, readsInput bool
}

// Endpoint is a container's place on a network.
type Endpoint struct {
	Network string
	// Addresses are fixed, at most one of each family. With none, Docker picks.
	Addresses []netip.Addr
	Aliases   []string
}

// Port is a container's port that is published on the host. Snapshots store it.
type Port struct {
	HostAddress   string `json:"hostAddress"`
	HostPort      int    `json:"hostPort"`
	ContainerPort int    `json:"containerPort"`
	// Protocol is "tcp", "udp" or "sctp".
	Protocol string `json:"protocol"`
}

// Bind is a host path in a container. Options are those of `docker run -v`.
type Bind struct {
	Source, Target string
	Options        []string
	// MustExist makes a missing Source an error. Otherwise Docker creates a folder there.
	MustExist bool
}

// Mount is a volume in a container. Docker creates it, with Labels, if it is
// missing. One without a name is removed with its container.
type Mount struct {
	Volume, Target string
	Labels         map[string]string
	ReadOnly       bool
	// NoCopy keeps Docker from copying the image's files at Target into a new volume.
	NoCopy bool
}

func (s Spec) config() *container.Config {
	config := &container.Config{
		Hostname: s.Hostname, Image: s.Image, Entrypoint: s.Command, Env: s.Env, Labels: s.Labels, StopSignal: s.StopSignal,
		// systemd writes to a console, and with one the log is a plain stream.
		// With a terminal, Docker would not close the input when its writer has gone.
		Tty: !s.readsInput, OpenStdin: s.readsInput, StdinOnce: s.readsInput, AttachStdin: s.readsInput,
		ExposedPorts: nat.PortSet{},
	}
	if s.StopLimit > 0 {
		config.StopTimeout = new(int(s.StopLimit.Seconds()))
	}
	for _, port := range s.Ports {
		config.ExposedPorts[port.key()] = struct{}{}
	}
	return config
}

func (p Port) key() nat.Port { return nat.Port(strconv.Itoa(p.ContainerPort) + "/" + p.Protocol) }

func (s Spec) hostConfig() *container.HostConfig {
	host := &container.HostConfig{
		NetworkMode:  container.NetworkMode(cmp.Or(s.Endpoint.Network, network.NetworkNone)),
		AutoRemove:   s.autoRemove,
		ExtraHosts:   s.Hosts,
		Sysctls:      s.Sysctls,
		PortBindings: nat.PortMap{},
		Tmpfs:        map[string]string{},
		// An engine may be set up to put its own init in front, or to log
		// where nothing can be read back.
		Init:      new(false),
		LogConfig: container.LogConfig{Type: "json-file", Config: map[string]string{"max-size": "10m"}},
		// MemorySwap equal to Memory disables swap, which would get round the limit.
		Resources: container.Resources{NanoCPUs: s.NanoCPUs, Memory: s.Memory, MemorySwap: s.Memory, CPUShares: s.CPUShares},
	}
	if s.HostPID {
		host.PidMode = "host"
	}
	if s.Privileged {
		host.Privileged = true
		host.CgroupnsMode = container.CgroupnsModePrivate
		// An engine with userns-remap refuses privileged containers otherwise.
		host.UsernsMode = "host"
		host.SecurityOpt = []string{"seccomp=unconfined", "apparmor=unconfined"}
	}
	if s.SocketClient {
		host.CapDrop = []string{"ALL"}
		// SELinux and userns-remap would each deny it the socket.
		host.SecurityOpt = []string{"no-new-privileges", "label=disable"}
		host.UsernsMode = "host"
	}
	for _, port := range s.Ports {
		binding := nat.PortBinding{HostIP: port.HostAddress, HostPort: strconv.Itoa(port.HostPort)}
		host.PortBindings[port.key()] = append(host.PortBindings[port.key()], binding)
	}
	for _, bind := range s.Binds {
		bind.addTo(host)
	}
	for _, volume := range s.Volumes {
		host.Mounts = append(host.Mounts, mount.Mount{
			Type: mount.TypeVolume, Source: volume.Volume, Target: volume.Target, ReadOnly: volume.ReadOnly,
			VolumeOptions: &mount.VolumeOptions{Labels: volume.Labels, NoCopy: volume.NoCopy},
		})
	}
	for _, path := range s.Tmpfs {
		host.Tmpfs[path] = "exec"
	}
	if s.GPUs != "" {
		host.DeviceRequests = []container.DeviceRequest{gpuRequest(s.GPUs)}
	}
	return host
}

func gpuRequest(gpus string) container.DeviceRequest {
	request := container.DeviceRequest{Capabilities: [][]string{{"gpu"}}}
	if devices, ok := strings.CutPrefix(gpus, "device="); ok {
		request.DeviceIDs = strings.Split(devices, ",")
	} else if count, err := strconv.Atoi(gpus); err == nil {
		request.Count = count
	} else {
		request.Count = -1
	}
	return request
}

func (e Endpoint) settings() *network.EndpointSettings {
	settings := &network.EndpointSettings{Aliases: e.Aliases}
	if len(e.Addresses) > 0 {
		settings.IPAMConfig = &network.EndpointIPAMConfig{}
	}
	for _, address := range e.Addresses {
		if address.Is4() {
			settings.IPAMConfig.IPv4Address = address.String()
		} else {
			settings.IPAMConfig.IPv6Address = address.String()
		}
	}
	return settings
}

// addTo uses Docker's short form where it can, since only that one relabels a source. Colons
// divide that form, so a path with one, other than a Windows drive's, needs the long form.
func (b Bind) addTo(host *container.HostConfig) {
	if !b.MustExist && !strings.Contains(b.Source[len(filepath.VolumeName(b.Source)):]+b.Target, ":") {
		host.Binds = append(host.Binds, strings.TrimSuffix(b.Source+":"+b.Target+":"+strings.Join(b.Options, ","), ":"))
		return
	}
	long := mount.Mount{
		Type: mount.TypeBind, Source: b.Source, Target: b.Target, ReadOnly: slices.Contains(b.Options, "ro"),
		// The short form also creates a missing source.
		BindOptions: &mount.BindOptions{CreateMountpoint: !b.MustExist},
	}
	for _, option := range b.Options {
		if propagation := mount.Propagation(option); slices.Contains(mount.Propagations, propagation) {
			long.BindOptions.Propagation = propagation
		}
	}
	host.Mounts = append(host.Mounts, long)
}
