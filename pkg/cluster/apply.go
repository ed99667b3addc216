package cluster

import (
	"cmp"
	"context"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/create"
	"github.com/kjoin/kjoin/pkg/cluster/internal/reconcile"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/current"
	"github.com/kjoin/kjoin/pkg/config"
)

// ApplyOptions say how far an apply may go. The zero value is ready to use.
type ApplyOptions struct {
	// DryRun returns the changes, and makes none.
	DryRun bool
	// Force accepts the loss of data: that of a node which leaves, of a claim, a namespace or a
	// CRD which leaves the stack, of the local registry, and of files that a new mount hides.
	Force bool
	// Wait is the time limit of each step, such as changing one node. 0 is five minutes.
	Wait time.Duration
	// Kubeconfig is the file that gets the cluster's entry if it has none. Empty follows kubectl's rule.
	Kubeconfig string
	// NoKubeconfig changes no file.
	NoKubeconfig bool
	// LogDir is where logs are saved if a create or a new node fails. Empty is kjoin-NAME-logs in the working folder.
	LogDir string
}

// Applied is what an apply has done or, in a dry run, would do.
type Applied struct {
	// Cluster is the one that the config names.
	Cluster *Cluster
	// Created says that it was absent.
	Created bool
	// Changes has a phrase for each, for people to read. It is empty if the cluster matched the config.
	Changes []string
}

// Apply makes a cluster match a config with the least that works, and creates it if it is absent. Objects, volumes,
// loaded images, addresses and kubeconfigs stay. A nil cfg is one control plane.
//
// It fails with [ErrRefused], and has then changed nothing, if the config changes what a cluster keeps for life, or
// would lose data. Settings that break the cluster are undone. After any other failure, calling it again finishes
// the work. With an error, the result has the changes that were intended.
func (p *Provider) Apply(ctx context.Context, cfg *config.Cluster, options ApplyOptions) (Applied, error) {
	defer nodeimage.Use()()
	result, err := reconcile.Cluster(ctx, p.backend, cmp.Or(cfg, &config.Cluster{}), reconcile.Options{
		Options: create.Options{Wait: options.Wait, Kubeconfig: options.Kubeconfig, NoKubeconfig: options.NoKubeconfig, LogDir: options.LogDir},
		Force:   options.Force, DryRun: options.DryRun,
	})
	return Applied{Cluster: &Cluster{provider: p, name: result.Name}, Created: result.Created, Changes: result.Changes}, err
}

// Config returns the cluster as a config for Create and Apply, with the nodes and ports that it has now. It has no
// defaults and no secrets: a registry's password is a PasswordEnv, and any other secret is the word REDACTED.
// An Apply to the same cluster keeps both.
func (c *Cluster) Config(ctx context.Context) (*config.Cluster, error) {
	cluster, err := c.provider.backend.Open(ctx, c.name)
	if err != nil {
		return nil, err
	}
	return current.Config(ctx, cluster)
}
