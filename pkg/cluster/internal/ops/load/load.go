// Package load puts images into a cluster's nodes.
package load

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/imageload"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/preload"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
)

// Source is an archive of images.
type Source struct {
	Archive io.Reader
	// DigestNames is as in imageload.Options.
	DigestNames map[string]string
}

type relay struct {
	from state.Container
	to   []imageload.Node
}

// Archive puts the images of an archive into some nodes or, with no names, into
// all. It calls open only when the nodes are known to be there.
func Archive(ctx context.Context, b backend.Backend, name string, nodes []string, open func() (Source, error)) ([]string, error) {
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
	// In a spread cluster, the first node of each engine gets the images, and relays them to the others.
	var targets []imageload.Node
	var relays []relay
	for _, n := range containers {
		if err := cluster.CheckRunning(n); err != nil {
			return nil, err
		}
		if at := slices.IndexFunc(relays, func(r relay) bool { return r.from.EngineName == n.EngineName }); at >= 0 && cluster.Spread() {
			relays[at].to = append(relays[at].to, n)
		} else {
			targets, relays = append(targets, n), append(relays, relay{from: n})
		}
	}
	source, err := open()
	if err != nil {
		return nil, err
	}
	images, err := imageload.Load(ctx, source.Archive, targets, imageload.Options{Architecture: cluster.Host.Architecture, DigestNames: source.DigestNames, Events: b.Events})
	if err == nil {
		err = plan.Each(relays, func(r relay) error { return imageload.Relay(ctx, r.from, images, r.to, nodefs.Relay, b.Events) })
	}
	for _, image := range images {
		if strings.HasSuffix(image, ":latest") {
			b.Events.Warnf("Kubernetes pulls %s again for each pod, since its tag is latest; give it another tag, or set imagePullPolicy: IfNotPresent", image)
		}
	}
	if err != nil || len(nodes) > 0 {
		return images, err
	}
	return images, plan.Each(state.WithRole(containers, state.ControlPlane), func(n state.Container) error { return preload.Add(ctx, n, images) })
}
