// Package load puts images into a cluster's nodes.
package load

import (
	"context"
	"io"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/imageload"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/preload"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Images puts some of the engine's images into some nodes or, with no names, into all.
func Images(ctx context.Context, b backend.Backend, name string, nodes, refs []string) ([]string, error) {
	return load(ctx, b, name, nodes, func(cluster *backend.Cluster) (*imageload.Archive, error) {
		b.Host.Architecture = cluster.Host.Architecture
		return preload.Save(ctx, b, refs)
	})
}

// Archive is Images for those of an archive.
func Archive(ctx context.Context, b backend.Backend, name string, nodes []string, archive io.Reader) ([]string, error) {
	return load(ctx, b, name, nodes, func(cluster *backend.Cluster) (*imageload.Archive, error) {
		return imageload.Open(ctx, archive, imageload.Options{Architecture: cluster.Host.Architecture, Events: b.Events})
	})
}

// load calls open only when the nodes are known to be there.
func load(
	ctx context.Context, b backend.Backend, name string, nodes []string,
	open func(*backend.Cluster) (*imageload.Archive, error),
) ([]string, error) {
	cluster, err := b.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	containers := cluster.Complete
	if len(nodes) > 0 {
		if containers, err = cluster.Select(nodes); err != nil {
			return nil, err
		}
	}
	if !slices.ContainsFunc(cluster.Complete, state.Container.Running) && len(cluster.Outages) == 0 {
		return nil, failure.WithRemedy(failure.Errorf(failure.ErrRefused, "no node of the cluster %q is running", name),
			"start it", cluster.Remedy(failure.StartCluster))
	}
	if err := cluster.ErrOutages(cluster.Record); err != nil && len(nodes) == 0 {
		return nil, failure.WithRemedy(err, "start that engine, or name the other nodes", cluster.Remedy(failure.ChooseNodes))
	}
	for _, n := range containers {
		if err := cluster.CheckRunning(n); err != nil {
			return nil, err
		}
	}
	archive, err := open(cluster)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	if len(nodes) > 0 {
		return preload.Load(ctx, archive, containers, b.Events)
	}
	return preload.LoadEverywhere(ctx, archive, containers, b.Events)
}
