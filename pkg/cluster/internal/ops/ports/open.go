package ports

import (
	"context"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/boot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/companion"
	"github.com/kjoin/kjoin/pkg/config"
)

// add publishes ports, or else takes back what it has done.
func add(ctx context.Context, cluster *backend.Cluster, ports []state.Port) error {
	stored, err := open(ctx, cluster, ports)
	if err == nil {
		return nil
	}
	if err := undoOpen(ctx, cluster, stored); err != nil {
		cluster.Events.Warnf("the port could not be taken back; delete it if it is listed: %v", err)
	}
	return err
}

// open creates the ports' containers, stores the ports, and only then starts the containers. So wherever
// the command is killed, a port is listed or closed. It reports whether a copy of the Record may have the ports.
func open(ctx context.Context, cluster *backend.Cluster, ports []state.Port) (stored bool, err error) {
	isNew := func(c companion.Companion) bool {
		return slices.ContainsFunc(ports, func(port state.Port) bool { return cluster.ForwarderName(port) == c.Name })
	}
	next := *cluster
	next.Record = new(*cluster.Record)
	next.Record.Ports = slices.Concat(cluster.Record.Ports, ports)
	made, err := boot.Companions{Cluster: &next, Only: isNew, Stopped: true}.Run(ctx)
	if err != nil {
		return false, err
	}
	// The engine restarts only a container that has run before.
	if err := plan.Each(made, func(c state.Container) error { return c.MarkComplete(ctx) }); err != nil {
		return false, err
	}
	if err := store(ctx, cluster, next.Record.Ports); err != nil {
		return true, err
	}
	now, err := cluster.Open(ctx, cluster.Name)
	if err != nil {
		return true, err
	}
	p := plan.Plan{Stage: "publish the ports"}
	boot.Companions{Cluster: now, Only: isNew}.Ensure(&p, nil, nil).Await(&p, plan.Given(now.Complete))
	return true, p.Run(ctx, cluster.Events)
}

func undoOpen(ctx context.Context, cluster *backend.Cluster, stored bool) error {
	ctx, cancel := deadline.ForCleanup(ctx, cleanupTimeout)
	defer cancel()
	found, err := state.Find(ctx, cluster.Engine, cluster.Name)
	if err != nil {
		return err
	}
	// A port whose container could not be removed may be open, so it stays listed.
	if err := companion.RemoveSurplus(ctx, found, cluster.Record); err != nil || !stored {
		return err
	}
	return store(ctx, cluster, cluster.Record.Ports)
}

func store(ctx context.Context, cluster *backend.Cluster, ports []state.Port) error {
	// An interrupt must not leave the Record's copies half written.
	ctx, cancel := deadline.ForCleanup(ctx, cleanupTimeout)
	defer cancel()
	return state.UpdateRecord(ctx, cluster.Engine, cluster.Name, func(record *state.Record) { record.Ports = ports })
}

// dropUnopened forgets each of the asked ports whose container has never run or is gone.
// A killed command leaves such a port, and must be able to run again.
func dropUnopened(ctx context.Context, cluster *backend.Cluster, mappings []config.PortMapping) error {
	keep := slices.DeleteFunc(slices.Clone(cluster.Record.Ports), func(port state.Port) bool {
		asked := slices.ContainsFunc(mappings, func(m config.PortMapping) bool {
			return int(m.HostPort) == port.HostPort
		})
		forwarders := cluster.Named(cluster.ForwarderName(port)).Containers
		return asked && (len(forwarders) == 0 || forwarders[0].State == "created")
	})
	if len(keep) == len(cluster.Record.Ports) {
		return nil
	}
	return TakeBack(ctx, cluster, keep)
}

// TakeBack closes and forgets all ports of a locked cluster but some.
func TakeBack(ctx context.Context, cluster *backend.Cluster, keep []state.Port) error {
	cluster.Record.Ports = keep
	// The containers go first, so that a command that is cut short can be run again.
	if err := companion.RemoveSurplus(ctx, cluster.Cluster, cluster.Record); err != nil {
		return err
	}
	return store(ctx, cluster, keep)
}
