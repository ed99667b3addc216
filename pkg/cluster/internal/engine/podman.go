package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/network"

	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/tarfile"
	"github.com/kjoin/kjoin/pkg/node"
)

// OpenPodman connects to Podman's Docker-compatible socket, even if Docker answers.
func OpenPodman(ctx context.Context) (*Client, error) {
	d, err := dial(ctx, target{Host: podmanHost()})
	if err == nil {
		return d, nil
	}
	// A Podman machine often takes the place of Docker's socket.
	if usual, findErr := findTarget(""); findErr == nil {
		if d, dialErr := dial(ctx, usual); dialErr == nil && d.podman {
			return d, nil
		} else if dialErr == nil {
			_ = d.Close()
		}
	}
	if errors.Is(err, ErrUnreachable) {
		err = failure.WithFix(failure.Errorf(ErrUnreachable, "Podman does not answer at %s", podmanHost()), startPodman())
	}
	return nil, err
}

// orPodman is what Open returns when nothing names an engine, and Docker's default socket has failed.
func orPodman(ctx context.Context, dockerHost string, dockerErr error) (*Client, error) {
	if d, err := dial(ctx, target{Host: podmanHost()}); err == nil {
		if _, err := os.Stat(strings.TrimPrefix(dockerHost, "unix://")); err == nil {
			d.stoppedDocker = dockerHost
		}
		return d, nil
	}
	if _, err := exec.LookPath("podman"); err != nil {
		return nil, dockerErr
	}
	return nil, failure.WithFix(failure.Errorf(ErrUnreachable, "%v; Podman does not answer at %s", dockerErr, podmanHost()),
		startPodman()+"; or "+failure.Describe(dockerErr).Fix)
}

// podmanHost returns the address of the Podman that this user's podman command works with.
func podmanHost() string {
	switch host := os.Getenv("CONTAINER_HOST"); {
	case host != "":
		return host
	case runtime.GOOS == "windows":
		return "npipe:////./pipe/podman-machine-default"
	case runtime.GOOS != "linux":
		return "unix://" + filepath.Join(os.TempDir(), "podman", "podman-machine-default-api.sock")
	case os.Geteuid() != 0 && os.Getenv("XDG_RUNTIME_DIR") != "":
		return "unix://" + filepath.Join(os.Getenv("XDG_RUNTIME_DIR"), "podman", "podman.sock")
	}
	return "unix:///run/podman/podman.sock"
}

func startPodman() string {
	switch {
	case runtime.GOOS != "linux":
		return "start Podman with `podman machine start`"
	case os.Geteuid() != 0:
		return "start Podman's socket with `systemctl --user enable --now podman.socket`"
	}
	return "start Podman's socket with `systemctl enable --now podman.socket`"
}

// isPodman asks only an engine that calls itself experimental, as Podman always does, so Docker pays nothing.
func (d *Client) isPodman(ctx context.Context, ping types.Ping) (bool, error) {
	if !ping.Experimental {
		return false, nil
	}
	version, err := d.api.ServerVersion(ctx)
	return slices.ContainsFunc(version.Components, func(c types.ComponentVersion) bool { return c.Name == "Podman Engine" }), d.explain(err)
}

// vanished are Podman's wordings of an object that was removed during a request. It sends them as internal errors.
var vanished = []string{"no such container", "no such volume", "has already been removed"}

// listed runs a listing. Podman fails one if any object is removed meanwhile, so there it tries again.
func listed[T any](d *Client, list func() (T, error)) (result T, err error) {
	for range 10 {
		if result, err = list(); err == nil || !d.podman || !hasAny(err.Error(), vanished) {
			return result, err
		}
	}
	// explain would turn Podman's message into ErrNotFound, which is wrong for a listing.
	return result, errors.New("each listing failed, because Podman was removing something meanwhile")
}

// labelOwnVolumes lists the volumes that are removed with a container on Podman.
const labelOwnVolumes = "io.kjoin.own-volumes"

// adaptToPodman changes a request so that Podman makes the container that Docker would.
// Podman ignores the options of a volume in Mounts. Only Binds takes them, and only for a volume with a name.
func (d *Client) adaptToPodman(ctx context.Context, spec Spec, config *container.Config, host *container.HostConfig) error {
	if err := d.checkPodmanPorts(ctx, spec.Ports); err != nil {
		return err
	}
	// The default is 2,048 processes, and 0 would mean the default.
	host.PidsLimit = new(int64(-1))
	host.Mounts = host.Mounts[:len(host.Mounts)-len(spec.Volumes)]
	var own []string
	for _, volume := range spec.Volumes {
		if volume.Volume == "" {
			volume.Volume = "kjoin-" + strings.ToLower(rand.Text())
			own = append(own, volume.Volume)
			config.Labels = maps.Collect(maps.All(config.Labels))
			config.Labels[labelOwnVolumes] = strings.Join(own, " ")
		}
		if err := d.CreateVolume(ctx, Volume{Name: volume.Volume, Labels: volume.Labels}); err != nil {
			return err
		}
		// Pods' files are on /var, and Podman's default is nosuid and nodev.
		options := "suid,dev,exec"
		if volume.NoCopy {
			options += ",nocopy"
		}
		if volume.ReadOnly {
			options += ",ro"
		}
		host.Binds = append(host.Binds, volume.Volume+":"+volume.Target+":"+options)
	}
	return nil
}

// checkPodmanPorts refuses a port that Podman would accept and that would never answer. Rootful
// Podman publishes by NAT alone, and the kernel routes nothing from IPv6's loopback to a container.
func (d *Client) checkPodmanPorts(ctx context.Context, ports []Port) error {
	if !slices.ContainsFunc(ports, func(port Port) bool { return port.HostAddress == "::1" }) {
		return nil
	}
	if info, err := d.Info(ctx); err != nil || info.Rootless {
		return err
	}
	return failure.WithFix(failure.Errorf(failure.ErrRefused, "rootful Podman cannot publish a port on ::1"),
		"use 127.0.0.1 in a dual-stack cluster, or another IPv6 address of the host")
}

// writeOnPodman sends each mount its own files. While a container is stopped, Podman
// unpacks an archive in the one file system that it is sent to, and the mounts then hide it.
func (d *Client) writeOnPodman(ctx context.Context, name string, files []node.File) error {
	details, err := d.Inspect(ctx, name)
	if err != nil {
		return err
	}
	byMount := map[string][]node.File{}
	for _, file := range files {
		mount := path.Dir(path.Join("/", file.Path))
		for mount != "/" && details.Volumes[mount]+details.Binds[mount] == "" {
			mount = path.Dir(mount)
		}
		file.Path = strings.TrimPrefix(file.Path, mount)
		byMount[mount] = append(byMount[mount], file)
	}
	for mount, files := range byMount {
		archive, err := tarfile.Pack(files)
		if err == nil {
			err = d.explain(d.api.CopyToContainer(ctx, name, mount, archive, container.CopyToContainerOptions{}))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// labelRange, followed by a subnet, holds the range that Podman picks addresses from. Podman keeps to it, but does not report it.
const labelRange = "io.kjoin.ip-range."

func toPodmanNetwork(options *network.CreateOptions) {
	options.Labels = maps.Collect(maps.All(options.Labels))
	for _, pool := range options.IPAM.Config {
		options.Labels[labelRange+pool.Subnet] = pool.IPRange
	}
}

func fromPodmanNetwork(raw *network.Summary) {
	raw.Options = map[string]string{mtuOption: raw.Options["mtu"]}
	for i, pool := range raw.IPAM.Config {
		raw.IPAM.Config[i].IPRange = raw.Labels[labelRange+pool.Subnet]
		delete(raw.Labels, labelRange+pool.Subnet)
	}
}

// removeOwnVolumes removes those that a container's labels list. Like Docker, it leaves one that another container mounts.
func (d *Client) removeOwnVolumes(ctx context.Context, labels map[string]string) error {
	for volume := range strings.FieldsSeq(labels[labelOwnVolumes]) {
		if err := d.RemoveVolume(ctx, volume); err != nil && !errors.Is(err, ErrConflict) {
			return err
		}
	}
	return nil
}
