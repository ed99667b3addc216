// Package snapshots saves a cluster as a snapshot, and returns a cluster to one.
package snapshots

import (
	"context"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/snapshot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/boot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/rebuild"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/save"
)

// Create saves a cluster under a name.
func Create(ctx context.Context, b backend.Backend, clusterName, name string) (entry snapshot.Entry, err error) {
	if err := snapshot.CheckFree(ctx, b.Engine, name); err != nil {
		return entry, err
	}
	err = b.Change(ctx, clusterName, "create snapshot", save.Limit, func(cluster *backend.Cluster) (err error) {
		entry, err = save.Cluster(ctx, cluster, name)
		return err
	})
	return entry, err
}

// Restore returns a cluster to a snapshot.
func Restore(ctx context.Context, b backend.Backend, from *snapshot.Source, name string, options boot.Options) error {
	if err := rebuild.Check(from, name); err != nil {
		return err
	}
	saved, err := rebuild.WithImages(ctx, b, from)
	if err != nil {
		return err
	}
	return b.Change(ctx, name, "restore snapshot", save.Limit+options.Limit(), func(cluster *backend.Cluster) error {
		return saved.Restore(ctx, cluster, options)
	})
}
