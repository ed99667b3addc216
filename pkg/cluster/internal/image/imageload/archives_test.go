package imageload

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func digestOf(content string) v1.Hash {
	return v1.Hash{Algorithm: "sha256", Hex: fmt.Sprintf("%x", sha256.Sum256([]byte(content)))}
}

// The helpers below write to memory, which cannot fail.

func toJSON[T any](value T) string {
	data, _ := json.Marshal(value)
	return string(data)
}

func gzipped(content string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(content))
	_ = w.Close()
	return out.String()
}

// builder collects the files of a tar archive. Content that starts with "->" makes a link.
type builder struct{ files [][2]string }

func (b *builder) add(name, content string) *builder {
	b.files = append(b.files, [2]string{name, content})
	return b
}

func (b *builder) String() string {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, file := range b.files {
		if target, ok := strings.CutPrefix(file[1], "->"); ok {
			_ = w.WriteHeader(&tar.Header{Name: file[0], Typeflag: tar.TypeSymlink, Linkname: target})
			continue
		}
		_ = w.WriteHeader(&tar.Header{Name: file[0], Mode: 0o644, Size: int64(len(file[1]))})
		_, _ = w.Write([]byte(file[1]))
	}
	_ = w.Close()
	return out.String()
}

func layer(content string) string { return new(builder).add("file", content).String() }

func configFor(architecture string, layers ...string) string {
	config := imageConfig{Platform: v1.Platform{OS: "linux", Architecture: architecture}, RootFS: v1.RootFS{Type: "layers"}}
	for _, l := range layers {
		config.RootFS.DiffIDs = append(config.RootFS.DiffIDs, digestOf(l))
	}
	return toJSON(config)
}

func (b *builder) blob(mediaType types.MediaType, content string) v1.Descriptor {
	b.add(blobPath(digestOf(content)), content)
	return v1.Descriptor{MediaType: mediaType, Digest: digestOf(content), Size: int64(len(content))}
}

func (b *builder) image(architecture string, layers ...string) v1.Descriptor {
	manifest := v1.Manifest{SchemaVersion: 2, Config: b.blob(types.OCIConfigJSON, configFor(architecture, layers...))}
	for _, l := range layers {
		manifest.Layers = append(manifest.Layers, b.blob(types.OCIUncompressedLayer, l))
	}
	d := b.blob(types.OCIManifestSchema1, toJSON(manifest))
	d.Platform = &v1.Platform{OS: "linux", Architecture: architecture}
	return d
}

func (b *builder) index(children ...v1.Descriptor) v1.Descriptor {
	return b.blob(types.OCIImageIndex, toJSON(v1.IndexManifest{SchemaVersion: 2, Manifests: children}))
}

func (b *builder) oci(top ...v1.Descriptor) string {
	return b.add(ociIndexFile, toJSON(v1.IndexManifest{SchemaVersion: 2, Manifests: top})).String()
}

func annotated(d v1.Descriptor, key, value string) v1.Descriptor {
	d.Annotations = map[string]string{key: value}
	return d
}

func named(d v1.Descriptor, name string) v1.Descriptor { return annotated(d, containerdName, name) }

func ociArchive(name string, layers ...string) string {
	b := new(builder)
	return b.oci(named(b.image("amd64", layers...), name))
}

// dockerArchive is in the format of Docker before 25. store turns a layer into its file.
func dockerArchive(architecture string, tags []string, store func(string) string, layers ...string) string {
	b, config := new(builder), configFor(architecture, layers...)
	entry := dockerEntry{Config: digestOf(config).Hex + ".json", RepoTags: tags}
	b.add(entry.Config, config)
	first := map[string]string{}
	for i, l := range layers {
		name := fmt.Sprintf("%d/layer.tar", i)
		entry.Layers = append(entry.Layers, name)
		if first[l] != "" {
			b.add(name, "->../"+first[l])
		} else {
			b.add(name, store(l))
			first[l] = name
		}
	}
	return b.add(dockerManifestFile, toJSON([]dockerEntry{entry})).String()
}

func plain(content string) string { return content }
