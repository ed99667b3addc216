package imageload

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"io"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const tarBlock = 512

// tarStream is a tar archive whose files are read in place from the source archive.
type tarStream struct {
	parts []io.Reader
	size  int64
}

// newOCIArchive returns an OCI archive that names all the images but holds only the
// given blobs. ctr looks for the rest in the content store.
func newOCIArchive(images []image, blobs []*blob) (*tarStream, error) {
	index := v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex}
	for _, img := range images {
		d := img.manifest.descriptor(img.mediaType)
		d.Annotations = map[string]string{containerdName: img.name}
		index.Manifests = append(index.Manifests, d)
	}
	data, err := json.Marshal(index)
	if err != nil {
		return nil, err
	}
	var t tarStream
	for _, b := range blobs {
		if err := t.add(blobPath(b.digest), b.content); err != nil {
			return nil, err
		}
	}
	// These two files come last, so that a truncated stream changes no tag.
	if err := t.add("oci-layout", memoryFile([]byte(`{"imageLayoutVersion":"1.0.0"}`))); err != nil {
		return nil, err
	}
	if err := t.add(ociIndexFile, memoryFile(data)); err != nil {
		return nil, err
	}
	t.end()
	return &t, nil
}

// end appends the end-of-archive marker.
func (t *tarStream) end() { t.append(memoryFile(make([]byte, 2*tarBlock))) }

func (t *tarStream) add(name string, content *io.SectionReader) error {
	var header bytes.Buffer
	if err := tar.NewWriter(&header).WriteHeader(&tar.Header{Name: name, Mode: 0o444, Size: content.Size()}); err != nil {
		return err
	}
	padding := (tarBlock - content.Size()%tarBlock) % tarBlock
	t.append(memoryFile(header.Bytes()), content, memoryFile(make([]byte, padding)))
	return nil
}

func (t *tarStream) append(parts ...*io.SectionReader) {
	for _, part := range parts {
		t.parts = append(t.parts, fromStart(part))
		t.size += part.Size()
	}
}
