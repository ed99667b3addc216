package machine

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/containerd"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

const resolvConf, trustedCAs = "/etc/resolv.conf", "/etc/ssl/certs/ca-certificates.crt"

// isSocket reports whether a mount is of a socket or a named pipe. The name decides
// for a path that only the engine's machine has.
//
// Docker mounts these in nodefs.StagedSockets, and the node moves them into place. Docker's
// copy calls fail on a socket that is mounted behind a link or inside another mount
// (moby/moby#52653, #53724). On Docker Desktop, a copy before the first start leaves a folder
// in the socket's place (moby/moby#51424), which there is hidden by the tmpfs on /run.
func isSocket(mount config.Mount) bool {
	if info, err := os.Stat(mount.HostPath); err == nil {
		return info.Mode()&(fs.ModeSocket|fs.ModeNamedPipe) != 0
	}
	return slices.Contains([]string{".sock", ".socket"}, filepath.Ext(mount.HostPath))
}

// mountsOver reports whether the user has mounted a path, or a folder that holds it.
func (s Spec) mountsOver(name string) bool {
	return slices.ContainsFunc(s.Config.ExtraMounts, func(mount config.Mount) bool {
		return nodefs.Within(name, nodefs.Resolve(mount.ContainerPath))
	})
}

// MountsCAs reports whether the user has mounted the CAs that the node trusts. Only a boot adds kjoin's to those.
func (s Spec) MountsCAs() bool { return s.mountsOver(trustedCAs) }

// MountsContainerdConfig reports whether containerd reads a config of the user's, and not the one that kjoin writes.
func (s Spec) MountsContainerdConfig() bool { return s.mountsOver(containerd.ConfigFile) }

// changedPaths returns what a node's set-up changes outside kjoin's own folders.
func (f Factory) changedPaths(spec Spec) []string {
	changed := []string{resolvConf}
	if spec.IsControlPlane() || spec.mountsOver(resolvConf) {
		changed = append(changed, "/etc/hosts")
	}
	if !f.Record.Config.Networking.DisableDefaultCNI {
		changed = append(changed, nodefs.CNIFolder+"/10-kindnet.conflist")
	}
	if len(f.Record.Config.CACertificates) > 0 {
		changed = append(changed, trustedCAs)
	}
	return changed
}

// mountLists returns the lists that the node's program user-mounts works through.
func (f Factory) mountLists(spec Spec) (files []node.File) {
	var sockets, covered []string
	changed := f.changedPaths(spec)
	for _, mount := range spec.Config.ExtraMounts {
		target := nodefs.Resolve(mount.ContainerPath)
		if isSocket(mount) {
			sockets = append(sockets, target)
		} else if slices.ContainsFunc(changed, func(name string) bool { return nodefs.Within(name, target) }) {
			covered = append(covered, target)
		}
	}
	// The copy of a folder holds what is mounted below it.
	all := slices.Clone(covered)
	covered = slices.DeleteFunc(covered, func(target string) bool {
		return slices.ContainsFunc(all, func(other string) bool { return other != target && nodefs.Within(target, other) })
	})
	for name, list := range map[string][]string{nodefs.Sockets: sockets, nodefs.Covered: covered} {
		if len(list) > 0 {
			files = append(files, node.File{Path: name, Mode: 0o644, Data: []byte(strings.Join(list, "\x00") + "\x00")})
		}
	}
	return files
}

// Mounts maps paths in a node to the paths of the host that are mounted there.
type Mounts map[string]string

// WritableMounts returns the mounts through which the node can change the host's files.
func (s Spec) WritableMounts() Mounts {
	mounts := Mounts{}
	for _, mount := range s.Config.ExtraMounts {
		// A read-only mount hides the writable one above it.
		mounts[nodefs.Resolve(mount.ContainerPath)] = map[bool]string{false: mount.HostPath}[mount.ReadOnly]
	}
	return mounts
}

// Locate returns where on the host a path of the node is, and the mount that puts it
// there. Both are empty if no mount does.
func (m Mounts) Locate(name string) (onHost, target string) {
	name = nodefs.Resolve(name)
	for each := range m {
		if nodefs.Within(name, each) && len(each) > len(target) {
			target = each
		}
	}
	if m[target] == "" {
		return "", ""
	}
	return followLinks(filepath.Join(m[target], name[len(target):])), target
}

// followLinks resolves the part of a host's path that exists.
func followLinks(name string) string {
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	if parent := filepath.Dir(name); parent != name {
		return filepath.Join(followLinks(parent), filepath.Base(name))
	}
	return name
}

// MountsOf returns the paths of the host that a node mounts. A node that is gone has none.
func MountsOf(ctx context.Context, n state.Container) (Mounts, error) {
	details, err := n.Inspect(ctx)
	if errors.Is(err, failure.ErrNotFound) {
		return nil, nil
	}
	mounts := Mounts{}
	for target, source := range details.Binds {
		// Docker Desktop may report the path by which its virtual machine reaches the host's.
		mounts[target] = strings.TrimPrefix(source, "/host_mnt")
	}
	return mounts, err
}
