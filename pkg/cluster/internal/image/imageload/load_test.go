package imageload

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
)

type recorder struct {
	mu     sync.Mutex
	events []event.Event
}

func (r *recorder) options() Options {
	return Options{Architecture: "amd64", Events: func(e event.Event) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.events = append(r.events, e)
	}}
}

func (r *recorder) of(kind event.Type, node string) []event.Event {
	return slices.DeleteFunc(slices.Clone(r.events), func(e event.Event) bool { return e.Type != kind || e.Node != node })
}

func load(t *testing.T, archive string, nodes ...Node) {
	t.Helper()
	_, err := Load(t.Context(), strings.NewReader(archive), nodes, amd64)
	must(t, err)
}

func TestOnlyMissingBlobsAreSent(t *testing.T) {
	warm, cold, events := newNode("warm"), newNode("cold"), new(recorder)
	cold.old = true
	load(t, ociArchive(app, base), warm)
	rebuilt := ociArchive(app, base, top)
	_, err := Load(t.Context(), strings.NewReader(rebuilt), []Node{warm, cold}, events.options())
	must(t, err)

	// The manifest and the config come first.
	equal(t, []string{top}, warm.received[2:])
	equal(t, []string{base, top}, cold.received[2:])
	totals := map[string]int64{}
	for _, node := range []*fakeNode{warm, cold} {
		equal(t, []string{base, top}, node.layers(app))
		progress := events.of(event.Progress, node.name)
		last := progress[len(progress)-1]
		equal(t, last.Total, last.Current)
		equal(t, 1, len(events.of(event.StepDone, node.name)))
		totals[node.name] = last.Total
	}
	equal(t, int64(len(base)+tarBlock), totals["cold"]-totals["warm"])

	load(t, rebuilt, warm)
	equal(t, nil, warm.received)
}

func TestBlobGarbageCollectedAfterListingIsSent(t *testing.T) {
	node := newNode("a")
	load(t, ociArchive(app, base), node)
	node.before = func(string) error {
		delete(node.blobs, digestOf(base))
		return nil
	}
	load(t, ociArchive(app, base, top), node)
	equal(t, []string{base, top}, node.layers(app))
}

func TestFailedNodeIsNamedAndStopsNoOther(t *testing.T) {
	good, bad := newNode("good"), newNode("bad")
	bad.before = func(string) error { return errors.New("no space left on device") }
	_, err := Load(t.Context(), strings.NewReader(ociArchive(app, base)), []Node{bad, good}, amd64)
	equal(t, "load images bad: no space left on device", err.Error())
	equal(t, []string{base}, good.layers(app))
}

func TestSourceErrorIsPassedOn(t *testing.T) {
	cause := errors.New("no such image")
	_, err := Load(t.Context(), iotest.ErrReader(cause), nil, amd64)
	equal(t, true, errors.Is(err, cause))
}

func TestCancelWhileTheSourceIsSilent(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	ctx, cancel := context.WithCancel(t.Context())
	reader, writer := io.Pipe()
	defer func() { must(t, writer.Close()) }()
	go func() {
		_, _ = writer.Write([]byte(base))
		cancel()
	}()
	_, err := Load(ctx, reader, []Node{newNode("a")}, amd64)
	equal(t, true, errors.Is(err, context.Canceled))
	left, err := os.ReadDir(temp)
	must(t, err)
	equal(t, 0, len(left))
}

func TestPlainFileIsReadInPlaceFromItsPosition(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "archive"))
	must(t, err)
	defer func() { must(t, file.Close()) }()
	_, err = file.WriteString("skip" + ociArchive(app, base))
	must(t, err)
	_, err = file.Seek(4, io.SeekStart)
	must(t, err)
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "absent"))
	names, err := Load(t.Context(), file, []Node{newNode("a")}, amd64)
	must(t, err)
	equal(t, []string{app}, names)
}

func TestCopy(t *testing.T) {
	const gone = "docker.io/library/gone:v1"
	from, to := newNode("from"), newNode("to")
	load(t, ociArchive(app, base, top), from)
	load(t, ociArchive("private:v1", foreign), from)

	_, err := Copy(t.Context(), from, []string{gone}, []Node{to}, amd64)
	must(t, err)
	equal(t, 0, len(to.tags))
	copied, err := Copy(t.Context(), from, []string{gone, app}, []Node{to}, amd64)
	must(t, err)
	equal(t, []string{app}, copied)
	equal(t, 1, len(to.tags))
	equal(t, from.tags[app], to.tags[app])
	equal(t, []string{base, top}, to.layers(app))

	from.before = func(verb string) error {
		if verb == "export" {
			return errors.New("stopped")
		}
		return nil
	}
	_, err = Copy(t.Context(), from, []string{app}, []Node{to}, amd64)
	equal(t, "read images from: stopped", err.Error())
}
