package snapshot

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"io/fs"

	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// archiveReader checks a snapshot's tar archive, which starts with the Manifest. It
// passes the archive's own bytes on, because Go cannot write the holes of a sparse file.
type archiveReader struct {
	entries *tar.Reader
	delayed delayedWriter
}

func newArchiveReader(from io.Reader) *archiveReader {
	r := &archiveReader{}
	r.entries = tar.NewReader(io.TeeReader(from, &r.delayed))
	return r
}

// delay is more than Go's tar reader reads beyond an entry's header before it returns that header.
const delay = 2 << 20

// delayedWriter holds back the last bytes that were written to it, and all of them until it has a destination.
type delayedWriter struct {
	held bytes.Buffer
	to   io.Writer
	// room is how many more bytes it may pass on.
	room int64
	// failed is the error of to.
	failed error
}

func (d *delayedWriter) Write(p []byte) (int, error) {
	d.held.Write(p)
	switch {
	case d.to == nil && d.held.Len() > maxManifest+delay:
		return 0, errForeign
	case d.to == nil || d.held.Len() < 2*delay:
		return len(p), nil
	}
	return len(p), d.pass(d.held.Len() - delay)
}

func (d *delayedWriter) pass(count int) error {
	if d.room -= int64(count); d.room < 0 {
		d.failed = errNoRoom("data")
	} else {
		_, d.failed = d.to.Write(d.held.Next(count))
	}
	return d.failed
}

// readManifest returns the first entry.
func (r *archiveReader) readManifest() ([]byte, error) {
	header, err := r.entries.Next()
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return nil, err
	} else if errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, failure.Errorf(failure.ErrInvalid, "it is truncated, or is not a snapshot that kjoin exported")
	} else if err != nil || header.Name != manifestName || header.Typeflag != tar.TypeReg || header.Size > maxManifest {
		return nil, errForeign
	}
	data, err := io.ReadAll(r.entries)
	if err != nil {
		return nil, r.explain(err)
	}
	// Each "{}," would become a struct of hundreds of bytes.
	if bytes.Count(data, []byte(",")) > maxManifestValues {
		return nil, tooLarge("%s has more than %d values", manifestName, maxManifestValues)
	}
	return data, nil
}

// copyTo writes the archive to a disk with room for some bytes. No entry's header is written before it has been checked.
func (r *archiveReader) copyTo(to io.Writer, manifest *Manifest, room int64) error {
	r.delayed.to, r.delayed.room = to, room
	entries := newChecker(manifest, room)
	for {
		header, err := r.entries.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return r.explain(err)
		}
		if err := entries.check(header); err != nil {
			return err
		}
		if err := entries.checkBody(header, r.entries); err != nil {
			return r.explain(err)
		}
	}
	if err := entries.checkWhole(); err != nil {
		return err
	}
	return r.delayed.pass(r.delayed.held.Len())
}

var errTruncated = failure.Errorf(failure.ErrInvalid, "it is truncated")

// explain words an error of reading the archive.
func (r *archiveReader) explain(err error) error {
	_, unreadable := errors.AsType[*fs.PathError](err)
	switch {
	case unreadable || r.delayed.failed != nil || errors.Is(err, failure.ErrInvalid):
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errTruncated
	}
	return damaged("%v", err)
}
