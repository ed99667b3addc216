package save

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/snapshot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/companion"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// describe returns the Manifest of a cluster's containers.
func describe(ctx context.Context, cluster *backend.Cluster, containers []state.Container) (*snapshot.Manifest, error) {
	m := &snapshot.Manifest{Format: snapshot.Format, Created: time.Now().UTC().Truncate(time.Second), Architecture: cluster.Host.Architecture, Record: cluster.Record}
	for _, c := range containers {
		details, err := c.Inspect(ctx)
		if err != nil {
			return nil, err
		}
		saved := snapshot.Container{Name: c.Name(), Role: c.Role, Ports: details.Ports}
		if c.IsNode() {
			saved.Hostname, saved.Slot = c.Hostname(), c.Slot
			if saved.Config, err = machine.ConfigOf(ctx, c); errors.Is(err, fs.ErrNotExist) {
				return nil, failure.WithFix(failure.Errorf(failure.ErrRefused, "the cluster %q was made by an earlier kjoin, whose nodes do not record how to make them again", cluster.Name),
					"create the cluster again with this kjoin")
			} else if err != nil {
				return nil, err
			}
			spec := machine.Spec{Name: c.Name(), Config: saved.Config}
			if len(cluster.Record.Logins()) > 0 {
				if saved.Containerd, err = machine.ContainerdConfigOf(ctx, c, spec); err != nil {
					return nil, err
				}
			}
			if saved.Base, err = addBase(ctx, cluster, m, details.ImageID, c.Version); err != nil {
				return nil, err
			}
		}
		m.Containers = append(m.Containers, saved)
	}
	return m, nil
}

// describeWhole is describe, but refuses a cluster that a snapshot could not bring back.
func describeWhole(ctx context.Context, cluster *backend.Cluster, all []state.Container) (*snapshot.Manifest, error) {
	if err := checkWhole(cluster); err != nil {
		return nil, err
	}
	m, err := describe(ctx, cluster, all)
	if err != nil {
		return nil, err
	}
	var specs []machine.Spec
	for _, n := range m.Nodes() {
		specs = append(specs, machine.Spec{Name: n.Name, Config: n.Config})
	}
	return m, cluster.Distro.CheckSelfContained(specs)
}

func checkWhole(cluster *backend.Cluster) error {
	for _, n := range cluster.Nodes() {
		if !slices.ContainsFunc(cluster.Complete, func(complete state.Container) bool { return complete.ID == n.ID }) {
			return failure.WithRemedy(failure.Errorf(failure.ErrRefused, "the node %s is incomplete", n.Name()), "delete it", cluster.Remedy(failure.ForceDeleteNode, n.Name()))
		}
	}
	if removed := companion.Removed(cluster.Cluster, cluster.Record); len(removed) > 0 {
		return removed[0]
	}
	return cluster.Record.ErrUnfinished()
}

// addBase returns the index of an image in a Manifest's Bases, to which it adds the image if it is new.
func addBase(ctx context.Context, cluster *backend.Cluster, m *snapshot.Manifest, id, version string) (int, error) {
	if at := slices.IndexFunc(m.Bases, func(base snapshot.Base) bool { return base.ID == id }); at >= 0 {
		return at, nil
	}
	image, err := cluster.Engine.Image(ctx, id)
	base := snapshot.Base{ID: id, Ref: nodeimage.DefaultName(version), Version: version, Layers: image.Layers}
	for _, recorded := range cluster.Record.Images {
		if recorded.ID == id {
			base.Ref = recorded.Ref
		}
	}
	if len(image.RepoDigests) > 0 {
		base.Pull = image.RepoDigests[0]
	}
	m.Bases = append(m.Bases, base)
	return len(m.Bases) - 1, err
}
