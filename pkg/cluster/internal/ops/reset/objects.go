package reset

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/etcd"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/checkpoint"
)

// maxReplacements is how many tries delete another object of the same name first. Its controller
// may make a new one each time before the checkpoint's is written, so the later tries overwrite it.
const maxReplacements = 2

// objects rewinds the keys in etcd.
type objects struct {
	keys  etcd.Keys
	api   kube.API
	saved *checkpoint.Checkpoint
	// containers has the name of each Node that has or had a container, and whether it still does.
	containers    map[string]bool
	slicePrefixes map[string]bool
	distroKeys    []string

	// present is what etcd had at revision, after the changes that rewind has made since.
	present  map[string]etcd.Entry
	revision int64
	// matched has the revision at which a key was found to need no change.
	matched   map[string]int64
	tries     *tries
	refreshes map[string]int
	// volumesRestored is set when a volume or a deleted claim is put back, and cleared once the provisioners are gone.
	volumesRestored bool
	// quietAt is when controllers will have reacted to the changes so far.
	quietAt time.Time
}

func newObjects(store *checkpoint.Store, saved *checkpoint.Checkpoint) *objects {
	o := &objects{
		keys: store.Keys, api: store.API, saved: saved, distroKeys: store.Cluster.Distro.KeysOfNodes(),
		containers: containersOf(store, saved), slicePrefixes: map[string]bool{},
		matched: map[string]int64{}, tries: newTries(), refreshes: map[string]int{},
	}
	for key := range saved.Objects {
		if resource, name := checkpoint.SplitKey(key); resource == services {
			o.slicePrefixes[slicePrefix(name)] = true
		}
	}
	return o
}

// difference is a key that is not as in the checkpoint.
type difference struct {
	key string
	// remove says that the present object must go, and restore that the checkpoint's must be written.
	// With both, watchers see a deletion and a creation.
	remove, restore bool
	terminating     bool
	// isRefresh says that only the status may differ, so the write does not count as a try.
	isRefresh bool
}

func (o *objects) exists(key string) bool {
	_, exists := o.present[key]
	return exists
}

func (o *objects) list(ctx context.Context) error {
	entries, revision, err := o.keys.List(ctx, checkpoint.Registry)
	o.present, o.revision = make(map[string]etcd.Entry, len(entries)), revision
	for _, entry := range entries {
		o.present[entry.Key] = entry
	}
	return err
}

// compare changes nothing. It reads the values only of keys that were written since the checkpoint.
func (o *objects) compare(ctx context.Context) (differences []difference, _ error) {
	if err := o.list(ctx); err != nil {
		return nil, err
	}
	var written, toRead []string
	for key, entry := range o.present {
		switch rule := o.ruleFor(key); {
		case !o.saved.Objects[key] && rule.deleteNew:
			differences = append(differences, difference{key: key, remove: true})
		case rule.restoreChanged && entry.Modified > o.saved.Revision && entry.Modified != o.matched[key]:
			written, toRead = append(written, key), append(toRead, key, o.saved.CopyKey(key))
		}
	}
	for key := range o.saved.Objects {
		if !o.exists(key) && o.ruleFor(key).restoreDeleted {
			differences = append(differences, difference{key: key, restore: true})
		}
	}
	values, err := etcd.GetAll(ctx, o.keys, 0, toRead)
	if err != nil {
		return nil, err
	}
	for _, key := range written {
		d, differs, err := o.compareValues(ctx, key, values[key], values[o.saved.CopyKey(key)])
		if err != nil {
			return nil, err
		}
		if differs {
			differences = append(differences, d)
		} else if !isEncrypted(values[key]) {
			o.matched[key] = o.present[key].Modified
		}
	}
	return slices.DeleteFunc(differences, func(d difference) bool { return o.tries.giveUp(d.key) }), nil
}

func (o *objects) compareValues(
	ctx context.Context, key string, value, saved []byte,
) (_ difference, differs bool, _ error) {
	resource, _ := checkpoint.SplitKey(key)
	d := difference{key: key, restore: true}
	if bytes.Equal(value, saved) {
		return d, false, nil
	}
	now, readable := metadataOf(value)
	then, wasReadable := metadataOf(saved)
	if !readable || !wasReadable {
		return o.compareEncrypted(ctx, key)
	}
	// No object changes its UID or comes back from termination, and the garbage collector relies on that.
	d.terminating = now.DeletionTimestamp != nil && then.DeletionTimestamp == nil
	d.remove = d.terminating || now.UID != then.UID && o.tries.count(key) < maxReplacements
	if resource == services {
		return d, !differOnlyInAddress(value, saved), nil
	}
	if resource == checkpoint.Nodes {
		return d, d.remove || !isSameSimulatedNode(value, saved), nil
	}
	return d, !hasDerivedStatus(resource) || !differOnlyInStatus(now, then), nil
}

// describe names an object for the user.
func describe(key string) string {
	resource, name := checkpoint.SplitKey(key)
	familiar := map[string]string{services: "services", endpoints: "endpoints", checkpoint.Nodes: "nodes"}
	if familiar[resource] != "" {
		resource = familiar[resource]
	}
	return resource + " " + name
}
