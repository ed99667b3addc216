// Package tarfile walks the entries of a tar archive.
package tarfile

import (
	"archive/tar"
	"io"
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
