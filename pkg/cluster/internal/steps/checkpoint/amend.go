package checkpoint

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/etcd"
)

// Amend makes a reset keep what an apply has changed: some ConfigMaps, each NAMESPACE/NAME, as they are now,
// and some edits of Nodes, by their containers' host names.
func (s *Store) Amend(ctx context.Context, configMaps []string, edits map[string]kube.NodeEdit) error {
	c, err := s.Load(ctx)
	if err != nil {
		return err
	}
	for _, name := range configMaps {
		key := Key("configmaps", name)
		now, err := s.Keys.Get(ctx, 0, []string{key})
		if err != nil {
			return err
		}
		change := etcd.Change{Key: c.CopyKey(key)}
		if len(now) > 0 {
			change.Value = now[0].Value
		}
		if err := s.Keys.Commit(ctx, change); err != nil {
			return err
		}
	}
	objects := map[string]corev1.Node{}
	for hostname, edit := range edits {
		if object, saved := c.Nodes[hostname]; saved {
			edit.Apply(&object)
			objects[hostname] = object
		}
	}
	return saveSealed(ctx, s, c.CopyKey(nodesFolder), objects)
}
