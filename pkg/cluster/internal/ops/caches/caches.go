// Package caches lists and deletes the pull caches that an engine's clusters share.
package caches

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/boot"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Cache is the volume with the images of one upstream and one login.
type Cache struct {
	// Registry is the upstream's host, as image names spell it.
	Registry, URL, Volume string
	Login                 bool
	// Clusters are those whose cache container mounts the volume.
	Clusters []string
}

// List returns the engine's caches, sorted by registry.
func List(ctx context.Context, b backend.Backend) ([]Cache, error) {
	volumes, err := b.Engine.Volumes(ctx, state.LabelPullCache)
	if err != nil {
		return nil, err
	}
	users, err := clustersByVolume(ctx, b)
	if err != nil {
		return nil, err
	}
	var caches []Cache
	for _, volume := range volumes {
		upstream := volume.Labels[state.LabelPullCache]
		caches = append(caches, Cache{
			Registry: registryOf(upstream), URL: upstream, Volume: volume.Name,
			Login: volume.Labels[state.LabelPullCacheLogin] == "true", Clusters: users[volume.Name],
		})
	}
	slices.SortFunc(caches, func(a, b Cache) int {
		return cmp.Or(cmp.Compare(a.Registry, b.Registry), cmp.Compare(a.Volume, b.Volume))
	})
	return caches, nil
}

func registryOf(upstream string) string {
	parsed, err := url.Parse(upstream)
	switch {
	case err != nil:
		return upstream
	case parsed.Host == "registry-1.docker.io":
		return "docker.io"
	}
	return parsed.Host
}

func clustersByVolume(ctx context.Context, b backend.Backend) (map[string][]string, error) {
	clusters, err := state.List(ctx, b.Engine)
	if err != nil {
		return nil, err
	}
	users := map[string][]string{}
	for _, cluster := range clusters {
		// Volumes on two engines may have one name.
		first, err := b.On(ctx, cluster.EngineNames()[0])
		if err != nil || first.Host.Swarm.NodeID != b.Host.Swarm.NodeID {
			continue
		}
		for _, container := range cluster.With(state.PullCache) {
			details, err := container.Inspect(ctx)
			if err != nil && !errors.Is(err, failure.ErrNotFound) {
				return nil, err
			}
			for volume := range maps.Values(details.Volumes) {
				users[volume] = append(users[volume], cluster.Name)
			}
		}
	}
	return users, nil
}

// Delete removes the caches that some names select, each a registry or a volume, or with
// no names all. A cluster that uses one goes on with an empty cache.
func Delete(ctx context.Context, b backend.Backend, names []string) error {
	caches, err := List(ctx, b)
	if err == nil && len(names) > 0 {
		caches, err = selected(caches, names)
	}
	if err != nil {
		return err
	}
	var users []string
	for _, cache := range caches {
		users = append(users, cache.Clusters...)
	}
	return withoutContainers(ctx, b, slices.Compact(slices.Sorted(slices.Values(users))), func() error {
		return plan.Each(caches, func(cache Cache) error {
			return b.Events.Step("delete "+cache.Volume, "", func() error { return b.Engine.RemoveVolume(ctx, cache.Volume) })
		})
	})
}

func selected(caches []Cache, names []string) ([]Cache, error) {
	var chosen []Cache
	var registries []string
	known := map[string]bool{}
	for _, cache := range caches {
		registries, known[cache.Registry], known[cache.Volume] = append(registries, cache.Registry), true, true
		if slices.Contains(names, cache.Registry) || slices.Contains(names, cache.Volume) {
			chosen = append(chosen, cache)
		}
	}
	for _, name := range names {
		if !known[name] {
			return nil, failure.Errorf(failure.ErrNotFound, "there is no pull cache %q; the cached registries are: %s",
				name, cmp.Or(strings.Join(slices.Compact(registries), ", "), "none"))
		}
	}
	return chosen, nil
}

// withoutContainers runs work while some clusters are locked and have no cache container,
// since Docker keeps a volume that a container mounts. A cluster that runs then gets a new one.
func withoutContainers(ctx context.Context, b backend.Backend, clusters []string, work func() error) error {
	if len(clusters) == 0 {
		return work()
	}
	return b.Change(ctx, clusters[0], "delete pull-cache", deadline.DefaultWait, func(cluster *backend.Cluster) error {
		err := plan.Each(cluster.With(state.PullCache), func(c state.Container) error { return c.Remove(ctx) })
		if err == nil {
			err = withoutContainers(ctx, b, clusters[1:], work)
		}
		// A stopped cluster gets its container when it starts.
		if !slices.ContainsFunc(cluster.Nodes(), state.Container.Running) {
			return err
		}
		cleanup, cancel := deadline.ForCleanup(ctx, deadline.DefaultWait)
		defer cancel()
		return errors.Join(err, boot.EnsureReplaceable(cleanup, cluster))
	})
}
