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

// layout is an archive that is read straight from the pieces of another.
type layout struct {
	parts []io.Reader
	size  int64
}

// newLayout returns an OCI archive that names all the images but holds only the
// given blobs. ctr looks for the rest in the content store.
func newLayout(images []image, blobs []*blob) (*layout, error) {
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
	var l layout
	for _, b := range blobs {
		if err := l.add(blobPath(b.digest), b.content); err != nil {
			return nil, err
		}
	}
	// These two come last, so that a stream that is cut short moves no tag.
	if err := l.add("oci-layout", memoryFile([]byte(`{"imageLayoutVersion":"1.0.0"}`))); err != nil {
		return nil, err
	}
	if err := l.add(ociIndexFile, memoryFile(data)); err != nil {
		return nil, err
	}
	l.end()
	return &l, nil
}

func (l *layout) end() { l.append(memoryFile(make([]byte, 2*tarBlock))) }

func (l *layout) add(name string, content *io.SectionReader) error {
	var header bytes.Buffer
	if err := tar.NewWriter(&header).WriteHeader(&tar.Header{Name: name, Mode: 0o444, Size: content.Size()}); err != nil {
		return err
	}
	padding := (tarBlock - content.Size()%tarBlock) % tarBlock
	l.append(memoryFile(header.Bytes()), content, memoryFile(make([]byte, padding)))
	return nil
}

func (l *layout) append(parts ...*io.SectionReader) {
	for _, part := range parts {
		l.parts = append(l.parts, fromStart(part))
		l.size += part.Size()
	}
}
