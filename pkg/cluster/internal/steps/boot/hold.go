package boot

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// holdSeconds is how long a held node waits, beyond a second for each node that is started with it.
const holdSeconds = 10

// Hold starts the containers of stopped nodes, but not their systemd, because only a running container
// shows its files exactly. The caller must freeze them within seconds, and call Release even after an error.
func Hold(ctx context.Context, cluster *backend.Cluster, nodes []state.Container) error {
	if len(nodes) == 0 {
		return nil
	}
	if err := RestoreNetwork(ctx, cluster); err != nil {
		return err
	}
	// The entrypoint of an earlier release does not know the mark.
	files := slices.DeleteFunc(nodefs.Programs(), func(file node.File) bool { return file.Path != nodefs.Entrypoint })
	files = append(files, node.File{Path: nodefs.HoldBoot, Mode: 0o644, Data: []byte(strconv.Itoa(holdSeconds + len(nodes)))})
	return plan.Each(nodes, func(n state.Container) error {
		if err := n.WriteFiles(ctx, files...); err != nil {
			return err
		}
		err := run(ctx, cluster, n)
		if !errors.Is(err, engine.ErrPortInUse) {
			return err
		}
		// Another cluster has the node's host port for now. Off its network, a container publishes none.
		if err := n.Engine.Disconnect(ctx, n.ID, n.Network); err != nil {
			return err
		}
		return n.Start(ctx)
	})
}

// Release stops the nodes that Hold has started.
func Release(ctx context.Context, cluster *backend.Cluster, nodes []state.Container) error {
	return plan.Each(nodes, func(n state.Container) error {
		if err := n.Engine.Stop(ctx, n.ID, stopGrace); err != nil {
			return err
		}
		details, err := n.Inspect(ctx)
		if err != nil {
			return err
		}
		n.Status = details.Status
		return Reconnect(ctx, cluster, n)
	})
}
