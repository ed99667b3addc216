package imageload

import (
	"archive/tar"
	"errors"
	"io"
	"path"

	"github.com/kjoin/kjoin/pkg/internal/failure"
)

const fixArchive = "make the archive again, with docker save for example"

// files maps the paths in a tar archive to their content.
type files map[string]*io.SectionReader

// listFiles reads only the headers: archive/tar seeks over the content.
func listFiles(archive *io.SectionReader) (files, error) {
	found, links := files{}, map[string]string{}
	reader := tar.NewReader(archive)
	for entries := 0; ; entries++ {
		header, err := reader.Next()
		switch {
		case errors.Is(err, io.EOF):
			found.resolveLinks(links)
			return found, nil
		case entries == 0 && (errors.Is(err, tar.ErrHeader) || errors.Is(err, io.ErrUnexpectedEOF)):
			return nil, invalid("not a tar archive, plain or gzipped")
		case errors.Is(err, tar.ErrHeader):
			return nil, damaged("%v", err)
		case err != nil:
			return nil, readError(err)
		}
		name := path.Clean(header.Name)
		switch header.Typeflag {
		case tar.TypeReg:
			offset, err := archive.Seek(0, io.SeekCurrent)
			if err != nil {
				return nil, err
			}
			found[name] = io.NewSectionReader(archive, offset, header.Size)
		case tar.TypeSymlink:
			// Docker before 25 writes a repeated layer as a link to the first.
			links[name] = path.Join(path.Dir(name), header.Linkname)
		case tar.TypeLink:
			links[name] = path.Clean(header.Linkname)
		}
	}
}

func (f files) resolveLinks(links map[string]string) {
	for name, target := range links {
		// A chain of more than len(links) links is a loop.
		for range len(links) {
			if f[target] != nil {
				f[name] = f[target]
				break
			}
			target = links[target]
		}
	}
}

func (f files) open(name string) (*io.SectionReader, error) {
	file := f[path.Clean(name)]
	if file == nil {
		return nil, damaged("it lacks %s", name)
	}
	return file, nil
}

func invalid(format string, args ...any) error {
	return failure.WithFix(failure.Errorf(failure.ErrInvalid, format, args...), fixArchive)
}

func damaged(format string, args ...any) error {
	return invalid("the archive is damaged: "+format, args...)
}
