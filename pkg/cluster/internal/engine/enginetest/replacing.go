package enginetest

import (
	"archive/tar"
	"bytes"
	"testing/fstest"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// The tests in this file check what saving and replacing a container rest on.

func (s suite) pauses() {
	c := s.mustCreate("a", engine.Spec{})
	s.wantError("pause before the start", s.Pause(s.ctx, c.ID), engine.ErrConflict)
	s.must(c.Start(s.ctx))
	s.must(s.Pause(s.ctx, c.ID))
	want(s, "paused, and running", []bool{s.inspect(c).Paused(), s.inspect(c).Running()}, []bool{true, false})
	s.must(s.Unpause(s.ctx, c.ID))
	want(s, "the state after Unpause", s.inspect(c).State, "running")
}

func (s suite) renames() {
	a, b := s.mustCreate("a", engine.Spec{}), s.mustCreate("b", engine.Spec{})
	s.wantError("rename to a name in use", s.Rename(s.ctx, a.ID, b.Name()), engine.ErrConflict)
	s.must(s.Rename(s.ctx, a.ID, s.name("c")))
	want(s, "the new name", s.inspect(a).Name, s.name("c"))
}

func (s suite) unpacks() {
	c := s.mustCreate("a", engine.Spec{})
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	s.must(writer.AddFS(fstest.MapFS{"new/deep/file": {Data: []byte("text")}}))
	s.must(writer.Close())
	s.must(c.Unpack(s.ctx, &archive))
	data, err := c.ReadFile(s.ctx, "/new/deep/file")
	s.must(err)
	want(s, "the copy", string(data), "text")
}

func (s suite) tools() {
	tool, err := s.StartTool(s.ctx, engine.Spec{Name: s.name("a"), Image: s.image, Volumes: []engine.Mount{{Target: "/var", NoCopy: true}}})
	s.must(err)
	s.removeLater(s.Remove, tool.ID)
	want(s, "a tool's state", s.inspect(tool.Container).State, "running")
	// This is all that happens when kjoin is killed.
	tool.HangUp()
	if err := s.Wait(s.ctx, tool.ID); err != nil {
		s.wantError("wait for the tool's end", err, failure.ErrNotFound)
	}
}
