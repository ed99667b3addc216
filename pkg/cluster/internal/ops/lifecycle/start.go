package lifecycle

import (
	"context"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/boot"
)

// StartOptions say how long to wait, and which kubeconfig gets a renewed certificate.
type StartOptions = boot.Options

// Start starts or resumes some nodes or, with no names, the whole cluster, and waits
// until they are usable. It also reconnects them.
func Start(ctx context.Context, b backend.Backend, name string, nodes []string, options StartOptions) error {
	return b.Change(ctx, name, "start", options.Limit(), func(cluster *backend.Cluster) error {
		containers, err := cluster.Select(nodes)
		if err != nil {
			return err
		}
		return start(ctx, cluster, containers, options)
	})
}

func start(ctx context.Context, cluster *backend.Cluster, wanted []state.Container, options StartOptions) error {
	ctx, cancel := deadline.Within(ctx, options.Limit())
	defer cancel()
	if err := checkEtcdData(ctx, cluster, wanted); err != nil {
		return err
	}
	options.SpreadDNS = true
	return boot.Start(ctx, cluster, wanted, options)
}
