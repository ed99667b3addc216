package imageload

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/klauspost/compress/zstd"

	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

const app = "docker.io/library/app:v1"

var (
	base, top, foreign = layer("base-layer"), layer("top-layer"), layer("foreign-layer")
	amd64              = Options{Architecture: "amd64"}
)

func build(describe func(b *builder) string) string { return describe(new(builder)) }

// eachSource hands over the archive in each way that takes a different path.
func eachSource(t *testing.T, archive string, test func(t *testing.T, source io.Reader)) {
	for name, content := range map[string]string{"plain": archive, "gzipped": gzipped(archive)} {
		t.Run(name+" stream", func(t *testing.T) { test(t, strings.NewReader(content)) })
		t.Run(name+" file", func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "archive")
			must(t, os.WriteFile(path, []byte(content), 0o600))
			file, err := os.Open(path)
			must(t, err)
			defer func() { must(t, file.Close()) }()
			test(t, file)
		})
	}
}

func TestFormats(t *testing.T) {
	tags := []string{"app:v1"}
	zstded := func(content string) string { return string(zstd.EncodeTo(nil, []byte(content))) }
	for name, tc := range map[string]struct {
		archive       string
		names, layers []string
	}{
		"Docker with a linked layer and two tags": {
			dockerArchive("amd64", []string{"app:v1", "localhost:5000/team/app"}, plain, base, top, base),
			[]string{app, "localhost:5000/team/app:latest"}, []string{base, top, base},
		},
		"Docker with gzip layers": {dockerArchive("amd64", tags, gzipped, base), []string{app}, []string{gzipped(base)}},
		"Docker with zstd layers": {dockerArchive("amd64", tags, zstded, base), []string{app}, []string{zstded(base)}},
		"OCI with a whole name as its ref": {
			build(func(b *builder) string { return b.oci(annotated(b.image("amd64", base), ociName, "app:v1")) }),
			[]string{app}, []string{base},
		},
		"OCI with platforms side by side": {
			build(func(b *builder) string {
				newer := b.image("amd64", top)
				newer.Platform.Variant = "v3"
				return b.oci(named(b.image("arm64", foreign), app), named(newer, app), named(b.image("amd64", base), app))
			}),
			[]string{app}, []string{base},
		},
		"containerd store with one platform of an index, and attestations": {
			build(func(b *builder) string {
				absent := new(builder).image("arm64", foreign)
				attestation := annotated(b.image("unknown", "{}"), dockerReferrer, "attestation-manifest")
				signature := annotated(b.image("", "{}"), containerdReferrer, "sha256:0")
				return b.oci(named(b.index(absent, attestation, b.image("amd64", base, top)), app), signature)
			}),
			[]string{app}, []string{base, top},
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachSource(t, tc.archive, func(t *testing.T, source io.Reader) {
				node := newNode("a")
				names, err := Load(t.Context(), source, []Node{node}, amd64)
				must(t, err)
				equal(t, tc.names, names)
				equal(t, len(names), len(node.tags))
				for _, name := range names {
					equal(t, tc.layers, node.layers(name))
				}
			})
		})
	}
}

func TestUntaggedImageIsNamedByDigest(t *testing.T) {
	for name, archive := range map[string]string{
		"Docker":     dockerArchive("amd64", nil, plain, top),
		"a bare tag": build(func(b *builder) string { return b.oci(annotated(b.image("amd64", top), ociName, "latest")) }),
		"both formats": build(func(b *builder) string {
			entry := dockerEntry{Config: blobPath(digestOf(configFor("amd64", top))), Layers: []string{blobPath(digestOf(top))}}
			return b.add(dockerManifestFile, toJSON([]dockerEntry{entry})).oci(b.image("amd64", top))
		}),
		"left out of the index": build(func(b *builder) string {
			b.image("amd64", top)
			entry := dockerEntry{Config: blobPath(digestOf(configFor("amd64", top))), Layers: []string{blobPath(digestOf(top))}}
			return b.add(dockerManifestFile, toJSON([]dockerEntry{entry})).oci(named(b.image("amd64", base), app))
		}),
	} {
		t.Run(name, func(t *testing.T) {
			node, events := newNode("a"), new(recorder)
			names, err := Load(t.Context(), strings.NewReader(archive), []Node{node}, events.options())
			must(t, err)
			last, warnings := names[len(names)-1], events.of(event.Warning, "")
			equal(t, "localhost/untagged@"+node.tags[last].Digest.String(), last)
			equal(t, []string{top}, node.layers(last))
			if len(warnings) != 1 || !strings.Contains(warnings[0].Message, last) {
				t.Errorf("warnings: %v", warnings)
			}
		})
	}
}

func wantRejected(t *testing.T, source io.Reader, message string) {
	t.Helper()
	node := newNode("a")
	_, err := Load(t.Context(), source, []Node{node}, amd64)
	if !errors.Is(err, failure.ErrInvalid) || !strings.Contains(err.Error(), message) || failure.Describe(err).Fix == "" {
		t.Errorf("got %v, want an invalid request with a fix that says %q", err, message)
	}
	equal(t, map[string]v1.Descriptor{}, node.tags)
}

func TestBadArchives(t *testing.T) {
	tags := []string{"app:v1"}
	oci, docker := ociArchive(app, base), dockerArchive("amd64", tags, plain, base)
	for name, tc := range map[string]struct{ archive, message string }{
		"empty":                 {"", "neither manifest.json nor index.json"},
		"text":                  {"hello", "not a tar archive"},
		"a file system":         {base, "neither manifest.json nor index.json"},
		"no images":             {new(builder).oci(), "holds no images"},
		"cut in a layer":        {oci[:2000], "truncated"},
		"corrupt OCI layer":     {strings.Replace(oci, "base-layer", "base-LAYER", 1), "does not match its digest"},
		"corrupt OCI config":    {strings.Replace(oci, "rootfs", "rootFS", 1), "does not match its digest"},
		"corrupt Docker layer":  {strings.Replace(docker, "base-layer", "base-LAYER", 1), "does not match its digest"},
		"corrupt Docker config": {strings.Replace(docker, "rootfs", "rootFS", 1), "does not match its digest"},
		"wrong gzip layer":      {dockerArchive("amd64", tags, func(string) string { return gzipped(top) }, base), "does not match"},
		"link loop":             {dockerArchive("amd64", tags, func(string) string { return "->layer.tar" }, base), "lacks 0/layer.tar"},
		"bad name":              {ociArchive("App:v1", base), `"App:v1"`},
		"Docker for arm64": {
			dockerArchive("arm64", tags, plain, base),
			app + " has no image for the nodes' platform, linux/amd64, only for linux/arm64",
		},
		"untagged for arm64": {dockerArchive("arm64", nil, plain, base), "the archive has no image for"},
		"index without this platform's blobs": {
			build(func(b *builder) string {
				return b.oci(named(b.index(b.image("arm64", foreign), new(builder).image("amd64", base)), app))
			}),
			"incomplete",
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachSource(t, tc.archive, func(t *testing.T, source io.Reader) { wantRejected(t, source, tc.message) })
		})
	}
}

func TestTruncationAnywhere(t *testing.T) {
	for _, archive := range []string{ociArchive(app, base, top), dockerArchive("amd64", []string{app}, plain, base, top)} {
		for end := range len(strings.TrimRight(archive, "\x00")) / 128 {
			wantRejected(t, strings.NewReader(archive[:end*128]), "")
		}
		compressed := gzipped(archive)
		wantRejected(t, strings.NewReader(compressed[:len(compressed)-1]), "truncated")
	}
}
