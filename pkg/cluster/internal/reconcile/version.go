package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/upgrade"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// decideVersions finds the nodes to upgrade, and the base of each of the target's nodes.
func (d *decision) decideVersions(ctx context.Context) error {
	d.images = make([]state.Image, len(d.target.Nodes))
	var after []state.Node
	refused := len(d.fixed)
	for _, m := range d.staying {
		d.images[m.index] = d.recordedBase(m)
		version, err := d.wantedVersion(ctx, m)
		if err != nil {
			return err
		}
		if after = append(after, state.Node{Name: m.Name(), Role: m.Role, Version: version}); version != d.Record.VersionOf(m.Container) {
			d.addToUpgrade(m, version)
		}
	}
	for _, index := range d.adding {
		wanted, version := d.target.Nodes[index], after[0].Version
		if d.images[index] = d.images[d.staying[0].index]; wanted.Image != "" {
			base, err := d.findBase(ctx, wanted.Image)
			if err != nil {
				return err
			}
			d.images[index], version = base, base.Version
		}
		after = append(after, state.Node{Name: "a new " + string(wanted.Role), Role: state.Role(wanted.Role), Version: version})
	}
	if len(d.fixed) > refused {
		return nil
	}
	if len(d.upgrading) > 0 {
		if err := upgrade.Check(d.Cluster, d.upgrading, d.upgradeTo); err != nil {
			d.fixed = append(d.fixed, "the version: "+err.Error())
			return nil //nolint:nilerr // the refusal names it among the others
		}
	}
	if len(d.adding) == 0 || refused > 0 {
		return nil
	}
	return state.CheckSkew(after)
}

// programsVersion is that of a node's kubeadm. Its kubelet may be older.
func (d *decision) programsVersion(n state.Container) string {
	if now := d.Record.VersionOf(n); version.MustParseGeneric(n.Version).LessThan(version.MustParseGeneric(now)) {
		return now
	}
	return n.Version
}

// recordedBase returns the base of a node that would join in a member's place.
func (d *decision) recordedBase(m *member) state.Image {
	found := d.Record.Images[0]
	for _, base := range d.Record.Images {
		if base.Version == d.programsVersion(m.Container) && (base.ID == m.details.ImageID || found.Version != base.Version) {
			found = base
		}
	}
	return found
}

// wantedVersion returns the full version that the target gives a node. One that names none keeps the node's.
func (d *decision) wantedVersion(ctx context.Context, m *member) (string, error) {
	now, image := d.Record.VersionOf(m.Container), d.wanted(m).Image
	if image == "" {
		if asked := d.target.KubernetesVersion; asked != "" && !nodeimage.Matches(now, asked) {
			release, err := d.Images.Choose(ctx, asked)
			return release.Version, err
		}
		return now, nil
	}
	// The name may have moved to a newer build since, or be gone.
	if image == m.Config.Image && now == m.Version || image == nodeimage.DefaultName(now) {
		return now, nil
	}
	base, err := d.findBase(ctx, image)
	if base.Version == now && now == m.Version && base.ID != "" && base.ID != m.details.ImageID && !d.Spread() {
		d.fixed = append(d.fixed, fmt.Sprintf("nodes[%d].image, unless the new one has a newer Kubernetes", m.index))
	}
	return base.Version, err
}

// findBase pulls an image that the engine lacks. A dry run goes by its name instead.
func (d *decision) findBase(ctx context.Context, ref string) (state.Image, error) {
	if _, err := d.Engine.Image(ctx, ref); errors.Is(err, failure.ErrNotFound) && d.options.DryRun {
		return state.Image{Ref: ref, Version: cmp.Or(nodeimage.VersionInName(ref), d.Record.VersionOf(d.Complete[0]))}, nil
	}
	return d.Images.Named(ctx, ref)
}

func (d *decision) addToUpgrade(m *member, version string) {
	if _, err := d.Distro.Upgrader(); err != nil {
		d.fixed = append(d.fixed, "the version: "+err.Error())
	} else if d.upgradeTo != "" && d.upgradeTo != version {
		d.fixed = append(d.fixed, fmt.Sprintf("the versions: one apply cannot upgrade to both %s and %s", d.upgradeTo, version))
	}
	d.upgrading, d.upgradeTo, d.upgradeFrom = append(d.upgrading, m.Name()), version, nodeimage.Wanted{Version: version}
	if image := d.wanted(m).Image; image != "" {
		d.upgradeFrom = nodeimage.Wanted{Image: image}
	}
}

// upgrade also takes back the cordon that a killed one has left.
func (d *decision) upgrade(ctx context.Context) error {
	resumes := d.Record.Unfinished.Upgrade
	err := d.withAPI(ctx, func(ctx context.Context, api kube.API, _ state.Container) error {
		objects, err := api.Nodes(ctx)
		var schedulable []string
		for _, object := range objects {
			if !object.Cordoned || slices.Contains(d.Record.Unfinished.Schedulable, object.Name) {
				schedulable = append(schedulable, object.Name)
			}
			if object.Cordoned && slices.Contains(schedulable, object.Name) {
				err = cmp.Or(err, api.EditNode(ctx, object.Name, kube.NodeEdit{Unschedulable: new(false)}))
			}
		}
		if err != nil {
			return err
		}
		return d.update(ctx, func(r *state.Record) { r.Unfinished.Upgrade, r.Unfinished.Schedulable = true, schedulable })
	})
	if err != nil {
		return err
	}
	if len(d.upgrading) > 0 {
		options := upgrade.Options{To: d.upgradeFrom, Nodes: d.upgrading, Wait: d.options.Wait, Resume: resumes}
		var upgraded []string
		if upgraded, err = upgrade.Cluster(ctx, d.Holding(), d.Record.Name, options); err == nil && len(upgraded) == 0 {
			err = fmt.Errorf("the image for Kubernetes %s has the version that the nodes run", d.upgradeTo)
		}
	}
	return errors.Join(err, d.update(ctx, func(r *state.Record) { r.Unfinished.Upgrade, r.Unfinished.Schedulable = false, nil }))
}
