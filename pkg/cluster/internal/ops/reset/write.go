package reset

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/etcd"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/checkpoint"
)

// rewind makes the changes, and names them.
func (o *objects) rewind(ctx context.Context, differences []difference) (names []string, _ error) {
	var toRead []string
	for _, d := range differences {
		if d.restore {
			toRead = append(toRead, o.saved.CopyKey(d.key))
		}
	}
	copies, err := etcd.GetAll(ctx, o.keys, 0, toRead)
	if err != nil {
		return nil, err
	}
	var waves [waveCount][]etcd.Change
	for _, d := range differences {
		resource, _ := checkpoint.SplitKey(d.key)
		if d.remove {
			waves[removalWave(resource)] = append(waves[removalWave(resource)], etcd.Change{Key: d.key})
			delete(o.present, d.key)
		}
		if d.restore {
			// A controller may make an object of that name first, which the next round replaces.
			change := etcd.Change{Key: d.key, Value: copies[o.saved.CopyKey(d.key)], IfAbsent: !o.exists(d.key)}
			if isEncrypted(change.Value) {
				change.Receipt = o.saved.ReceiptKey(d.key)
			}
			waves[restoreWave(resource)] = append(waves[restoreWave(resource)], change)
			o.present[d.key] = etcd.Entry{Key: d.key}
			// Only a deleted claim releases its volume. Since Kubernetes 1.37, a claim also changes when its last pod is deleted.
			o.volumesRestored = o.volumesRestored || resource == volumes || resource == claims && change.IfAbsent
		}
		if d.isRefresh {
			o.refreshes[d.key]++
		} else {
			o.tries.add(d.key)
		}
		names = append(names, describe(d.key))
	}
	for _, wave := range waves {
		if err := commitApart(ctx, o.keys, wave); err != nil {
			return nil, err
		}
	}
	for _, d := range differences {
		o.expectReactions(d.quietTime())
	}
	return names, nil
}

func (o *objects) expectReactions(within time.Duration) {
	if at := time.Now().Add(within); at.After(o.quietAt) {
		o.quietAt = at
	}
}

// The order of the changes.
const (
	// Nothing can be created in a namespace that is gone.
	removeNamespaces = iota
	removeObjects
	// A CRD's watchers see its objects go before their watches end.
	removeDefinitions
	restoreNamespacesAndDefinitions
	// Owners and dependents come together: without the other, the one would be made anew, and the other collected.
	restoreObjects
	// A volume without its claim would be released and erased.
	restoreVolumes
	waveCount
)

func removalWave(resource string) int {
	switch resource {
	case namespaces:
		return removeNamespaces
	case definitions:
		return removeDefinitions
	}
	return removeObjects
}

func restoreWave(resource string) int {
	switch resource {
	case namespaces, definitions:
		return restoreNamespacesAndDefinitions
	case volumes:
		return restoreVolumes
	}
	return restoreObjects
}

// commitApart gives each change of a resource a revision of its own, as the API server does.
// A watcher resumes after the revision of its last event, and would miss any other event with that revision.
func commitApart(ctx context.Context, keys etcd.Keys, changes []etcd.Change) error {
	slices.SortFunc(changes, func(a, b etcd.Change) int { return strings.Compare(a.Key, b.Key) })
	var rows [][]etcd.Change
	counts := map[string]int{}
	for _, change := range changes {
		resource, _ := checkpoint.SplitKey(change.Key)
		if counts[resource] == len(rows) {
			rows = append(rows, nil)
		}
		rows[counts[resource]] = append(rows[counts[resource]], change)
		counts[resource]++
	}
	return etcd.CommitAll(ctx, keys, rows...)
}

// deleteEvents deletes the Events that were made since the checkpoint, as of the last list.
func (o *objects) deleteEvents(ctx context.Context) error {
	var changes []etcd.Change
	for key, entry := range o.present {
		if resource, _ := checkpoint.SplitKey(key); resource == checkpoint.Events && entry.Created > o.saved.Revision {
			changes = append(changes, etcd.Change{Key: key})
		}
	}
	return commitApart(ctx, o.keys, changes)
}
