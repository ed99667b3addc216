package imageload

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"path"
	"time"
)

// largeBlob is the size from which a deposit is worth its extra command.
const largeBlob = 8 << 20

// depositScript hands the files of a folder to containerd. One that is already in
// its store's folder it adopts unread, which saves sending it through ctr and
// hashing it again on each node. Where the link fails, it reads the file as usual.
// It also removes the folders that killed loads have left.
const depositScript = `set -e
trap 'rm -rf "$0"' EXIT
find /var/tmp -maxdepth 1 -name 'kjoin-load-*' ! -path "$0" -mmin +60 -exec rm -rf {} + || true
for file in "$0"/*; do
  sync "$file"
  ln "$file" /var/lib/containerd/io.containerd.content.v1.content/blobs/sha256/ 2>/dev/null || true
  ctr --namespace=k8s.io content ingest --expected-digest "sha256:${file##*/}" --expected-size "$(stat -c %s "$file")" "$file" <"$file"
done`

// deposit is an archive of verified blobs that go to a node as plain files, ahead of an import.
type deposit struct {
	layout
	folder string
}

// newDeposit takes the large ones of some blobs, and returns the rest.
func newDeposit(blobs []*blob) (d deposit, rest []*blob, err error) {
	d.folder = "/var/tmp/kjoin-load-" + rand.Text()
	for _, b := range blobs {
		if b.content.Size() < largeBlob {
			rest = append(rest, b)
		} else if err := d.add(path.Join(d.folder[1:], b.digest.Hex), b.content); err != nil {
			return d, nil, err
		}
	}
	if d.size > 0 {
		d.end()
	}
	return d, rest, nil
}

// send puts the deposit, read from stream, into a node's content store.
func (d deposit) send(ctx context.Context, node Node, stream io.Reader) error {
	err := node.Unpack(ctx, stream)
	if err == nil {
		return node.Run(ctx, nil, io.Discard, "bash", "-c", depositScript, d.folder)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	return errors.Join(err, node.Run(ctx, nil, io.Discard, "rm", "-rf", d.folder))
}
