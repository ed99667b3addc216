// Package tarfile reads and writes tar archives.
package tarfile

import (
	"archive/tar"
	"bytes"
	"io"
	"strings"
	"time"

	"github.com/kjoin/kjoin/pkg/node"
)

// Walk calls visit for each entry, and ends at the first error.
func Walk(archive io.Reader, visit func(header *tar.Header, body io.Reader) error) error {
	for entries := tar.NewReader(archive); ; {
		header, err := entries.Next()
		if err == io.EOF { // an error that wraps it is the engine hanging up
			return nil
		}
		if err != nil {
			return err
		}
		if err := visit(header, entries); err != nil {
			return err
		}
	}
}

// Files returns the regular files of an archive by name.
func Files(archive io.Reader) (map[string][]byte, error) {
	files := map[string][]byte{}
	return files, Walk(archive, func(header *tar.Header, body io.Reader) (err error) {
		if header.Typeflag == tar.TypeReg {
			files[header.Name], err = io.ReadAll(body)
		}
		return err
	})
}

// Pack returns an archive of some files. It has no folders, so unpacking it leaves those that exist as they are.
func Pack(files []node.File) (*bytes.Buffer, error) {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, file := range files {
		header := &tar.Header{
			Name: strings.TrimPrefix(file.Path, "/"), Mode: int64(file.Mode), Size: int64(len(file.Data)),
			// The engine's clock may be behind, and tar warns of a file from the future.
			ModTime: time.Now().Add(-time.Hour),
		}
		if err := writer.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := writer.Write(file.Data); err != nil {
			return nil, err
		}
	}
	return &archive, writer.Close()
}
