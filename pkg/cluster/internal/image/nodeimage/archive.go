package nodeimage

import (
	"archive/tar"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"strings"

	"github.com/kjoin/kjoin/pkg/internal/tarfile"
)

// entry is a file to add to a root file system: a copy of the host's file
// source, a symbolic link, or data.
type entry struct {
	path, source, link string
	data               []byte
	// plain is a file that is not executable.
	plain bool
}

// archive streams a tar of the one at system, if that is not empty, plus entries.
func archive(system string, entries []entry) io.ReadCloser {
	reader, pipe := io.Pipe()
	go func() {
		writer := &tarWriter{Writer: tar.NewWriter(pipe), written: map[string]bool{".": true}}
		pipe.CloseWithError(writer.writeAll(system, entries))
	}()
	return reader
}

type tarWriter struct {
	*tar.Writer
	written map[string]bool
}

func (w *tarWriter) writeAll(system string, entries []entry) error {
	if system != "" {
		if err := w.copySystem(system); err != nil {
			return err
		}
	}
	for _, entry := range entries {
		if err := w.add(entry); err != nil {
			return err
		}
	}
	return w.Close()
}

func (w *tarWriter) copySystem(system string) error {
	file, err := os.Open(system)
	if err != nil {
		return err
	}
	defer file.Close()
	return tarfile.Walk(file, func(header *tar.Header, body io.Reader) error {
		name := path.Clean(header.Name)
		if leftOut.MatchString(name) {
			return nil
		}
		w.written[name] = true
		if err := w.WriteHeader(header); err != nil {
			return err
		}
		_, err := io.Copy(w, body)
		return err
	})
}

// leftOut matches the files of Debian that an image does without. A service that a package has enabled would
// start in every node. The runtime supplies devices, and apt's downloads and the manuals are of no use.
var leftOut = regexp.MustCompile(
	`^(etc/systemd/system/multi-user\.target\.wants|dev|var/cache/apt|usr/share/man|usr/share/locale)/|/gconv/`)

func (w *tarWriter) addFolder(name string) error {
	if w.written[name] {
		return nil
	}
	w.written[name] = true
	if err := w.addFolder(path.Dir(name)); err != nil {
		return err
	}
	return w.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name + "/", Mode: 0o755})
}

func (w *tarWriter) add(e entry) error {
	name := strings.TrimPrefix(e.path, "/")
	if err := w.addFolder(path.Dir(name)); err != nil {
		return err
	}
	if e.link != "" {
		return w.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: e.link, Mode: 0o777})
	}
	var content io.Reader = strings.NewReader(string(e.data))
	size := int64(len(e.data))
	if e.source != "" {
		file, err := os.Open(e.source)
		if err != nil {
			return err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return err
		}
		content, size = file, info.Size()
	}
	header := &tar.Header{Name: name, Mode: 0o755, Size: size}
	if e.plain {
		header.Mode = 0o644
	}
	if err := w.WriteHeader(header); err != nil {
		return err
	}
	_, err := io.Copy(w, content)
	return err
}

// fileIn returns one file of a Debian archive.
func fileIn(system, name string) ([]byte, error) {
	file, err := os.Open(system)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	for reader := tar.NewReader(file); ; {
		header, err := reader.Next()
		if err == io.EOF {
			return nil, fmt.Errorf("%s holds no %s", system, name)
		}
		if err != nil {
			return nil, err
		}
		if path.Clean(header.Name) == name {
			return io.ReadAll(reader)
		}
	}
}
