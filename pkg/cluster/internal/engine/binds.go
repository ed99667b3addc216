package engine

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
)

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
