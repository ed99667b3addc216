package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/current"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
)

// decideWork compares what the two configs mean for the nodes that stay, and adds what a killed apply has begun.
func (d *decision) decideWork() (err error) {
	next := *d.Record
	d.store(&next)
	if d.before, err = d.newSide(d.Record, func(m *member) config.Node { return m.Config }); err != nil {
		return err
	}
	if d.after, err = d.newSide(&next, d.wanted); err != nil {
		return err
	}
	// This checks the patches of the new nodes too.
	if _, err := d.after.distro.CreationFacts(); err != nil {
		return err
	}
	d.noteFixedSettings()

	begun := d.Record.Unfinished
	d.work = state.Work{
		Companions: begun.Companions || d.changesCompanions(), Nodes: map[int]state.NodeWork{},
		Shared: state.Union(begun.Shared, differentKeys(d.before.settings.Shared, d.after.settings.Shared)),
	}
	for _, m := range d.staying {
		work, err := workOn(m, d.before, d.after)
		if err != nil {
			return err
		}
		work = work.With(begun.Nodes[m.Slot])
		// The killed apply may have set a limit that the target lacks, and the engine lifts none.
		limits := d.wanted(m).Resources
		work.Container = work.Container || begun.Nodes[m.Slot].Limits && (limits.CPUs == "" || limits.Memory == "") && !d.Spread()
		if d.noteFixedOfNode(m, work); !work.IsEmpty() {
			d.work.Nodes[m.Slot] = work
		}
	}
	return nil
}

// addLostLabels adds the work for those of the config's labels that were removed or changed through the API.
// A taint stays removed, since a controller may have lifted it on purpose.
func (d *decision) addLostLabels(ctx context.Context, api kube.API) error {
	objects, err := api.AllNodes(ctx)
	for _, m := range d.staying {
		name, wanted, work := d.after.facts.ObjectName(m.Hostname()), d.after.marks(m).labels, d.work.Nodes[m.Slot]
		at := slices.IndexFunc(objects, func(object corev1.Node) bool { return object.Name == name })
		if at < 0 || m.IsFormat1 {
			continue
		}
		for _, key := range differentKeys(wanted, objects[at].Labels) {
			if _, listed := d.wanted(m).Labels[key]; listed {
				work.Labels = state.Union(work.Labels, []string{key})
				d.work.Nodes[m.Slot] = work
			}
		}
	}
	return err
}

func (d *decision) changesCompanions() bool {
	made := d.Record.Config
	cached := made.PullCache != nil || d.target.PullCache != nil
	return slices.ContainsFunc(current.Differences(*made, d.target), func(path string) bool {
		return path == "localRegistry" || cached && hasField([]string{"pullCache", "registries", "caCertificates"}, path)
	})
}

// workOn returns the least that takes a node from one side to the other.
func workOn(m *member, from, to *side) (state.NodeWork, error) {
	was, will, wasMarked, willMark := from.spec(m), to.spec(m), from.marks(m), to.marks(m)
	work := state.NodeWork{
		Before:   m.Config,
		Programs: differentKeys(from.settings.Nodes[m.Hostname()].Programs, to.settings.Nodes[m.Hostname()].Programs),
		Labels:   differentKeys(wasMarked.labels, willMark.labels), Taints: differentKeys(wasMarked.taints, willMark.taints),
	}
	files, err := machine.ContainerdFiles(from.record, was)
	if err != nil {
		return work, err
	}
	newFiles, err := machine.ContainerdFiles(to.record, will)
	work.Containerd = !reflect.DeepEqual(files, newFiles)

	cpus, memory := machine.Limits(was.Config.Resources)
	newCPUs, newMemory := machine.Limits(will.Config.Resources)
	work.Limits = cpus != newCPUs || memory != newMemory
	// Docker lifts no limit of a container that exists, and Podman forgets a change at the next start.
	lifts := cpus != 0 && newCPUs == 0 || memory != 0 && newMemory == 0
	work.Container = lifts || work.Limits && m.host.Podman || was.Config.GPUs != will.Config.GPUs ||
		len(changedMounts(was.Config, will.Config)) > 0 || !sameItems(was.Config.ExtraPortMappings, will.Config.ExtraPortMappings) ||
		!reflect.DeepEqual(from.record.Config.Networking.DNSSearch, to.record.Config.Networking.DNSSearch) ||
		will.MountsCAs() && !slices.Equal(from.record.Config.CACertificates, to.record.Config.CACertificates)
	return work, err
}

// changedMounts returns the mounts that only one of two nodes has.
func changedMounts(a, b config.Node) []config.Mount {
	return append(onlyIn(mountsOf(a), mountsOf(b)), onlyIn(mountsOf(b), mountsOf(a))...)
}

// mountsOf returns a node's mounts, each in its one spelling.
func mountsOf(n config.Node) (mounts []config.Mount) {
	for _, mount := range n.ExtraMounts {
		mount.ContainerPath, mount.Propagation = nodefs.Resolve(mount.ContainerPath), cmp.Or(mount.Propagation, config.PropagationNone)
		mounts = append(mounts, mount)
	}
	return mounts
}

func onlyIn[T comparable](a, b []T) []T {
	return slices.DeleteFunc(slices.Clone(a), func(item T) bool { return slices.Contains(b, item) })
}

func sameItems[T comparable](a, b []T) bool {
	return len(a) == len(b) && len(onlyIn(a, b))+len(onlyIn(b, a)) == 0
}

// noteFixedSettings notes what the patches would change, and cannot.
func (d *decision) noteFixedSettings() {
	settings := differentKeys(d.before.settings.Fixed, d.after.settings.Fixed)
	was, will := d.before.facts, d.after.facts
	switch {
	case len(settings) > 0:
		d.fixed = append(d.fixed, settings...)
	case !reflect.DeepEqual(was.Ranges, will.Ranges):
		d.fixed = append(d.fixed, "the address ranges or the DNS settings that the patches set")
	case !reflect.DeepEqual(was.Storage, will.Storage):
		d.fixed = append(d.fixed, "the folders for etcd's data or for the certificates that the patches set")
	}
}

// noteFixedOfNode notes what a node's part of the target would change, and cannot.
func (d *decision) noteFixedOfNode(m *member, work state.NodeWork) {
	note := func(format string, args ...any) {
		d.fixed = append(d.fixed, fmt.Sprintf("nodes[%d]", m.index)+fmt.Sprintf(format, args...))
	}
	for _, path := range m.Differences(d.wanted(m)) {
		if hasField([]string{"hooks", "engine"}, path) {
			note(".%s", path)
		}
	}
	storage, isControlPlane := d.before.facts.Storage, m.Role == state.ControlPlane
	for _, mount := range changedMounts(m.Config, d.wanted(m)) {
		paths := storage.PrivatePaths(isControlPlane)
		if at := slices.IndexFunc(paths, func(p distro.PrivatePath) bool { return nodefs.Within(p.Path, mount.ContainerPath) }); at >= 0 {
			note(".extraMounts at %s, which holds %s", mount.ContainerPath, paths[at].Holds)
		}
	}
	volatile := storage.VolatileEtcd(m.details.Binds)
	switch {
	case m.IsFormat1 && !work.IsEmpty():
		note(": the settings of %s, which a release before cluster format 2 made", m.Name())
	case work.Container && d.Spread():
		note(": what needs a new container for %s, since the cluster runs on several engines", m.Name())
	case isControlPlane && volatile != "" && (work.Container || slices.Contains(work.Programs, "etcd")):
		note(": what restarts etcd on %s, which keeps its data in %s", m.Name(), volatile)
	}
}
