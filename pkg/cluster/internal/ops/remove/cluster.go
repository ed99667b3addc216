// Package remove deletes clusters and nodes.
package remove

import (
	"context"
	"errors"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/kubeconfig"
	"github.com/kjoin/kjoin/pkg/cluster/internal/snapshot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/peers"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/temporary"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// ClusterOptions say which kubeconfig loses the cluster's entries.
type ClusterOptions struct {
	Kubeconfig   string
	NoKubeconfig bool
}

// Cluster removes a cluster, and reports whether there was one. It needs only
// labels, and takes no lock: it must work on whatever a killed command left.
func Cluster(ctx context.Context, b backend.Backend, name string, options ClusterOptions) (bool, error) {
	// The container of a killed command may keep the cluster's volumes in use.
	if err := snapshot.Sweep(ctx, b.Engine); err != nil {
		return false, err
	}
	defer peers.ForgetGone(ctx, b)
	cluster, err := state.Find(ctx, b.Engine, name)
	if errors.Is(err, failure.ErrNotFound) {
		return false, removeStaleEntry(ctx, b, name, options)
	}
	if err != nil {
		return false, err
	}
	return true, b.Events.Step("delete "+name, "", func() error {
		// The cluster is removed even if the kubeconfig cannot be changed.
		return errors.Join(
			temporary.RemoveSnapshot(ctx, b, cluster), removeAll(ctx, b, cluster), removeEntry(ctx, cluster.Identity, options))
	})
}

// removeAll looks a second time, because a command that adds nodes may have made more meanwhile.
func removeAll(ctx context.Context, b backend.Backend, cluster *state.Cluster) error {
	err := cluster.Remove(ctx)
	left, findErr := state.Find(ctx, b.Engine, cluster.Name)
	if findErr != nil {
		return err
	}
	return left.Only(cluster.ID).Remove(ctx)
}

func removeEntry(ctx context.Context, cluster state.Identity, options ClusterOptions) error {
	if options.NoKubeconfig {
		return nil
	}
	return kubeconfig.Remove(ctx, options.Kubeconfig, cluster.Context)
}

// removeStaleEntry removes the entries of a cluster that was removed without kjoin. Under
// kind's names they may be those of a cluster that kind made, which must stay.
func removeStaleEntry(ctx context.Context, b backend.Backend, name string, options ClusterOptions) error {
	if !b.Conventions.KindLabels {
		return removeEntry(ctx, b.Conventions.Identity(name, ""), options)
	}
	foreign, err := b.Engine.Containers(ctx, state.KindLabelCluster+"="+name)
	if len(foreign) > 0 {
		return failure.WithFix(failure.Errorf(failure.ErrRefused, "the cluster %q was not made by kjoin", name), "delete it with the real kind")
	}
	return err
}
