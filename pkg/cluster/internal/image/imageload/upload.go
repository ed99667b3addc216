package imageload

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"path"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// minUploadSize is the blob size from which an upload saves more time than its extra command costs.
const minUploadSize = 8 << 20

// uploadPrefix starts the name of an upload's folder. It is beside containerd's blobs, since those
// may be a mount of their own, and a file is linked only within one mount.
const uploadPrefix = "/var/lib/containerd/io.containerd.content.v1.content/kjoin-load-"

// upload is a tar stream of verified blobs that go to a node as plain files, before
// an import. That avoids streaming them through ctr and hashing them again on each node.
type upload struct {
	tarStream
	// folder is the temporary folder in the node that receives the files.
	folder string
}

// newUpload puts the large blobs in an upload, and returns the rest.
func newUpload(blobs []*blob) (u upload, rest []*blob, err error) {
	u.folder = uploadPrefix + rand.Text()
	for _, b := range blobs {
		if b.content.Size() < minUploadSize {
			rest = append(rest, b)
		} else if err := u.add(path.Join(u.folder[1:], b.digest.Hex), b.content); err != nil {
			return u, nil, err
		}
	}
	if u.size > 0 {
		u.end()
	}
	return u, rest, nil
}

// send puts the upload's blobs, read from stream, into a node's content store.
func (u upload) send(ctx context.Context, n Node, stream io.Reader) error {
	err := n.Unpack(ctx, stream)
	if err == nil {
		return n.Run(ctx, node.Command{Args: nodefs.Script("ingest-blobs", u.folder)})
	}
	// Remove the partial upload, even if ctx was cancelled.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	return errors.Join(err, n.Run(ctx, node.Command{Args: []string{"rm", "-rf", u.folder}}))
}

const reportEvery = 100 * time.Millisecond

// progressReader sends progress events as it is read, and fails once its context ends.
type progressReader struct {
	ctx      context.Context
	source   io.Reader
	events   event.Sink
	progress event.Event
	reported time.Time
}

// newProgressReader takes the step, the node, the start and the total from progress.
func newProgressReader(ctx context.Context, source io.Reader, events event.Sink, progress event.Event) *progressReader {
	progress.Type = event.Progress
	return &progressReader{ctx: ctx, source: source, events: events, progress: progress}
}

func (r *progressReader) Read(p []byte) (int, error) {
	n, err := r.source.Read(p)
	if r.ctx.Err() != nil {
		return 0, r.ctx.Err()
	}
	r.progress.Current += int64(n)
	if err != nil || time.Since(r.reported) >= reportEvery {
		r.reported = time.Now()
		r.events.Send(r.progress)
	}
	return n, err
}
