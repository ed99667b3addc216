package imageload

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"path"
	"runtime"
	"sync"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/sync/errgroup"

	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
)

// maxJSON is containerd's limit on a manifest.
const maxJSON = 20 << 20

// blob is a file in an archive, with the digest that the archive claims for it.
type blob struct {
	digest  v1.Hash
	content *io.SectionReader

	mu       sync.Mutex
	verified bool
}

// hashedBlob computes the digest of content whose digest the archive does not state.
func hashedBlob(ctx context.Context, content *io.SectionReader) (*blob, error) {
	digest, err := hash(ctx, content)
	return &blob{digest: digest, content: content, verified: true}, err
}

func memoryFile(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

// fromStart returns a reader with its own offset, so that nodes can share content.
func fromStart(content *io.SectionReader) io.Reader {
	return io.NewSectionReader(content, 0, content.Size())
}

func blobPath(digest v1.Hash) string { return path.Join("blobs", digest.Algorithm, digest.Hex) }

func hash(ctx context.Context, content *io.SectionReader) (v1.Hash, error) {
	sum := sha256.New()
	_, err := io.Copy(sum, newProgressReader(ctx, fromStart(content), nil, event.Event{}))
	return v1.Hash{Algorithm: "sha256", Hex: hex.EncodeToString(sum.Sum(nil))}, err
}

// verify hashes the blob at most once.
func (b *blob) verify(ctx context.Context) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.verified {
		return nil
	}
	if b.digest.Algorithm != "sha256" {
		return invalid("containerd imports only sha256 digests, not %s", b.digest)
	}
	actual, err := hash(ctx, b.content)
	if err != nil {
		return err
	}
	if actual != b.digest {
		return damaged("%s does not match its digest", b.digest)
	}
	b.verified = true
	return nil
}

// verify has to run before an import: ctr stores a corrupt layer under whatever
// digest it has, moves the tag, and fails only when it comes to unpack.
func verify(ctx context.Context, blobs []*blob) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, b := range blobs {
		group.Go(func() error { return b.verify(ctx) })
	}
	return group.Wait()
}

func decode[T any](name string, content *io.SectionReader) (value T, err error) {
	if err := json.NewDecoder(io.LimitReader(fromStart(content), maxJSON)).Decode(&value); err != nil {
		return value, damaged("%s: %v", name, err)
	}
	return value, nil
}

func decodeBlob[T any](ctx context.Context, b *blob) (value T, err error) {
	if err := b.verify(ctx); err != nil {
		return value, err
	}
	return decode[T](b.digest.String(), b.content)
}

func (b *blob) descriptor(mediaType types.MediaType) v1.Descriptor {
	return v1.Descriptor{MediaType: mediaType, Digest: b.digest, Size: b.content.Size()}
}
