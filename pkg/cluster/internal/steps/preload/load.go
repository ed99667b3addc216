package preload

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/imageload"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
)

// DigestNames refuses an image that the engine lacks, and returns imageload.Options' field of that name.
func DigestNames(ctx context.Context, b backend.Backend, refs []string) (map[string]string, error) {
	names := map[string]string{}
	for _, ref := range refs {
		image, err := b.Engine.Image(ctx, ref)
		if errors.Is(err, failure.ErrNotFound) {
			return nil, failure.WithFix(b.Images.ErrNoImage(ctx, ref), "build or pull it first")
		}
		if err != nil {
			return nil, err
		}
		if strings.Contains(ref, "@") {
			names[ref] = image.ID
		}
	}
	return names, nil
}

// Save reads some of the engine's images. The caller must close the result.
func Save(ctx context.Context, b backend.Backend, refs []string) (*imageload.Archive, error) {
	names, err := DigestNames(ctx, b, refs)
	if err != nil {
		return nil, err
	}
	stream, err := b.Engine.Save(ctx, refs)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	options := imageload.Options{Architecture: b.Host.Architecture, DigestNames: names, Events: b.Events}
	return imageload.Open(ctx, stream, options)
}

type relay struct {
	from state.Container
	to   []imageload.Node
}

// Load puts an archive's images into some nodes, and returns their names.
func Load(ctx context.Context, archive *imageload.Archive, nodes []state.Container, events event.Sink) ([]string, error) {
	// In a spread cluster, the first node of each engine gets the images, and relays them to the others.
	var targets []imageload.Node
	var relays []relay
	for _, n := range nodes {
		at := slices.IndexFunc(relays, func(r relay) bool { return r.from.EngineName == n.EngineName })
		if at >= 0 && n.EngineName != "" {
			relays[at].to = append(relays[at].to, n)
		} else {
			targets, relays = append(targets, n), append(relays, relay{from: n})
		}
	}
	images, err := archive.Load(ctx, targets)
	if err != nil {
		return nil, err
	}
	for _, image := range images {
		if strings.HasSuffix(image, ":latest") {
			events.Warnf("Kubernetes pulls %s again for each pod, since its tag is latest; "+
				"give it another tag, or set imagePullPolicy: IfNotPresent", image)
		}
	}
	return images, plan.Each(relays, func(r relay) error {
		return imageload.Relay(ctx, r.from, images, r.to, nodefs.Relay, events)
	})
}

// LoadEverywhere is Load for all of a cluster's nodes. Those that join later get the images too.
func LoadEverywhere(
	ctx context.Context, archive *imageload.Archive, nodes []state.Container, events event.Sink,
) ([]string, error) {
	images, err := Load(ctx, archive, nodes, events)
	if err != nil {
		return images, err
	}
	return images, plan.Each(state.WithRole(nodes, state.ControlPlane), func(n state.Container) error {
		return Add(ctx, n, images)
	})
}
