package reset

import (
	"bytes"
	"context"
	"path"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/checkpoint"
)

func isEncrypted(value []byte) bool { return bytes.HasPrefix(value, []byte("k8s:enc:")) }

// compareEncrypted is compareValues for an object that was written since the checkpoint, and whose metadata is hidden.
func (o *objects) compareEncrypted(ctx context.Context, key string) (_ difference, differs bool, err error) {
	// A namespace or a CRD may be on its way out.
	d := difference{key: key, restore: true, terminating: true}
	resource, name := checkpoint.SplitKey(key)
	if replaced, err := o.isReplaced(ctx, key); replaced || err != nil || !hasDerivedStatus(resource) {
		d.remove = replaced && o.tries.count(key) < maxReplacements
		return d, true, err
	}
	// The garbage collector would go on deleting the pods of a workload that came back from termination.
	namespace, name, _ := strings.Cut(name, "/")
	d.remove, err = o.api.IsTerminating(ctx, path.Join("/apis/apps/v1/namespaces", namespace, resource, name))
	if apierrors.IsForbidden(err) {
		// This round puts the permission back.
		return d, false, nil
	}
	// A workload is put back once more when its controller has caught up, which then changes only its status.
	due := o.refreshes[key] == 0 || o.refreshes[key] == 1 && time.Now().After(o.quietAt)
	d.isRefresh = !d.remove
	if apierrors.IsNotFound(err) {
		return d, due, nil
	}
	return d, d.remove || due, err
}

// isReplaced reports whether an object whose UID is encrypted was created after the checkpoint,
// and no reset has written it.
func (o *objects) isReplaced(ctx context.Context, key string) (bool, error) {
	created := o.present[key].Created
	if created <= o.saved.Revision {
		return false, nil
	}
	receipts, err := o.keys.Get(ctx, 0, []string{o.saved.ReceiptKey(key)})
	return len(receipts) == 0 || receipts[0].Modified < created, err
}
