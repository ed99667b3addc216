package machine

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
)

// addMounts adds the user's mounts, and those that a node needs unless the user's take their place.
func (f Factory) addMounts(spec *engine.Spec, n Spec) {
	host, mounts, sockets := n.Site.Host, n.Config.ExtraMounts, 0
	for _, mount := range mounts {
		bind := engine.Bind{Source: mount.HostPath, Target: nodefs.Resolve(mount.ContainerPath)}
		if isSocket(mount) {
			bind.Target = fmt.Sprintf("%s/%d", nodefs.StagedSockets, sockets)
			sockets++
		}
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
	if host.IsRancherOnWSL() {
		bindFilesByFolder(spec)
	}
	mounted := func(target string) bool {
		return slices.ContainsFunc(mounts, func(mount config.Mount) bool { return nodefs.Resolve(mount.ContainerPath) == target })
	}
	spec.Tmpfs = slices.DeleteFunc([]string{"/run", "/tmp"}, mounted)
	// The writable layers of pods cannot be on the node's own overlay.
	if !mounted("/var") {
		spec.Volumes = append(spec.Volumes, engine.Mount{Volume: n.Volume, Target: "/var", NoCopy: true})
	}
	if f.Record.Config.SharedStorage && !mounted(nodefs.SharedStorage) {
		volume := "kjoin-" + f.Record.Name + "-shared-" + f.Record.ID
		// A restore fills a new volume while the old one is in use.
		if f.Record.Generation > 0 {
			volume += "-" + strconv.Itoa(f.Record.Generation)
		}
		spec.Volumes = append(spec.Volumes, engine.Mount{Volume: volume, Target: nodefs.SharedStorage})
	}
	// kube-proxy and network plugins load kernel modules.
	if !mounted("/lib/modules") {
		spec.Binds = append(spec.Binds, engine.Bind{Source: "/lib/modules", Target: "/lib/modules", Options: []string{"ro"}})
	}
	if needsMapper(host) && !mounted("/dev/mapper") {
		spec.Binds = append(spec.Binds, engine.Bind{Source: "/dev/mapper", Target: "/dev/mapper"})
	}
}

// needsMapper reports whether the engine's disk may be one on which the kubelet
// looks for the block device behind its folder.
func needsMapper(host engine.Info) bool {
	if host.Rootless || host.IsDesktop() {
		return false
	}
	layered := []string{"btrfs", "zfs", "xfs"}
	// overlayfs is the containerd image store, which does not say what it is on.
	return host.Driver == "overlayfs" || slices.Contains(layered, host.Driver) || slices.Contains(layered, host.BackingFS)
}

// bindFilesByFolder is for an engine on which a copy call turns a bind of a file into a folder. The engine
// binds the file's folder aside instead, and files/user-mounts moves the file into place and drops the folder.
//
// Variables tell the node which files, because a snapshot carries the node's own files to other engines.
func bindFilesByFolder(spec *engine.Spec) {
	count := 0
	for i, bind := range spec.Binds {
		source := followLinks(bind.Source)
		if info, err := os.Stat(source); err != nil || info.IsDir() {
			continue
		}
		spec.Binds[i] = engine.Bind{Source: filepath.Dir(source), Target: fmt.Sprintf("/run/kjoin/folders/%d", count)}
		if slices.Contains(bind.Options, "ro") {
			spec.Binds[i].Options = []string{"ro"}
		}
		// A name has no slash, and the target starts with one.
		spec.Env = append(spec.Env, fmt.Sprintf("KJOIN_FILE_%d=%s%s", count, filepath.Base(source), bind.Target))
		count++
	}
}
