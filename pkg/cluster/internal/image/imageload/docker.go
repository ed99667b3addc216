package imageload

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"path"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const dockerManifestFile = "manifest.json"

var zstdMagic = []byte{0x28, 0xb5, 0x2f, 0xfd}

// dockerEntry is one image in Docker's manifest.json. Config and Layers are paths.
type dockerEntry struct {
	Config   string
	RepoTags []string
	Layers   []string
}

// dockerImages lists the images in manifest.json that the OCI index, if the
// archive has both, does not cover.
func dockerImages(ctx context.Context, f files, indexed []image) (images []image, err error) {
	if f[dockerManifestFile] == nil {
		return nil, nil
	}
	entries, err := decode[[]dockerEntry](dockerManifestFile, f[dockerManifestFile])
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		// Docker leaves untagged images out of an index that has tagged ones.
		if len(indexed) > 0 && (len(entry.RepoTags) > 0 || slices.ContainsFunc(indexed, entry.hasConfigOf)) {
			continue
		}
		img, err := f.dockerImage(ctx, entry)
		if err != nil {
			return nil, err
		}
		if len(entry.RepoTags) == 0 {
			images = append(images, img)
		}
		for _, tag := range entry.RepoTags {
			if img.name, err = fullName(tag); err != nil {
				return nil, err
			}
			images = append(images, img)
		}
	}
	return images, nil
}

func (e dockerEntry) hasConfigOf(img image) bool {
	return img.config != nil && e.claimedDigest() == img.config.digest
}

// claimedDigest is the config's digest as its path gives it, or zero. Tools
// write HEX.json, blobs/sha256/HEX or sha256:HEX.
func (e dockerEntry) claimedDigest() v1.Hash {
	hex := strings.TrimPrefix(strings.TrimSuffix(path.Base(e.Config), ".json"), "sha256:")
	digest, err := v1.NewHash("sha256:" + hex)
	if err != nil {
		return v1.Hash{}
	}
	return digest
}

// dockerImage builds an OCI manifest, since Docker's format has none.
func (f files) dockerImage(ctx context.Context, entry dockerEntry) (image, error) {
	img := image{mediaType: types.OCIManifestSchema1}
	content, err := f.open(entry.Config)
	if err != nil {
		return img, err
	}
	if img.config, err = hashedBlob(ctx, content); err != nil {
		return img, err
	}
	if entry.claimedDigest() != (v1.Hash{}) && !entry.hasConfigOf(img) {
		return img, damaged("%s does not match its digest", entry.Config)
	}
	config, err := decode[imageConfig](entry.Config, content)
	if err != nil {
		return img, err
	}
	if len(config.RootFS.DiffIDs) != len(entry.Layers) {
		return img, damaged("it has %d layers for an image of %d", len(entry.Layers), len(config.RootFS.DiffIDs))
	}
	img.platform = config.Platform

	manifest := v1.Manifest{
		SchemaVersion: 2,
		MediaType:     img.mediaType,
		Config:        img.config.descriptor(types.OCIConfigJSON),
		Layers:        make([]v1.Descriptor, len(entry.Layers)),
	}
	for i, name := range entry.Layers {
		layer, mediaType, err := f.dockerLayer(ctx, name, config.RootFS.DiffIDs[i])
		if err != nil {
			return img, err
		}
		img.layers = append(img.layers, layer)
		manifest.Layers[i] = layer.descriptor(mediaType)
	}
	data, err := json.Marshal(manifest)
	if err != nil {
		return img, err
	}
	img.manifest, err = hashedBlob(ctx, memoryFile(data))
	return img, err
}

func (f files) dockerLayer(ctx context.Context, name string, diffID v1.Hash) (*blob, types.MediaType, error) {
	content, err := f.open(name)
	if err != nil {
		return nil, "", err
	}
	head, err := io.ReadAll(io.LimitReader(fromStart(content), int64(len(zstdMagic))))
	if err != nil {
		return nil, "", err
	}
	mediaType := types.OCILayer
	if bytes.HasPrefix(head, zstdMagic) {
		mediaType = types.OCILayerZStd
	} else if !bytes.HasPrefix(head, gzipMagic) {
		// The diff ID of an uncompressed layer is its digest.
		return &blob{digest: diffID, content: content}, types.OCIUncompressedLayer, nil
	}
	layer, err := compressedLayer(ctx, name, content, mediaType, diffID)
	return layer, mediaType, err
}
