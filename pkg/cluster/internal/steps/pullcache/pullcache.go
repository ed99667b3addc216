// Package pullcache runs distribution as a pull-through cache for a cluster's nodes.
//
// The images are in volumes, one for each upstream and login, which clusters share and
// which outlive them. The container that serves them is the cluster's own. So it has the
// cluster's network, CAs and proxy, and mounts only the volumes whose login the cluster holds.
package pullcache

import (
	"context"
	"errors"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/node"
)

// Title is what a plan calls the step that runs the cache.
const Title = "pull cache"

// Ensure makes sure that the caches which a Record's nodes expect exist and run on the
// cluster's network. It does nothing for a cluster without a pull cache. It does not wait
// for them: a cache listens once its upstream has answered, and until then nodes pull directly.
func Ensure(ctx context.Context, b backend.Backend, record *state.Record) error {
	if record.Config.PullCache == nil {
		return nil
	}
	settings, err := machine.ContainerdOf(record, b.Host, state.Image{})
	if err != nil || len(settings.Caches) == 0 {
		return err
	}
	cluster, err := state.Find(ctx, b.Engine, record.Name)
	if err != nil {
		return err
	}
	// In a generation of their own, the containers would hide the nodes or be hidden by them.
	live := *record
	live.Generation, live.Staged = cluster.Generation, false
	files, err := files(record, settings.Caches)
	if err != nil {
		return err
	}
	parts := []part{
		{nodeimage.Distribution(), containerSpec(record, b.Host, settings.Caches), files},
		queue(record, settings.Caches),
	}
	for _, each := range parts {
		each.spec.Labels = map[string]string{labelSettings: fingerprint(record, settings.Caches)}
		if err := each.ensure(ctx, b, &live, cluster.With(state.PullCache)); err != nil {
			return err
		}
	}
	return nil
}

// Resume is Ensure for a cluster that exists. That works without its cache, so a failure only warns.
func Resume(ctx context.Context, cluster *backend.Cluster) error {
	err := state.WithoutSecrets(Ensure(ctx, cluster.Backend, cluster.Record), cluster.Record.Config)
	if err != nil && ctx.Err() == nil {
		cluster.Events.Advisef(event.Warning, cluster.Remedy(failure.StartCluster),
			"the pull cache of %q is down, so its nodes pull directly: %v; to try again, start the cluster", cluster.Name, err)
		return nil
	}
	return err
}

// Programs returns what the containers run.
func Programs() []nodeimage.Companion {
	return []nodeimage.Companion{nodeimage.Distribution(), nodeimage.HAProxy()}
}

// part is one of the containers that serve a cluster's caches.
type part struct {
	program nodeimage.Companion
	spec    engine.Spec
	files   []node.File
}

func (p part) ensure(ctx context.Context, b backend.Backend, record *state.Record, existing []state.Container) error {
	for _, old := range existing {
		if old.Name() != p.spec.Name {
			continue
		}
		details, err := old.Inspect(ctx)
		if err != nil && !errors.Is(err, failure.ErrNotFound) {
			return err
		}
		// The restart policy is set last, so a container that has one is complete.
		current := details.HasRestartPolicy && old.Connected() && details.Labels[labelSettings] == p.spec.Labels[labelSettings]
		// It holds no data, so one that is paused, or whose network was made again, is replaced too.
		if current && old.Start(ctx) == nil {
			return nil
		}
		if err := old.Remove(ctx); err != nil {
			return err
		}
	}
	return p.create(ctx, b, record)
}

func (p part) create(ctx context.Context, b backend.Backend, record *state.Record) (err error) {
	if p.spec.Image, err = b.Images.Companion(ctx, p.program); err != nil {
		return err
	}
	container, err := record.Create(ctx, b.Engine, p.spec, state.PullCache, p.files...)
	if err == nil {
		err = container.Start(ctx)
	}
	if err != nil {
		return err
	}
	return b.Engine.SetRestartPolicy(ctx, container.ID)
}
