package lifecycle

import (
	"context"
	"errors"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/kubeconfig"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// DeleteOptions say which kubeconfig loses the cluster's entries.
type DeleteOptions struct {
	Kubeconfig   string
	NoKubeconfig bool
	// Kind is set when following kind's conventions.
	Kind bool
}

// Delete removes a cluster, and reports whether there was one. It needs only
// labels, and takes no lock: it must work on whatever a killed command left.
func Delete(ctx context.Context, site backend.Backend, name string, options DeleteOptions) (bool, error) {
	cluster, err := state.Find(ctx, site.Engine, name)
	if errors.Is(err, failure.ErrNotFound) {
		return false, forgetMissing(ctx, site, name, options)
	}
	if err != nil {
		return false, err
	}
	return true, site.Events.Step("delete "+name, "", func() error {
		// A cluster is not kept alive by a kubeconfig that cannot be changed.
		return errors.Join(cluster.Remove(ctx, site.Engine), forget(ctx, cluster.Identity, options))
	})
}

func forget(ctx context.Context, cluster state.Identity, options DeleteOptions) error {
	if options.NoKubeconfig {
		return nil
	}
	return kubeconfig.Remove(ctx, options.Kubeconfig, cluster.Context())
}

// forgetMissing removes the entries of a cluster that went without kjoin. Under
// kind's names they may be those of a cluster that kind made, which must stay.
func forgetMissing(ctx context.Context, site backend.Backend, name string, options DeleteOptions) error {
	if !options.Kind {
		return forget(ctx, state.Identity{Name: name}, options)
	}
	foreign, err := site.Engine.Containers(ctx, state.KindLabelCluster+"="+name)
	if len(foreign) > 0 {
		return failure.WithFix(failure.Errorf(failure.ErrRefused, "the cluster %q was not made by kjoin", name), "delete it with the real kind")
	}
	return err
}
