// Package reconcile makes a cluster match a config. It finds the least that differs, changes the settings of the
// nodes that stay, and runs other commands as its steps for the rest.
package reconcile

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/create"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/remove"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/current"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/peers"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/save"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/stack"
	"github.com/kjoin/kjoin/pkg/config"
)

// Options say how far an apply may go.
type Options struct {
	// Options are those of a create, and of the nodes that are added. Wait limits each step.
	create.Options
	// Force accepts the loss of data.
	Force bool
	// DryRun changes nothing.
	DryRun bool
}

// Result is what an apply has done, or would do.
type Result struct {
	Name    string
	Created bool
	// Changes has a phrase for each.
	Changes []string
}

// command is one apply.
type command struct {
	Result
	// current is the engine that the command was run against.
	current backend.Backend
	options Options
	asked   *config.Cluster
	stack   *stack.Stack
}

// Cluster makes the cluster of a config's name match that config, which is not resolved yet. It creates one that is absent.
func Cluster(ctx context.Context, b backend.Backend, cfg *config.Cluster, options Options) (Result, error) {
	options.PasswordVariables, options.Wait = state.PasswordVariablesOf(cfg), cmp.Or(options.Wait, deadline.DefaultWait)
	c := &command{Result: Result{Name: cmp.Or(cfg.Name, config.DefaultName)}, current: b, options: options}
	absent, err := c.isAbsent(ctx)
	if err == nil && absent {
		err = c.create(ctx, cfg)
	} else if err == nil {
		err = c.change(ctx, cfg)
	}
	return c.Result, err
}

func (c *command) change(ctx context.Context, cfg *config.Cluster) error {
	// An upgrade and its undoing take snapshots, and any other step may be repeated for each node.
	longest := 3*save.Limit + c.options.Wait*time.Duration(2*len(cfg.Nodes)+8)
	return c.current.Change(ctx, c.Name, "apply", longest, func(cluster *backend.Cluster) error {
		if err := c.read(ctx, cluster, cfg); err != nil {
			return err
		}
		for {
			done, err := c.pass(ctx, cluster)
			if done || err != nil {
				return state.WithoutSecrets(err, c.asked)
			}
			if cluster, err = cluster.Open(ctx, c.Name); err != nil {
				return err
			}
		}
	})
}

// read resolves the config, and reads its stack.
func (c *command) read(ctx context.Context, cluster *backend.Cluster, cfg *config.Cluster) error {
	if err := cluster.ErrOutages(cluster.Record); err != nil {
		return err
	}
	whole, err := current.WithSecrets(ctx, cluster, cfg)
	if err != nil {
		return err
	}
	if c.asked, err = create.Resolve(peers.WithRangesOf(cluster.Record, whole), cluster.Events); err != nil {
		return err
	}
	// A cluster keeps its version when the default moves on.
	if cfg.KubernetesVersion == "" && cfg.K0sBinary == "" {
		c.asked.KubernetesVersion = ""
	}
	if c.stack, err = stack.Read(ctx, c.asked); err != nil {
		return err
	}
	return c.stack.CheckImages(ctx, c.current)
}

// pass decides what differs, and changes it. After a step that changes the basis of the other
// decisions, it returns that it is not done.
func (c *command) pass(ctx context.Context, cluster *backend.Cluster) (done bool, _ error) {
	d, err := c.decide(ctx, cluster)
	if err != nil {
		return false, err
	}
	// The API may be down until the work that a killed apply has begun is finished.
	resumes := cluster.Record.Unfinished.ChangesSettings()
	refusal := d.check(ctx, resumes)
	said := len(c.Changes)
	for _, change := range d.describe() {
		if !slices.Contains(c.Changes[:said], change) {
			c.Changes = append(c.Changes, change)
		}
	}
	if refusal != nil || c.options.DryRun {
		return true, refusal
	}
	if news := c.Changes[said:]; len(news) > 0 {
		cluster.Events.Noticef("Changing the cluster %q:\n  %s", c.Name, strings.Join(news, "\n  "))
	}
	if err := d.prepare(ctx); err != nil {
		return false, err
	}
	switch {
	case resumes:
		return false, d.changeSettings(ctx)
	case len(d.leftovers) > 0:
		return false, remove.Nodes(ctx, d.Holding(), c.Name, d.leftovers, remove.NodeOptions{Force: true, Wait: c.options.Wait})
	case len(d.upgrading) > 0 || d.Record.Unfinished.Upgrade:
		return false, d.upgrade(ctx)
	}
	for _, step := range []func(context.Context) error{
		d.changeSettings, d.closePorts, d.addNodes, d.deleteNodes, d.changeSimulated, d.changePeers,
		d.changeStack, d.openPorts, d.writeKubeconfig,
	} {
		if err := step(ctx); err != nil {
			return false, err
		}
	}
	return true, nil
}
