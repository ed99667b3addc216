package rebuild

import (
	"context"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/kubeconfig"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/boot"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Restore returns a locked cluster to the snapshot. It makes the new containers while the old ones still run.
func (s Snapshot) Restore(ctx context.Context, cluster *backend.Cluster, options boot.Options) error {
	if err := cluster.CheckNotSpread("a snapshot"); err != nil {
		return err
	}
	placed, err := s.placeOver(ctx, cluster)
	if err != nil {
		return err
	}
	stage := func() ([]state.Container, error) { return placed.Make(ctx) }
	if err := replace(ctx, cluster, cluster.LongRunning(), stage); err != nil {
		return err
	}
	err = placed.bootRestored(ctx, cluster, options)
	if err == nil || failure.Describe(err).Fix != "" {
		return err
	}
	return failure.WithRemedy(err,
		"the cluster has the snapshot's state; start it again", placed.Next.Remedy(failure.StartCluster))
}

// bootRestored boots the containers that have replaced those of old, and keeps the kubeconfig working.
func (p Placed) bootRestored(ctx context.Context, old *backend.Cluster, options boot.Options) error {
	cluster, err := p.Open(ctx, old.Name)
	if err != nil {
		return err
	}
	// The API keeps its port, unless that went with a load balancer that was removed.
	lostBalancer := old.Record.Count(state.ControlPlane) > 1 && len(old.With(state.Balancer)) == 0
	if err := p.Boot(ctx, cluster, options); err != nil || !lostBalancer || options.NoKubeconfig {
		return err
	}
	entry, err := cluster.HostEntry(ctx)
	if err != nil {
		return err
	}
	_, err = kubeconfig.Update(ctx, options.Kubeconfig, entry)
	return err
}

func (s Snapshot) placeOver(ctx context.Context, cluster *backend.Cluster) (Placed, error) {
	if cluster.Record.Installed() != s.Record.Installed() {
		err := failure.Errorf(failure.ErrRefused,
			"the snapshot %s was not taken of the cluster %q as it exists now, nor of one that shares its keys",
			s.Name, cluster.Name)
		const fix = "to have the snapshot's cluster under this name, delete this one first"
		return Placed{}, failure.WithRemedy(err, fix, cluster.Remedy(failure.DeleteCluster))
	}
	ports, err := PortsReplacing(ctx, cluster)
	if err != nil {
		return Placed{}, err
	}
	access := Access{Proxy: cluster.Record.Proxy}
	if access.Registries, err = withPasswords(s.Source, cluster.Record.Logins()); err != nil {
		return Placed{}, err
	}
	placed, err := s.Place(cluster.Record.NextGeneration(), cluster.Record.Network, access, ports)
	// The other sides of its connections do not go back in time.
	placed.Next.Peers = cluster.Record.Peers
	return placed, err
}
