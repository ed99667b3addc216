package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/distro/known"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/snapshot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/companion"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Cluster is a cluster whose creation has finished.
type Cluster struct {
	Backend
	*state.Cluster
	Record *state.Record
	Distro distro.Distribution
	// Complete are its nodes, less any that an interrupted command left incomplete.
	Complete []state.Container
	// incompleteBalancers are left by such a command too. They are not among the Containers,
	// because they may lead nowhere and would not survive a restart.
	incompleteBalancers []state.Container
}

// Planned returns the Cluster of a Record whose containers are yet to be made.
func (b Backend) Planned(record *state.Record) (*Cluster, error) {
	d, err := known.Open(record, b.Dial)
	return &Cluster{Backend: b, Cluster: &state.Cluster{Identity: record.Identity}, Record: record, Distro: d}, err
}

// Open finds a cluster, and refuses one whose creation has not finished.
func (b Backend) Open(ctx context.Context, name string) (*Cluster, error) {
	found, err := state.Find(ctx, b.Engine, name)
	if err != nil {
		return nil, err
	}
	if b, err = b.onFirstEngine(ctx, found); err != nil {
		return nil, err
	}
	if err := found.ConfirmStates(ctx); err != nil {
		return nil, err
	}
	cluster := &Cluster{Backend: b, Cluster: found}
	if cluster.Record, err = found.Record(ctx); err != nil {
		return nil, err
	}
	if cluster.Distro, err = known.Open(cluster.Record, b.Dial); err != nil {
		return nil, err
	}
	complete, err := state.Complete(ctx, found.With(state.ControlPlane, state.Worker, state.Balancer))
	if err != nil {
		return nil, err
	}
	// A create marks its control planes last.
	if len(state.WithRole(complete, state.ControlPlane)) == 0 {
		return nil, found.ErrIncomplete()
	}
	cluster.Complete = state.WithRole(complete, state.ControlPlane, state.Worker)
	if len(state.WithRole(complete, state.Balancer)) == 0 {
		cluster.incompleteBalancers, cluster.Record.BalancerPorts = found.With(state.Balancer), nil
		found.Containers = slices.DeleteFunc(found.Containers, func(c state.Container) bool { return c.Role == state.Balancer })
	}
	return cluster, nil
}

// Change runs a command that changes a cluster, with the cluster locked. The
// command may take as long as limit, and a little longer to undo itself.
func (b Backend) Change(ctx context.Context, name, command string, limit time.Duration, change func(*Cluster) error) error {
	// The container of a killed command may keep volumes in use.
	if err := snapshot.Sweep(ctx, b.Engine); err != nil {
		return err
	}
	found, err := state.Find(ctx, b.Engine, name)
	if err != nil {
		return err
	}
	if b.held != name {
		unlock, err := found.Lock(ctx, command, limit+2*time.Minute)
		if err != nil {
			return err
		}
		defer unlock()
	}
	if err := state.Settle(ctx, b.Engine, name); err != nil {
		return err
	}
	// What was found before the lock was held may be out of date.
	cluster, err := b.Open(ctx, name)
	if err != nil {
		_, err = WhyFailed(ctx, found, err)
		return err
	}
	if err := cluster.ErrOutages(cluster.Record); err != nil {
		b.Events.Warnf("%v", err)
	}
	// With the lock held, no command can still be making one.
	if err := plan.Each(cluster.incompleteBalancers, func(c state.Container) error { return c.Remove(ctx) }); err != nil {
		return err
	}
	// A killed `add port` may have left a container that the Record lacks.
	// An engine that is down may have a newer Record.
	if len(cluster.Outages) == 0 {
		if err := companion.RemoveSurplus(ctx, cluster.Cluster, cluster.Record); err != nil {
			return err
		}
	}
	_, err = WhyFailed(ctx, cluster.Cluster, change(cluster))
	return state.WithoutSecrets(err, cluster.Record.Config)
}

// Holding returns the Backend on which a command that has the cluster's lock runs other commands as its steps.
func (c *Cluster) Holding() Backend {
	b := c.Backend
	b.held = c.Name
	return b
}

// readyTimeout is how long a control plane that runs gets to say that it is ready.
const readyTimeout = 10 * time.Second

// API returns the first control plane that is ready and is not named in except, and its API.
func (c *Cluster) API(ctx context.Context, except ...string) (kube.API, state.Container, error) {
	var failures error
	idle := "none is running"
	for _, n := range state.WithRole(c.Complete, state.ControlPlane) {
		if n.Paused() {
			idle = n.Name() + " is paused"
		}
		if !n.Up() || slices.Contains(except, n.Name()) {
			continue
		}
		api, err := c.Distro.Connect(ctx, n)
		if err == nil {
			readyCtx, cancel := deadline.Within(ctx, readyTimeout)
			err = api.AwaitReady(readyCtx)
			cancel()
			if err == nil {
				return api, n, nil
			}
			api.Close()
		}
		if ctx.Err() != nil {
			return nil, n, fmt.Errorf("wait for the API server of %s: %w", n.Name(), context.Cause(ctx))
		}
		if entry, readErr := c.Distro.Credentials(ctx, n); readErr == nil && entry.Expired() {
			err = errors.New("its certificates have expired, and starting the cluster renews them")
		}
		failures = errors.Join(failures, fmt.Errorf("%s: %w", n.Name(), err))
	}
	return nil, state.Container{}, failure.WithRemedy(
		failure.Errorf(failure.ErrRefused, "no control plane of the cluster %q is ready: %w", c.Name, cmp.Or(failures, errors.New(idle))),
		"start the cluster", c.Remedy(failure.StartCluster))
}

// Node finds a node by any name that state.Cluster knows, or by the name that a patch has given its Node object.
func (c *Cluster) Node(name string) (state.Container, error) {
	n, err := c.RecordedNode(c.Record, name)
	if !errors.Is(err, failure.ErrNotFound) {
		return n, err
	}
	// Without the facts, no patched name is known.
	facts, _ := c.Distro.CreationFacts()
	for _, n := range c.Nodes() {
		if facts.ObjectName(n.Name()) == name && name != "" {
			return n, nil
		}
	}
	return n, err
}

// Select returns some nodes by name or, with no names, the nodes and the companions.
func (c *Cluster) Select(names []string) ([]state.Container, error) {
	if len(names) == 0 {
		return c.LongRunning(), nil
	}
	var nodes []state.Container
	for _, name := range names {
		n, err := c.Node(name)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(nodes, func(other state.Container) bool { return other.ID == n.ID }) {
			nodes = append(nodes, n)
		}
	}
	return nodes, nil
}
