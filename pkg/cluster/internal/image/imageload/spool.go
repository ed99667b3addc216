package imageload

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// chunkSize keeps the number of system calls low.
const chunkSize = 256 << 10

var gzipMagic = []byte{0x1f, 0x8b}

// spool gives random access to an archive, through a temporary file if need be.
type spool struct {
	temp *os.File
}

func (s *spool) read(ctx context.Context, archive io.Reader, events event.Sink) (files, error) {
	var size int64
	if file := regularFile(archive); file != nil {
		magic := make([]byte, len(gzipMagic))
		if _, err := file.ReadAt(magic, 0); err != nil || !bytes.Equal(magic, gzipMagic) {
			return listFiles(file)
		}
		size = file.Size()
	}

	var err error
	if s.temp, err = os.CreateTemp("", "kjoin-load-*.tar"); err != nil {
		return nil, spoolError(err)
	}
	// Unlinking the file now frees it even if kjoin is killed. Windows cannot
	// remove an open file, so close tries again.
	_ = os.Remove(s.temp.Name())

	// A read from a pipe or a terminal cannot be interrupted, so it runs in a
	// goroutine that is abandoned on cancellation.
	var written int64
	done := make(chan error, 1)
	go func() {
		var err error
		written, err = decompressTo(s.temp, newProgressReader(ctx, archive, events, event.Event{Step: stepRead, Total: size}))
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case err := <-done:
		if err != nil {
			return nil, err
		}
	}
	return listFiles(io.NewSectionReader(s.temp, 0, written))
}

func (s *spool) close() {
	if s.temp != nil {
		_ = s.temp.Close()
		_ = os.Remove(s.temp.Name())
	}
}

// regularFile returns the unread part of r if r is a regular file, or else nil.
func regularFile(r io.Reader) *io.SectionReader {
	file, ok := r.(*os.File)
	if !ok {
		return nil
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	offset, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil
	}
	return io.NewSectionReader(file, offset, info.Size()-offset)
}

// decompressTo copies an archive, gzipped or not, to temp as a plain one.
func decompressTo(temp *os.File, archive io.Reader) (int64, error) {
	buffered := bufio.NewReaderSize(archive, chunkSize)
	magic, err := buffered.Peek(len(gzipMagic))
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, readError(err)
	}
	plain := io.Reader(buffered)
	if bytes.Equal(magic, gzipMagic) {
		if plain, err = gzip.NewReader(buffered); err != nil {
			return 0, readError(err)
		}
	}
	written, err := io.Copy(spoolWriter{temp}, plain)
	return written, readError(err)
}

// spoolWriter marks write errors, so that they are not reported as a damaged archive.
type spoolWriter struct{ file *os.File }

func (w spoolWriter) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	if err != nil {
		return n, spoolError(err)
	}
	return n, nil
}

func spoolError(err error) error {
	return failure.WithFix(fmt.Errorf("keep a temporary copy of the archive: %w", err),
		"free some space in "+os.TempDir()+", or set TMPDIR to another folder")
}

// readError reports truncation and gzip errors as a damaged archive.
func readError(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return damaged("it is truncated")
	}
	if corrupt := new(flate.CorruptInputError); errors.As(err, corrupt) || errors.Is(err, gzip.ErrChecksum) || errors.Is(err, gzip.ErrHeader) {
		return damaged("%v", err)
	}
	return err
}
