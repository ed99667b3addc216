package stack

import (
	"context"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/addon"
	"github.com/kjoin/kjoin/pkg/internal/redact"
)

// Status is how a cluster's stack is now.
type Status struct {
	Objects int
	// Faults names each object that is missing or not ready, with the cause.
	Faults []string
	// Unfinished says that the last installation has failed or was killed.
	Unfinished bool
}

// StatusOf looks at what a cluster's stack has installed. It reads none of the stack's files.
func StatusOf(ctx context.Context, cluster *backend.Cluster, via state.Container) (status Status, _ error) {
	cfg := cluster.Record.Config
	in := Installer{Stack: &Stack{config: cfg, addons: addon.Named(cfg.Addons...)}, Cluster: cluster}
	defer in.Close()
	if err := in.connect(ctx, via); err != nil {
		return status, err
	}
	stored, err := in.loadInventory(ctx)
	if err != nil {
		return status, err
	}
	items := stored.Objects
	for _, r := range stored.Releases {
		items, status.Unfinished = append(items, r.Objects...), status.Unfinished || r.Pending
	}
	status.Objects = len(items)
	status.Unfinished = status.Unfinished || slices.ContainsFunc(items, func(i item) bool { return i.Pending })
	if status.Faults, err = in.client.Faults(ctx, objectsOf(items)); len(status.Faults) > 0 {
		in.learnSecrets(ctx)
	}
	for i, fault := range status.Faults {
		status.Faults[i] = redact.String(fault, in.Secrets()...)
	}
	return status, err
}
