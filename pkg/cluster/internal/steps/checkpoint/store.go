package checkpoint

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/etcd"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// The keys in etcd. Below root, a checkpoint's ID is followed by the key of an object, whose value is
// copied as it is, or by one of the other folders, whose values are sealed JSON or, for receipts, empty.
const (
	// Registry starts the key of each of the API's objects.
	Registry        = "/registry/"
	root            = "/kjoin/checkpoint/"
	headKey         = root + "head"
	podsFolder      = "/pods/"
	nodesFolder     = "/nodes/"
	selectorsFolder = "/selectors/"
	receiptsFolder  = "/receipts"
)

// CopyKey returns the key of an object's copy.
func (h Head) CopyKey(key string) string { return root + h.ID + key }

// ReceiptKey returns a key that has the revision at which a reset last wrote an encrypted object.
func (h Head) ReceiptKey(key string) string { return root + h.ID + receiptsFolder + key }

// errUnusable returns the error for a cluster that needs a new checkpoint.
func (s *Store) errUnusable(format string, args ...any) error {
	return failure.WithRemedy(failure.Errorf(failure.ErrRefused, format, args...),
		"take a checkpoint of its present state", s.Cluster.Remedy(failure.CreateCheckpoint))
}

func (s *Store) loadHead(ctx context.Context) (head Head, err error) {
	entries, err := s.Keys.Get(ctx, 0, []string{headKey})
	if err != nil {
		return head, err
	}
	var unreadable error
	if len(entries) > 0 {
		unreadable = json.Unmarshal(entries[0].Value, &head)
	}
	name := s.Cluster.Name
	switch {
	case head.Format > Format:
		return head, s.errUnusable("the checkpoint of %q has format %d, which needs a later release of kjoin",
			name, head.Format)
	case unreadable != nil:
		return head, s.errUnusable("the checkpoint of %q is damaged: %w", name, unreadable)
	case head.ID == "" || head.CreateOf != "" && head.CreateOf != s.Cluster.Record.ID:
		return head, s.errUnusable("the cluster %q has no checkpoint", name)
	case head.Version != s.version():
		return head, s.errUnusable("the checkpoint of %q is from before its upgrade from %s to %s",
			name, head.Version, s.version())
	case head.StackRevision != s.Cluster.Record.StackRevision:
		return head, s.errUnusable("the checkpoint of %q is from before an apply changed its stack", name)
	}
	if _, err := s.seal.Open(nil, nil, head.KeyCheck, nil); err != nil {
		return head, s.errUnusable("the API server of %q might not read its checkpoint, "+
			"since the encryption configuration or the key for service accounts has changed", name)
	}
	return head, nil
}

func (s *Store) version() string { return s.Cluster.Record.VersionOf(s.via) }

// Check fails with failure.ErrRefused if the cluster has no checkpoint of its present version and stack.
func (s *Store) Check(ctx context.Context) error {
	_, err := s.loadHead(ctx)
	return err
}

// Load returns the cluster's checkpoint. It fails with failure.ErrRefused if there is none that a reset can use.
func (s *Store) Load(ctx context.Context) (*Checkpoint, error) {
	head, err := s.loadHead(ctx)
	if err != nil {
		return nil, err
	}
	entries, _, err := s.Keys.List(ctx, head.CopyKey("/"))
	if err != nil {
		return nil, err
	}
	c := &Checkpoint{Head: head, Objects: map[string]bool{}}
	var sealedKeys []string
	for _, entry := range entries {
		if key := strings.TrimPrefix(entry.Key, head.CopyKey("")); strings.HasPrefix(key, Registry) {
			c.Objects[key] = true
		} else if !strings.HasPrefix(key, receiptsFolder) {
			sealedKeys = append(sealedKeys, entry.Key)
		}
	}
	if len(c.Objects) == 0 {
		return nil, s.errUnusable("the checkpoint of %q is damaged: it has no objects", s.Cluster.Name)
	}
	sealed, err := etcd.GetAll(ctx, s.Keys, 0, sealedKeys)
	if err != nil {
		return nil, err
	}
	if c.Pods, err = unseal[Pod](s, sealed, head.CopyKey(podsFolder)); err != nil {
		return nil, err
	}
	if c.Nodes, err = unseal[corev1.Node](s, sealed, head.CopyKey(nodesFolder)); err != nil {
		return nil, err
	}
	c.Selectors, err = unseal[map[string]string](s, sealed, head.CopyKey(selectorsFolder))
	return c, err
}

// unseal returns the values in one folder, by their names there.
func unseal[T any](s *Store, sealed map[string][]byte, folder string) (map[string]T, error) {
	values := map[string]T{}
	for key, data := range sealed {
		name, inFolder := strings.CutPrefix(key, folder)
		if !inFolder {
			continue
		}
		var value T
		text, err := s.seal.Open(nil, nil, data, nil)
		if err == nil {
			err = json.Unmarshal(text, &value)
		}
		if err != nil {
			return nil, s.errUnusable("the checkpoint of %q is damaged: %s: %w", s.Cluster.Name, key, err)
		}
		values[name] = value
	}
	return values, nil
}

// saveSealed writes some values into one folder.
func saveSealed[T any](ctx context.Context, s *Store, folder string, values map[string]T) error {
	var changes []etcd.Change
	for name, value := range values {
		text, err := json.Marshal(value)
		if err != nil {
			return err
		}
		changes = append(changes, etcd.Change{Key: folder + name, Value: s.seal.Seal(nil, nil, text, nil)})
	}
	return etcd.CommitAll(ctx, s.Keys, changes)
}

// SaveHead makes a checkpoint the one that counts, or stores a change to its Removals.
func (s *Store) SaveHead(ctx context.Context, head Head) error {
	text, err := json.Marshal(head)
	if err != nil {
		return err
	}
	return s.Keys.Commit(ctx, etcd.Change{Key: headKey, Value: text})
}

// ReplacePods stores the pods that have taken the place of some that are gone.
func (s *Store) ReplacePods(ctx context.Context, head Head, gone []string, pods map[string]Pod) error {
	folder := head.CopyKey(podsFolder)
	if err := saveSealed(ctx, s, folder, pods); err != nil {
		return err
	}
	var changes []etcd.Change
	for _, name := range gone {
		if _, replaced := pods[name]; !replaced {
			changes = append(changes, etcd.Change{Key: folder + name})
		}
	}
	return etcd.CommitAll(ctx, s.Keys, changes)
}

// copyObjects copies the values that some keys had at a revision.
func (s *Store) copyObjects(ctx context.Context, head Head, revision int64, keys []string) error {
	for some := range slices.Chunk(keys, etcd.MaxOperations) {
		entries, err := s.Keys.Get(ctx, revision, some)
		if err != nil {
			return err
		}
		var changes []etcd.Change
		for _, entry := range entries {
			changes = append(changes, etcd.Change{Key: head.CopyKey(entry.Key), Value: entry.Value})
		}
		if err := etcd.CommitAll(ctx, s.Keys, changes); err != nil {
			return fmt.Errorf("copy the objects: %w", err)
		}
	}
	return nil
}

// removeAllBut removes the keys of all checkpoints but one, which includes any that a killed command has left.
func (s *Store) removeAllBut(ctx context.Context, id string) error {
	entries, _, err := s.Keys.List(ctx, root)
	if err != nil {
		return err
	}
	var changes []etcd.Change
	for _, entry := range entries {
		other, _, isBelow := strings.Cut(strings.TrimPrefix(entry.Key, root), "/")
		all := etcd.Change{Key: root + other + "/", Prefix: true}
		if isBelow && other != id && (len(changes) == 0 || changes[len(changes)-1].Key != all.Key) {
			changes = append(changes, all)
		}
	}
	return etcd.CommitAll(ctx, s.Keys, changes)
}
