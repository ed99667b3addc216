package checkpoint

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/etcd"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// IfAny runs amend on a cluster's Store. A cluster without a checkpoint that a reset could use needs nothing.
func IfAny(ctx context.Context, cluster *backend.Cluster, via state.Container, amend func(*Store) error) error {
	store, err := Connect(ctx, cluster, via)
	if err == nil {
		defer store.Close()
		err = amend(store)
	}
	if errors.Is(err, failure.ErrRefused) {
		return nil
	}
	return err
}

// Amend makes a reset keep what an apply has changed: some ConfigMaps, each NAMESPACE/NAME, as they are now,
// and some edits of Nodes, by their containers' host names.
func (s *Store) Amend(ctx context.Context, configMaps []string, edits map[string]kube.NodeEdit) error {
	c, err := s.Load(ctx)
	if err != nil {
		return err
	}
	var keys []string
	for _, name := range configMaps {
		keys = append(keys, Key("configmaps", name))
	}
	if err := s.AmendKeys(ctx, keys); err != nil {
		return err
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

// AmendKeys makes a reset keep some objects as they are now, or keep them away if they are gone.
func (s *Store) AmendKeys(ctx context.Context, keys []string) error {
	head, err := s.loadHead(ctx)
	if err != nil {
		return err
	}
	values, err := etcd.GetAll(ctx, s.Keys, 0, keys)
	if err != nil {
		return err
	}
	var changes []etcd.Change
	for _, key := range keys {
		changes = append(changes, etcd.Change{Key: head.CopyKey(key), Value: values[key]})
	}
	return etcd.CommitAll(ctx, s.Keys, changes)
}
