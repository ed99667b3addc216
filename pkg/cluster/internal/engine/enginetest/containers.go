package enginetest

import (
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/node"
)

// names checks what kjoin's claims and locks rest on.
func (s suite) names() {
	first := s.mustCreate("a", engine.Spec{})
	s.wantError("create with a name in use", errorOf(s.create("a", engine.Spec{})), engine.ErrConflict)
	byName, err := s.Inspect(s.ctx, first.Name())
	s.must(err)
	want(s, "the name's holder", []string{byName.ID, byName.Name}, []string{first.ID, first.Name()})

	s.must(first.Remove(s.ctx))
	second := s.mustCreate("a", engine.Spec{})
	s.wantError("remove a second time", first.Remove(s.ctx), nil)
	want(s, "the name's next holder", s.inspect(second).Name, first.Name())
}

func (s suite) missingObjects() {
	gone := s.name("gone")
	for call, err := range map[string]error{
		"Inspect":          errorOf(s.Inspect(s.ctx, gone)),
		"Start":            s.Start(s.ctx, gone),
		"Stop":             s.Stop(s.ctx, gone, 0),
		"SetRestartPolicy": s.SetRestartPolicy(s.ctx, gone),
		"Wait":             s.Wait(s.ctx, gone),
		"Exec":             s.Exec(s.ctx, gone, node.Command{Args: []string{"cat"}}, nil),
		"ReadFile":         errorOf(s.ReadFile(s.ctx, gone, "/etc/passwd")),
		"WriteFiles":       s.WriteFiles(s.ctx, gone, nil),
		"Attached":         errorOf(s.Attached(s.ctx, gone)),
		"Image":            errorOf(s.Image(s.ctx, "kjoin.invalid/"+gone)),
		"Create":           errorOf(s.Create(s.ctx, engine.Spec{Name: gone, Image: "kjoin.invalid/" + gone})),
	} {
		s.wantError(call, err, failure.ErrNotFound)
	}
	s.wantError("Remove", s.Remove(s.ctx, gone), nil)
	s.wantError("RemoveNetwork", s.RemoveNetwork(s.ctx, gone), nil)
	s.wantError("RemoveVolume", s.RemoveVolume(s.ctx, gone), nil)
}

func (s suite) labelFilters() {
	key := label + "." + s.id
	a := s.mustCreate("a", engine.Spec{Labels: map[string]string{key: "one"}})
	b := s.mustCreate("b", engine.Spec{Labels: map[string]string{key: "one=two"}})
	for filter, names := range map[string][]string{
		key: {a.Name(), b.Name()}, key + "=one": {a.Name()}, key + "=one=two": {b.Name()}, key + "=on": nil, key + "x": nil,
	} {
		found, err := s.Containers(s.ctx, filter)
		s.must(err)
		var got []string
		for _, summary := range found {
			got = append(got, summary.Name)
			want(s, "a listing's label", summary.Labels[key], map[string]string{a.ID: "one", b.ID: "one=two"}[summary.ID])
		}
		slices.Sort(got)
		want(s, "the containers with "+filter, got, names)
	}
}

func (s suite) states() {
	c := s.mustCreate("a", engine.Spec{})
	want(s, "the first state", s.inspect(c).State, "created")
	want(s, "the first restart policy", s.inspect(c).HasRestartPolicy, false)
	s.must(c.Start(s.ctx))
	first := s.inspect(c)
	want(s, "the state after Start", first.State, "running")
	s.must(c.Start(s.ctx))
	want(s, "the start time after a second Start", s.inspect(c).StartedAt, first.StartedAt)

	s.must(s.SetRestartPolicy(s.ctx, c.ID))
	if info, err := s.Info(s.ctx); err == nil && !info.Podman {
		s.must(s.SetLimits(s.ctx, c.ID, 0, 1<<30))
		s.must(s.SetLimits(s.ctx, c.ID, 5e8, 0))
		want(s, "the limit on memory", s.inspect(c).MemoryLimit, 1<<30)
	}
	s.must(s.Stop(s.ctx, c.ID, 0))
	s.must(s.Stop(s.ctx, c.ID, 0))
	s.must(s.Wait(s.ctx, c.ID))
	want(s, "the state after Stop", s.inspect(c).State, "exited")
	want(s, "the restart policy after Stop", s.inspect(c).HasRestartPolicy, true)
	s.must(c.Start(s.ctx))
	want(s, "a restart has a later start time", s.inspect(c).StartedAt.After(first.StartedAt), true)
}
