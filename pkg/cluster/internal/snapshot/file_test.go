package snapshot

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

type entry struct {
	tar.Header
	body []byte
}

func regular(name string, body []byte) entry { return entry{tar.Header{Name: name}, body} }

func link(kind byte, name, target string) entry {
	return entry{Header: tar.Header{Typeflag: kind, Name: name, Linkname: target}}
}

func archiveOf(t testing.TB, entries ...entry) []byte {
	t.Helper()
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, e := range entries {
		e.Size = int64(len(e.body))
		headerErr := writer.WriteHeader(&e.Header)
		if _, err := writer.Write(e.body); err != nil || headerErr != nil {
			t.Fatal(err, headerErr)
		}
	}
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	return archive.Bytes()
}

// whole returns the entries of a snapshot of one node.
func whole(t testing.TB, change func(*Manifest)) []entry {
	t.Helper()
	m := &Manifest{
		Format: Format, Architecture: "amd64", Bases: []Base{{}}, Containers: []Container{{Name: "a-control-plane", Role: state.ControlPlane}},
		Record: &state.Record{
			Format: state.Format, Identity: state.Identity{Name: "a"}, Config: &config.Cluster{},
			Network: state.Network{Blocks: make([]state.Block, 1)}, Ranges: state.Ranges{ServiceSubnets: make([]netip.Prefix, 1)},
		},
	}
	change(m)
	manifest, err := json.Marshal(m)
	if err != nil {
		t.Fatal(err)
	}
	return []entry{
		regular(manifestName, manifest), link(tar.TypeDir, "nodes/0/var/", ""), link(tar.TypeSymlink, "nodes/0/var/run", "/run"),
		regular("nodes/0/layer.tar", archiveOf(t, regular("etc/a", nil))), regular("nodes/0/meta.db", metadata(t, 1)),
		regular("nodes/0/memory.tar", nil), regular("nodes/0/settings.tar", nil), regular("nodes/0/removed", nil), regular("nodes/0/blobs", nil),
	}
}

func compressed(t testing.TB, data []byte) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := compress(&file, func(to io.Writer) error { _, err := to.Write(data); return err }); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

// testRoom is the free space on the disk that read writes to.
const testRoom = 100 << 20

// announced returns the start of an archive whose last entry is to have a size.
func announced(t testing.TB, entries []entry, name string, size int64) []byte {
	t.Helper()
	whole := archiveOf(t, entries...)
	archive := bytes.NewBuffer(whole[:len(whole)-1024])
	if err := tar.NewWriter(archive).WriteHeader(&tar.Header{Name: name, Size: size}); err != nil {
		t.Fatal(err)
	}
	return compressed(t, archive.Bytes())
}

// read returns what a file's reader passes on.
func read(t *testing.T, content []byte) ([]byte, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	err := os.WriteFile(path, content, 0o600)
	file, openErr := os.Open(path)
	if err != nil || openErr != nil {
		t.Fatal(err, openErr)
	}
	defer file.Close()
	reader, manifest, err := readFile(file, "amd64")
	if err != nil {
		return nil, err
	}
	defer reader.decompressor.Close()
	var passed bytes.Buffer
	err = reader.copyTo(&passed, manifest, testRoom, func(int64, int64) {})
	return passed.Bytes(), err
}

func TestAWholeFileIsPassedOnUnchanged(t *testing.T) {
	archive := archiveOf(t, append(whole(t, func(*Manifest) {}), regular("nodes/0/var/large", make([]byte, 3*delay)))...)
	alone := compressed(t, archive)
	for _, file := range [][]byte{alone, slices.Concat(alone, []byte("not read"), trailer(int64(len(alone))))} {
		if passed, err := read(t, file); err != nil || !bytes.Equal(passed, archive) {
			t.Errorf("%d of %d bytes were passed on, with the error %v", len(passed), len(archive), err)
		}
	}
}

func TestBadFilesAreRefused(t *testing.T) {
	good := whole(t, func(*Manifest) {})
	file := func(entries ...entry) []byte { return compressed(t, archiveOf(t, entries...)) }
	changed := func(change func(*Manifest)) []byte { return file(whole(t, change)...) }
	flipped := file(good...)
	flipped[len(flipped)-1] ^= 1
	with := func(more entry) []byte { return file(append(slices.Clone(good), more)...) }
	for name, test := range map[string]struct {
		content []byte
		want    string
	}{
		"empty":           {nil, "not a snapshot"},
		"text":            {[]byte("kind: Cluster\n"), "not a snapshot"},
		"a plain archive": {archiveOf(t, good...), "not a snapshot"},
		"another archive": {file(regular("manifest.json", []byte(`[{"Config": "a.json"}]`))), "not a snapshot"},
		"half":            {file(good...)[:150], "truncated"},
		"no checksum":     {file(good...)[:len(flipped)-2], "truncated"},
		"a flipped bit":   {flipped, "damaged"},
		"a missing part":  {file(good[:len(good)-1]...), "lacks nodes/0/blobs"},
		"a newer format":  {changed(func(m *Manifest) { m.Format++ }), "newer kjoin"},
		"a newer cluster": {changed(func(m *Manifest) { m.Record.Format++ }), "newer kjoin"},
		"arm64":           {changed(func(m *Manifest) { m.Architecture = "arm64" }), "on arm64, and this engine runs amd64"},
		"no base":         {changed(func(m *Manifest) { m.Bases = nil }), "has no base"},
		"no record":       {changed(func(m *Manifest) { m.Record = nil }), "describes no cluster"},
		"no trailer":      {slices.Concat(file(good...), compressed(t, make([]byte, 2*maxPadding))), "truncated"},
		"a bad meta.db":   {with(regular("nodes/0/meta.db", metadata(t, 50)[:20<<10])), "damaged: nodes/0/meta.db"},
		"a huge meta.db":  {announced(t, good, "nodes/0/meta.db", 3<<30), "nodes/0/meta.db takes 3GiB, and may take 64MiB"},
		"a huge list":     {announced(t, good, "nodes/0/removed", 1<<30), "may take 16MiB"},
		"a huge file":     {announced(t, good, "nodes/0/var/zeros", 1<<40), "no room"},
		"a long name":     {with(regular("nodes/0/var/"+strings.Repeat("a/", maxName)+"a", nil)), "a path has more than"},
		"many values":     {file(regular(manifestName, []byte(strings.Repeat("{},", maxManifestValues+1)))), "more than 200000 values"},
	} {
		_, err := read(t, test.content)
		if !errors.Is(err, failure.ErrInvalid) && !errors.Is(err, failure.ErrRefused) || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got the error %v, want a refusal with %q", name, err, test.want)
		}
	}
}

func TestNoEntryLeavesItsNode(t *testing.T) {
	inLayer := func(entries ...entry) entry { return regular("nodes/0/layer.tar", archiveOf(t, entries...)) }
	for _, bad := range []entry{
		regular("/etc/escaped", nil), regular("../escaped", nil), regular("nodes/0/var/../../1/var/escaped", nil), regular("nodes/1/var/escaped", nil),
		regular("nodes/0/var/run/escaped", nil), regular("nodes/0/var/lib/containerd/io.containerd.escaped", nil),
		link(tar.TypeSymlink, "nodes/0/var/lib/containerd", "/escaped"), regular("blobs/escaped", nil),
		link(tar.TypeLink, "nodes/0/var/escaped", "manifest.json"), link(tar.TypeSymlink, "nodes/0/var/lib", "/escaped"), link(tar.TypeSymlink, "nodes/0/meta.db", "/escaped"),
		inLayer(regular("../escaped", nil)), inLayer(link(tar.TypeSymlink, "a", "/"), regular("a/escaped", nil)),
	} {
		passed, err := read(t, compressed(t, archiveOf(t, append(slices.Clone(whole(t, func(*Manifest) {})), bad)...)))
		if !errors.Is(err, failure.ErrInvalid) || !strings.Contains(err.Error(), "points outside its node") {
			t.Errorf("%s: got the error %v", bad.Name, err)
		}
		if bad.body == nil && bytes.Contains(passed, []byte("escaped")) {
			t.Errorf("%s was passed on", bad.Name)
		}
	}
}

// FuzzFile takes the archive before its compression, whose checksum would hide most changes.
func FuzzFile(f *testing.F) {
	good := whole(f, func(*Manifest) {})
	f.Add(archiveOf(f, good...))
	f.Add(archiveOf(f, append(good, link(tar.TypeLink, "nodes/0/var/caf\xe9", "nodes/0/var/run"))...))
	f.Fuzz(func(t *testing.T, archive []byte) {
		reader := newArchiveReader(bytes.NewReader(archive))
		var manifest *Manifest
		var passed bytes.Buffer
		data, err := reader.readManifest()
		if err == nil {
			manifest, err = parseManifest(data, "amd64")
		}
		if err == nil {
			err = reader.copyTo(&passed, manifest, testRoom)
		}
		if err != nil && !errors.Is(err, failure.ErrInvalid) && !errors.Is(err, failure.ErrRefused) {
			t.Errorf("the error is no refusal: %v", err)
		}
		if !bytes.HasPrefix(archive, passed.Bytes()) {
			t.Error("other bytes were passed on than were read")
		}
	})
}

func TestAnExportReplacesOnlyASnapshot(t *testing.T) {
	for name, test := range map[string]struct {
		content  []byte
		replaced bool
	}{
		"an empty file":    {nil, true},
		"a snapshot":       {compressed(t, archiveOf(t, whole(t, func(*Manifest) {})...)), true},
		"a newer snapshot": {compressed(t, archiveOf(t, whole(t, func(m *Manifest) { m.Format++ })...)), true},
		"notes":            {[]byte("my notes"), false},
		"another archive":  {compressed(t, archiveOf(t, regular(manifestName, []byte("{}")))), false},
	} {
		path := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, test.content, 0o600); err != nil {
			t.Fatal(err)
		}
		if err := checkReplaceable(path); (err == nil) != test.replaced || err != nil && !errors.Is(err, failure.ErrExists) {
			t.Errorf("%s: got the error %v", name, err)
		}
	}
}
