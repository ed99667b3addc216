package cluster

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/create"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/lifecycle"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/snapshots"
	"github.com/kjoin/kjoin/pkg/cluster/internal/snapshot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/boot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/rebuild"
	"github.com/kjoin/kjoin/pkg/config"
)

// SnapshotInfo describes a snapshot.
type SnapshotInfo struct {
	Name string `json:"name"`
	// Cluster is the name of the cluster that it was taken of, which may be gone.
	Cluster string `json:"cluster"`
	// Version is the Kubernetes version of that cluster's first control plane.
	Version string    `json:"version"`
	Nodes   int       `json:"nodes"`
	Created time.Time `json:"created"`
	// Size is the number of bytes that it takes on the engine's disk.
	Size int64 `json:"size"`
}

func snapshotInfo(entry snapshot.Entry) SnapshotInfo {
	return SnapshotInfo{Name: entry.Name, Cluster: entry.Cluster, Version: entry.Version, Nodes: entry.Nodes, Created: entry.Created, Size: entry.Size}
}

// CreateSnapshot saves the cluster's objects, volumes, images, registry, ports and nodes
// under a name. A cluster that runs is paused meanwhile, and then runs on. The snapshot
// lives on the engine, and outlives the cluster. It leaves out the folders that nodes mount from the host.
func (c *Cluster) CreateSnapshot(ctx context.Context, name string) (SnapshotInfo, error) {
	entry, err := snapshots.Create(ctx, c.provider.backend, c.name, name)
	if err != nil {
		return SnapshotInfo{}, err
	}
	return snapshotInfo(entry), nil
}

// Snapshots describes the engine's snapshots, sorted by name.
func (p *Provider) Snapshots(ctx context.Context) ([]SnapshotInfo, error) {
	entries, err := snapshot.List(ctx, p.backend.Engine)
	infos := []SnapshotInfo{}
	for _, entry := range entries {
		infos = append(infos, snapshotInfo(entry))
	}
	return infos, err
}

// DeleteSnapshot removes a snapshot. It reports whether there was one; none is no error.
// Clusters that were made from it do not need it.
func (p *Provider) DeleteSnapshot(ctx context.Context, name string) (existed bool, err error) {
	return snapshot.Delete(ctx, p.backend.Engine, name)
}

// ExportSnapshot writes a snapshot to one compressed file, which only the user can read.
// The file holds the cluster's keys and Secrets, but no registry password and no proxy login of
// the host. If the cluster has a copy of one that cannot be left out, it fails with [ErrRefused].
func (p *Provider) ExportSnapshot(ctx context.Context, name, path string) error {
	b := p.backend
	err := b.Events.Step("write "+path, "", func() error { return snapshot.Export(ctx, b.Engine, b.Host.Architecture, name, path) })
	if err == nil {
		b.Events.Warnf("%s holds the cluster's keys and Secrets: whoever can read it is an administrator of each cluster made from it", path)
	}
	return err
}

// RestoreOptions say which cluster to restore, and how long to wait for it.
type RestoreOptions struct {
	// Cluster is the cluster that the snapshot was taken of, or one that shares its keys
	// because it was made from a snapshot. Empty is the former.
	Cluster string
	// Wait is the time limit. 0 is five minutes.
	Wait time.Duration
	// NoWait returns once the nodes have booted.
	NoWait bool
	// Kubeconfig is the file that gets the cluster's entry if the cluster is created, or if
	// its certificates are renewed. Empty follows kubectl's rule.
	Kubeconfig string
	// NoKubeconfig changes no file.
	NoKubeconfig bool
}

// RestoreSnapshot returns a cluster to a snapshot, with the nodes that it had then, and
// returns when it is usable and the pods that were Ready are Ready again. It creates the cluster
// if that is gone. If it fails or is killed, the cluster has either its old state or the snapshot's.
//
// from is the name of one of the engine's snapshots, or else the path of an exported one.
func (p *Provider) RestoreSnapshot(ctx context.Context, from string, options RestoreOptions) (*Cluster, error) {
	defer nodeimage.Use()()
	return p.withSnapshot(ctx, from, func(source *snapshot.Source) (string, error) {
		name := cmp.Or(options.Cluster, source.Record.Name)
		if _, err := state.Find(ctx, p.backend.Engine, name); errors.Is(err, ErrNotFound) && name == source.Record.Name {
			p.backend.Events.Noticef("the cluster %q is gone, so it is created again", name)
			// A cluster that was created as kind gets kind's context, network and labels back,
			// but a timeout fails or warns as it does for this Provider.
			creator := *p
			if source.Record.KindLabels {
				creator.backend.Conventions = backend.KindConventions()
				creator.backend.Conventions.WaitOnlyWarns = p.backend.Conventions.WaitOnlyWarns
			}
			return name, creator.clone(ctx, source, CloneOptions{Name: name, CreateOptions: CreateOptions{
				Wait: options.Wait, NoWait: options.NoWait, Kubeconfig: options.Kubeconfig, NoKubeconfig: options.NoKubeconfig,
			}})
		}
		return name, snapshots.Restore(ctx, p.backend, source, name, boot.Options{
			Wait: options.Wait, NoWait: options.NoWait, Kubeconfig: options.Kubeconfig, NoKubeconfig: options.NoKubeconfig,
		})
	})
}

// CloneOptions say how to create a cluster from a snapshot.
type CloneOptions struct {
	// Name is the new cluster's. Empty is config.DefaultName.
	Name string
	// Subnet is the range of its Docker network, as in config.Networking. Empty picks a free one.
	Subnet string
	// CreateOptions apply as to Create, but for Token: no node joins.
	CreateOptions
}

// CreateFromSnapshot creates a cluster with a snapshot's state, and waits as RestoreSnapshot does.
// The cluster has its own containers, addresses and host ports. It keeps the snapshot's
// keys, and the names of its Node objects. A snapshot of several control planes needs the
// addresses that it had, and fails with [ErrRefused] if they are in use. So does a cluster that
// would share a claim's data with another through a mount. Registry passwords and the proxy
// are read from the environment again.
//
// from is the name of one of the engine's snapshots, or else the path of an exported one.
func (p *Provider) CreateFromSnapshot(ctx context.Context, from string, options CloneOptions) (*Cluster, error) {
	defer nodeimage.Use()()
	return p.withSnapshot(ctx, from, func(source *snapshot.Source) (string, error) {
		options.Name = cmp.Or(options.Name, config.DefaultName)
		return options.Name, p.clone(ctx, source, options)
	})
}

func (p *Provider) clone(ctx context.Context, source *snapshot.Source, options CloneOptions) error {
	cfg, err := rebuild.Config(source, options.Name, options.Subnet)
	if err != nil {
		return err
	}
	asked := lifecycle.Asked{Cluster: cfg, Snapshot: source.Manifest}
	return p.ensureAsked(ctx, asked, options.CreateOptions, func() error {
		return create.Clone(ctx, p.backend, source, cfg, options.internal())
	})
}

// withSnapshot runs work, which returns the name of a cluster, with a snapshot open.
func (p *Provider) withSnapshot(ctx context.Context, from string, work func(*snapshot.Source) (string, error)) (*Cluster, error) {
	source, err := snapshot.Open(ctx, p.backend.Engine, p.backend.Host.Architecture, from)
	if err != nil {
		return nil, err
	}
	name, err := work(source)
	if err := cmp.Or(err, source.Close(ctx)); err != nil {
		return nil, err
	}
	return &Cluster{provider: p, name: name}, nil
}
