// Package create makes clusters and adds nodes to them. It decides which step runs
// on which node after which others, and undoes a command that fails.
package create

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/hostcheck"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/kubeconfig"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/spread"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/stack"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// command is what a create or an add has decided before it changes anything.
type command struct {
	// Backend is that of the first of the engines, and current is the one that the command was run against.
	backend.Backend
	current backend.Backend
	engines spread.Engines
	options Options
	request distro.Request
	facts   distro.Facts
	attempt *network.Attempt
	// stack is set for a create that installs Kubernetes.
	stack *stack.Stack
	// kubelet, if set, is the base whose kubelet the nodes get in place of their own.
	kubelet state.Image
	// makesBalancer says that the command makes the cluster's load balancer.
	makesBalancer bool
	// warnAfter, if not 0, limits the waits for readiness. Exceeding it only warns.
	warnAfter time.Duration
}

// source is where the nodes of a new cluster get their state: from an installation, or from a snapshot.
type source interface {
	// check refuses what is wrong without asking an engine.
	check(context.Context, command) (command, error)
	// findImages announces the create, and gives each node its base. It pulls or builds what the engines lack.
	findImages(context.Context, command) (command, error)
	// place claims the cluster's addresses and picks its host ports.
	place(context.Context, command) (build, error)
}

// build makes the containers of a cluster that has its place, and waits until it is usable.
// If it opens the cluster to joins, it passes the API to onConnect.
type build func(ctx context.Context, onConnect func(kube.API)) error

// create makes a cluster of a resolved config, or else removes what it has made.
func create(ctx context.Context, b backend.Backend, cfg *config.Cluster, options Options, from source) error {
	limit, warnAfter := options.limits(b.Conventions)
	c := command{current: b, options: options, request: newRequest(b, cfg, options), warnAfter: warnAfter}
	c, err := c.onEngines(ctx)
	if err != nil {
		return err
	}
	if c, err = from.check(ctx, c); err != nil {
		return err
	}
	if err := c.checkBefore(ctx); err != nil {
		return err
	}
	if c, err = from.findImages(ctx, c); err != nil {
		return err
	}
	err = c.engines.Each(cfg, c.request.Nodes, func(e *spread.Engine, part *config.Cluster) error {
		return hostcheck.Probe(ctx, e.Backend, c.request.Cluster, part, cmp.Or(e.Base, c.baseID()))
	})
	if err != nil {
		return err
	}
	return network.RetryPorts(ctx, c.Events, cfg, func(attempt *network.Attempt) error {
		c.attempt = attempt
		return c.makeOrUndo(ctx, from, limit)
	})
}

// checkBefore makes the checks that need no image.
func (c command) checkBefore(ctx context.Context) error {
	if !c.options.NoKubeconfig {
		if err := kubeconfig.Check(c.options.Kubeconfig); err != nil {
			return err
		}
	}
	return c.engines.Each(c.request.Config, c.request.Nodes, func(e *spread.Engine, part *config.Cluster) error {
		err := c.request.Cluster.CheckNameFree(ctx, e.Engine)
		if errors.Is(err, failure.ErrExists) && e.Name != "" {
			// The current engine does not know that cluster, so a plain delete would not find it.
			return failure.WithFix(failure.Errorf(failure.ErrExists, "%v", err),
				"choose another name, or delete that cluster with DOCKER_CONTEXT="+e.Name)
		}
		if err != nil {
			return err
		}
		return hostcheck.Before(e.Backend, part)
	})
}

// makeOrUndo makes the cluster and writes its kubeconfig, or else removes what it has made.
func (c command) makeOrUndo(ctx context.Context, from source, limit time.Duration) error {
	limited, cancel := deadline.Within(ctx, limit)
	defer cancel()
	// api is set once the API server has started. Undoing needs it to revoke the tokens.
	var api kube.API
	err := c.make(limited, from, func(connected kube.API) { api = connected })
	if api != nil {
		defer api.Close()
	}
	if err != nil {
		return c.undoCreate(ctx, deadline.WithCause(limited, err), api)
	}
	if c.options.NoKubeconfig {
		return nil
	}
	err = c.Events.In(kubeconfigStage).Step("kubeconfig", "", func() error { return c.writeKubeconfig(ctx) })
	switch {
	case err == nil:
		return nil
	case ctx.Err() == nil:
		return c.withoutKubeconfig(err, "the cluster is running")
	}
	return c.undoCreate(ctx, err, api)
}

// make claims the cluster's name and its place, and builds it.
func (c command) make(ctx context.Context, from source, onConnect func(kube.API)) error {
	if err := c.startReapers(ctx); err != nil {
		return err
	}
	if err := c.engines.Mark(ctx, c.current.Engine, c.request.Cluster); err != nil {
		return err
	}
	// This is no step, because losing the name is no failure of a create that accepts the winner's cluster.
	if err := c.request.Cluster.ClaimName(ctx, c.Engine, c.baseID()); err != nil {
		return err
	}
	defer c.engines.Release(ctx)
	var build build
	err := c.Events.In(networkStage).Step("network", "", func() (err error) {
		build, err = from.place(ctx, c)
		return err
	})
	if err != nil {
		return err
	}
	if err := build(ctx, onConnect); err != nil {
		return err
	}
	// A create that has lost the race for the name may have taken the marks for its own.
	return c.engines.Mark(ctx, c.current.Engine, c.request.Cluster)
}
