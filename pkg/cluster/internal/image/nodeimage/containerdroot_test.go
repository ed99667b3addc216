package nodeimage

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/kjoin/kjoin/pkg/internal/tarfile"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestStoreHoldsEachLayerOnceAndTheArchiveNone(t *testing.T) {
	debian, err := io.ReadAll(archive("", []entry{{path: "/etc/os-release", data: []byte("Debian")}}))
	must(t, err)
	system := filepath.Join(t.TempDir(), "rootfs.tar")
	must(t, os.WriteFile(system, debian, 0o600))
	images := []containerImage{
		{ref: "example.test/a:1", system: system, entries: []entry{{path: "/a", data: []byte("a")}}},
		{ref: "example.test/b:1", system: system, entries: []entry{{path: "/b", data: []byte("b")}}},
	}
	store := containerdRoot{dir: t.TempDir(), architecture: "arm64"}
	layers, err := store.writeLayers(t.Context(), images)
	must(t, err)
	if blobs, err := os.ReadDir(filepath.Join(store.dir, stagedLayers)); err != nil || len(blobs) != 3 {
		t.Errorf("got the blobs %v, %v; want one for the system and one for each image", blobs, err)
	}

	data, err := store.indexArchive(images, layers)
	must(t, err)
	files, err := tarfile.Files(bytes.NewReader(data))
	must(t, err)
	index, err := v1.ParseIndexManifest(bytes.NewReader(files["index.json"]))
	must(t, err)
	if len(index.Manifests) != len(images) {
		t.Fatalf("the index has %d images, want %d", len(index.Manifests), len(images))
	}
	for i, descriptor := range index.Manifests {
		name := descriptor.Annotations["io.containerd.image.name"]
		manifest, err := v1.ParseManifest(bytes.NewReader(files["blobs/sha256/"+descriptor.Digest.Hex]))
		must(t, err)
		config, err := v1.ParseConfigFile(bytes.NewReader(files["blobs/sha256/"+manifest.Config.Digest.Hex]))
		must(t, err)
		if name != images[i].ref || config.Architecture != "arm64" || len(manifest.Layers) != 2 {
			t.Fatalf("got %s for %s with %d layers", name, config.Architecture, len(manifest.Layers))
		}
		for j, layer := range manifest.Layers {
			blob, err := os.ReadFile(store.layerFile(layer.Digest))
			must(t, err)
			digest, size, err := v1.SHA256(bytes.NewReader(blob))
			must(t, err)
			if digest != layer.Digest || size != layer.Size || digest != config.RootFS.DiffIDs[j] || layer.MediaType != types.OCIUncompressedLayer {
				t.Errorf("%s: the blob %s of %d bytes is not the uncompressed layer %+v", name, digest, size, layer)
			}
			if _, ok := files["blobs/sha256/"+digest.Hex]; ok {
				t.Errorf("%s: the archive holds the layer %s", name, digest)
			}
		}
	}
}
