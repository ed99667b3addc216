package snapshot

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"time"

	"github.com/klauspost/compress/zstd"
)

// An exported file is the snapshot's tar archive, compressed with zstd. If no registry has its bases,
// two more parts follow: their image archive, compressed by itself, and a trailer with that part's
// offset. So an engine that has the bases reads nothing of them.

// trailerStart begins a frame of 8 bytes, which zstd skips (RFC 8878, section 3.1.2).
const trailerStart = "\x5b\x2a\x4d\x18\x08\x00\x00\x00"

const trailerSize = len(trailerStart) + 8

func trailer(basesAt int64) []byte {
	return binary.LittleEndian.AppendUint64([]byte(trailerStart), uint64(basesAt))
}

// window is how far back zstd looks, and so how much memory it needs.
const window = 8 << 20

func compress(to io.Writer, write func(io.Writer) error, options ...zstd.EOption) error {
	compressor, err := zstd.NewWriter(to, append(options, zstd.WithWindowSize(window), zstd.WithEncoderConcurrency(2))...)
	if err != nil {
		return err
	}
	return errors.Join(write(compressor), compressor.Close())
}

func decompress(from io.Reader) (*zstd.Decoder, error) {
	return zstd.NewReader(from, zstd.WithDecoderMaxWindow(4*window), zstd.WithDecoderConcurrency(2))
}

// fileReader reads an exported snapshot.
type fileReader struct {
	*archiveReader
	file         *os.File
	decompressor *zstd.Decoder
	// size is that of the compressed tar archive, or 0 for a pipe.
	size int64
	// bases is nil if the file holds none.
	bases *io.SectionReader
	// spent is set once copyTo has begun.
	spent bool
}

// openFile reads a file up to the end of its Manifest, which it returns unparsed.
func openFile(file *os.File) (*fileReader, []byte, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, nil, err
	}
	r, compressed := &fileReader{file: file}, io.Reader(file)
	if info.Mode().IsRegular() {
		r.findBases(info.Size())
		compressed = io.LimitReader(file, r.size)
	}
	if r.decompressor, err = decompress(compressed); err != nil {
		return nil, nil, err
	}
	r.archiveReader = newArchiveReader(r.decompressor)
	manifest, err := r.readManifest()
	if err != nil {
		r.decompressor.Close()
	}
	return r, manifest, err
}

func (r *fileReader) findBases(fileSize int64) {
	r.size = fileSize
	end, last := fileSize-int64(trailerSize), make([]byte, trailerSize)
	if _, err := r.file.ReadAt(last, end); err != nil || !bytes.HasPrefix(last, []byte(trailerStart)) {
		return
	}
	if start := int64(binary.LittleEndian.Uint64(last[len(trailerStart):])); start > 0 && start < end {
		r.size, r.bases = start, io.NewSectionReader(r.file, start, end-start)
	}
}

// readFile is openFile for an engine of an architecture.
func readFile(file *os.File, architecture string) (*fileReader, *Manifest, error) {
	r, data, err := openFile(file)
	if err != nil {
		return nil, nil, err
	}
	manifest, err := parseManifest(data, architecture)
	if err != nil {
		r.decompressor.Close()
	}
	return r, manifest, err
}

// maxPadding is more than tar writes after the end of an archive.
const maxPadding = 1 << 20

// copyTo writes the checked archive to a disk with room for some bytes.
func (r *fileReader) copyTo(to io.Writer, manifest *Manifest, room int64, progress func(current, total int64)) error {
	r.spent = true
	if err := r.archiveReader.copyTo(&progressWriter{Writer: to, of: r, report: progress}, manifest, room); err != nil {
		return err
	}
	// zstd's checksum follows the padding.
	_, err := io.CopyN(io.Discard, r.decompressor, maxPadding)
	switch {
	case errors.Is(err, io.EOF):
		return nil
	case err != nil:
		return r.explain(err)
	case r.size > 0:
		// The bases follow, but their trailer does not.
		return errTruncated
	}
	return nil
}

// progressWriter reports how much of a file has been read.
type progressWriter struct {
	io.Writer
	of       *fileReader
	report   func(current, total int64)
	reported time.Time
}

func (p *progressWriter) Write(data []byte) (int, error) {
	if position, err := p.of.file.Seek(0, io.SeekCurrent); err == nil && time.Since(p.reported) > 100*time.Millisecond {
		p.report(position, p.of.size)
		p.reported = time.Now()
	}
	return p.Writer.Write(data)
}

// rewound returns a reader of the same file that copyTo has not been called on.
func (r *fileReader) rewound() (*fileReader, error) {
	if !r.spent {
		return r, nil
	}
	r.decompressor.Close()
	if _, err := r.file.Seek(0, io.SeekStart); err != nil {
		return r, err
	}
	again, _, err := openFile(r.file)
	return cmp.Or(again, r), err
}

func (r *fileReader) close() error {
	r.decompressor.Close()
	return r.file.Close()
}
