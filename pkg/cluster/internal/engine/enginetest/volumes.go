package enginetest

import (
	"golang.org/x/sync/errgroup"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
)

// listVolumes returns the labels of the test's volumes, by name.
func (s suite) listVolumes() map[string]map[string]string {
	s.t.Helper()
	volumes, err := s.Volumes(s.ctx, s.filter())
	s.must(err)
	labels := map[string]map[string]string{}
	for _, volume := range volumes {
		labels[volume.Name] = volume.Labels
	}
	return labels
}

func (s suite) volumes() {
	name, first := s.name("v"), map[string]string{label: s.id, "fact": "first"}
	s.removeLater(s.RemoveVolume, name)
	// The nodes of a clone make the volume that they share at the same time.
	var creates errgroup.Group
	for range 16 {
		creates.Go(func() error { return s.CreateVolume(s.ctx, engine.Volume{Name: name, Labels: first}) })
	}
	s.must(creates.Wait())
	s.must(s.CreateVolume(s.ctx, engine.Volume{Name: name, Labels: map[string]string{label: s.id, "fact": "second"}}))
	want(s, "a volume that was created twice", s.listVolumes(), map[string]map[string]string{name: first})

	usage, err := s.Usage(s.ctx)
	s.must(err)
	size, measured := usage.Volumes[name]
	want(s, "an empty volume is measured as empty", measured && size == 0, true)

	c := s.mustCreate("a", engine.Spec{Volumes: []engine.Mount{{Volume: name, Target: "/data", Labels: s.labels()}}})
	want(s, "a volume that was mounted with other labels", s.listVolumes()[name], first)
	s.wantError("remove the volume of a stopped container", s.RemoveVolume(s.ctx, name), engine.ErrConflict)
	s.must(c.Remove(s.ctx))
	s.must(s.RemoveVolume(s.ctx, name))
	want(s, "the number of volumes left", len(s.listVolumes()), 0)
}

func (s suite) mountedVolumes() {
	named := s.name("v")
	s.removeLater(s.RemoveVolume, named)
	c := s.mustCreate("a", engine.Spec{Labels: s.labels(), Volumes: []engine.Mount{{Volume: named, Target: "/data", Labels: s.labels()}}})
	mounted := s.inspect(c).Volumes
	anonymous := mounted["/var"]
	want(s, "the volume at /data", mounted["/data"], named)

	// The export of a stopped node's logs mounts its /var by name.
	borrower := s.mustCreate("b", engine.Spec{Volumes: []engine.Mount{{Volume: anonymous, Target: "/borrowed", ReadOnly: true}}})
	s.must(borrower.Remove(s.ctx))
	want(s, "the label of the anonymous volume", s.listVolumes()[anonymous][label], s.id)

	s.must(c.Remove(s.ctx))
	want(s, "the volumes that outlive their container", s.listVolumes(), map[string]map[string]string{named: s.labels()})
}
