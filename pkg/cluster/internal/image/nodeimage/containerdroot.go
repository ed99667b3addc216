package nodeimage

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/sync/errgroup"
)

const (
	rootPath = "/var/lib/containerd"
	// rootBlobs and rootMetadata are relative to containerd's root.
	rootBlobs    = "io.containerd.content.v1.content/blobs/sha256"
	rootMetadata = "io.containerd.metadata.v1.bolt/meta.db"
	// stagedLayers is a folder in that root which the base does not get.
	stagedLayers = "staged"
)

// containerdRoot lays out a base's container images as kindest/node does: in a
// containerd root, with nothing unpacked. Its layers are not compressed.
type containerdRoot struct {
	// dir is the containerd root, on the host.
	dir          string
	architecture string
	// programs is the folder that holds containerd and ctr.
	programs string
}

// write fills the root, and returns the files that a base takes from it.
func (s containerdRoot) write(ctx context.Context, images []containerImage) ([]entry, error) {
	layers, err := s.writeLayers(ctx, images)
	if err != nil {
		return nil, err
	}
	index, err := s.indexArchive(images, layers)
	if err != nil {
		return nil, err
	}
	if err := s.register(ctx, index, slices.Concat(layers...)); err != nil {
		return nil, err
	}
	entries := []entry{
		{path: path.Join(rootPath, rootMetadata), source: filepath.Join(s.dir, rootMetadata), plain: true},
	}
	blobs, err := os.ReadDir(filepath.Join(s.dir, rootBlobs))
	for _, blob := range blobs {
		entries = append(entries, entry{path: path.Join(rootPath, rootBlobs, blob.Name()), source: filepath.Join(s.dir, rootBlobs, blob.Name()), plain: true})
	}
	return entries, err
}

// layerFile is where a layer waits for its ingest. In containerd's own folder of
// blobs, the garbage collector would remove it until then.
func (s containerdRoot) layerFile(digest v1.Hash) string {
	return filepath.Join(s.dir, stagedLayers, digest.Hex)
}

// writeLayers returns the layers of each image. It writes a Debian system once,
// however many images have it.
func (s containerdRoot) writeLayers(ctx context.Context, images []containerImage) ([][]v1.Descriptor, error) {
	if err := os.MkdirAll(filepath.Join(s.dir, stagedLayers), 0o755); err != nil {
		return nil, err
	}
	layers := make([][]v1.Descriptor, len(images))
	systems := map[string]func() (v1.Descriptor, error){}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.NumCPU())
	for i, image := range images {
		var writers []func() (v1.Descriptor, error)
		if image.system != "" {
			if systems[image.system] == nil {
				systems[image.system] = sync.OnceValues(func() (v1.Descriptor, error) { return s.writeLayer(image.system, nil) })
			}
			writers = append(writers, systems[image.system])
		}
		writers = append(writers, func() (v1.Descriptor, error) { return s.writeLayer("", image.entries) })
		group.Go(func() error {
			for _, write := range writers {
				if err := ctx.Err(); err != nil {
					return err
				}
				layer, err := write()
				if err != nil {
					return fmt.Errorf("write a layer of %s: %w", image.ref, err)
				}
				layers[i] = append(layers[i], layer)
			}
			return nil
		})
	}
	return layers, group.Wait()
}

func (s containerdRoot) writeLayer(system string, entries []entry) (v1.Descriptor, error) {
	file, err := os.CreateTemp(s.dir, "layer")
	if err != nil {
		return v1.Descriptor{}, err
	}
	content := archive(system, entries)
	defer content.Close()
	digest, size, err := v1.SHA256(io.TeeReader(content, file))
	if err := errors.Join(err, file.Close()); err != nil {
		return v1.Descriptor{}, err
	}
	return v1.Descriptor{MediaType: types.OCIUncompressedLayer, Digest: digest, Size: size}, os.Rename(file.Name(), s.layerFile(digest))
}

// indexArchive returns an OCI archive of the images' index, manifests and configs.
func (s containerdRoot) indexArchive(images []containerImage, layers [][]v1.Descriptor) ([]byte, error) {
	files := map[string][]byte{"oci-layout": []byte(`{"imageLayoutVersion":"1.0.0"}`)}
	index := v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex}
	for i, image := range images {
		config := v1.ConfigFile{
			OS: "linux", Architecture: s.architecture, RootFS: v1.RootFS{Type: "layers"},
			Config: v1.Config{Entrypoint: image.entrypoint, User: image.user, Env: []string{"PATH=" + searchPath}},
		}
		for _, layer := range layers[i] {
			config.RootFS.DiffIDs = append(config.RootFS.DiffIDs, layer.Digest)
		}
		configBlob, err := addJSONBlob(files, types.OCIConfigJSON, config)
		if err != nil {
			return nil, err
		}
		manifest, err := addJSONBlob(files, types.OCIManifestSchema1,
			v1.Manifest{SchemaVersion: 2, MediaType: types.OCIManifestSchema1, Config: configBlob, Layers: layers[i]})
		if err != nil {
			return nil, err
		}
		manifest.Annotations = map[string]string{"io.containerd.image.name": image.ref}
		index.Manifests = append(index.Manifests, manifest)
	}
	var err error
	if files["index.json"], err = json.Marshal(index); err != nil {
		return nil, err
	}
	var entries []entry
	for _, name := range slices.Sorted(maps.Keys(files)) {
		entries = append(entries, entry{path: name, data: files[name], plain: true})
	}
	content := archive("", entries)
	defer content.Close()
	return io.ReadAll(content)
}

func addJSONBlob[T v1.ConfigFile | v1.Manifest](files map[string][]byte, mediaType types.MediaType, document T) (v1.Descriptor, error) {
	data, err := json.Marshal(document)
	if err != nil {
		return v1.Descriptor{}, err
	}
	digest, size, err := v1.SHA256(bytes.NewReader(data))
	files["blobs/sha256/"+digest.Hex] = data
	return v1.Descriptor{MediaType: mediaType, Digest: digest, Size: size}, err
}

// register has containerd write the store. Blobs without metadata would not do:
// an import of the index does not adopt the layers that it finds in the folder.
func (s containerdRoot) register(ctx context.Context, index []byte, layers []v1.Descriptor) error {
	return withContainerd(ctx, s.programs, s.dir, func(ctr ctrFunc) error {
		// The images come first, or the garbage collector could take a layer that nothing refers to.
		if err := ctr(bytes.NewReader(index), "images", "import", "--local", "--no-unpack", "-"); err != nil {
			return err
		}
		sizes := map[v1.Hash]int64{}
		for _, layer := range layers {
			sizes[layer.Digest] = layer.Size
		}
		for digest, size := range sizes {
			file, err := os.Open(s.layerFile(digest))
			if err != nil {
				return err
			}
			err = ctr(file, "content", "ingest", "--expected-digest", digest.String(), "--expected-size", strconv.FormatInt(size, 10), digest.Hex)
			_ = file.Close()
			if err != nil {
				return err
			}
		}
		return nil
	})
}
