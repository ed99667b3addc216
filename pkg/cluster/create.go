package cluster

import (
	"context"
	"os"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/create"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/lifecycle"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/remove"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/peers"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/temporary"
	"github.com/kjoin/kjoin/pkg/config"
)

// CreateOptions say how to create a cluster. The zero value is ready to use.
type CreateOptions struct {
	// Wait is the time limit, counted from when the images exist. 0 is five minutes.
	Wait time.Duration
	// NoWait returns once the nodes have joined, before the cluster is usable.
	NoWait bool
	// Kubeconfig is the file that gets the cluster's entry. Empty follows kubectl's rule.
	Kubeconfig string
	// NoKubeconfig writes no file.
	NoKubeconfig bool
	// IfAbsent accepts a cluster of that name that exists and is usable. One that differs from the
	// config is an [ErrRefused]. It waits for another command that is creating or changing that cluster.
	IfAbsent bool
	// Retain keeps a cluster whose creation failed.
	Retain bool
	// LogDir is where logs are saved on failure. Empty is kjoin-NAME-logs in the working folder.
	LogDir string
	// Token is the bootstrap token with which nodes join. It is revoked afterwards.
	Token string
	// Temporary ties the cluster to this process, and to any other that calls [Cluster.Hold]. When they have all
	// ended, however they end, the cluster stops. No restart of the engine starts it, and Prune or the next create
	// of a temporary cluster removes it. A snapshot named CLUSTER.temporary is removed with it.
	Temporary bool
	// Linger keeps a temporary cluster running that long after its last holder has ended, in whole seconds, so
	// that another process can take it over. If none does, the cluster is removed.
	Linger time.Duration
}

func (o CreateOptions) internal() create.Options {
	return create.Options{
		Wait: o.Wait, NoWait: o.NoWait, Kubeconfig: o.Kubeconfig, NoKubeconfig: o.NoKubeconfig,
		Retain: o.Retain, LogDir: o.LogDir, Token: o.Token, Temporary: o.Temporary, Linger: o.Linger,
	}
}

// Create creates a cluster and returns when it is usable: every node is Ready,
// the default service account exists, cluster DNS answers and the config's stack is ready.
// If that fails it saves the logs and removes what it made. A nil cfg is one control plane.
func (p *Provider) Create(ctx context.Context, cfg *config.Cluster, options CreateOptions) (*Cluster, error) {
	defer nodeimage.Use()()
	cfg, err := peers.WithFreeRanges(ctx, p.backend, cfg)
	if err != nil {
		return nil, err
	}
	resolved, err := create.Resolve(cfg, p.backend.Events)
	if err != nil {
		return nil, err
	}
	internal := options.internal()
	internal.PasswordVariables = state.PasswordVariablesOf(cfg)
	makeIt := func() error { return create.Cluster(ctx, p.backend, resolved, internal) }
	if err := p.ensureAsked(ctx, lifecycle.Asked{Cluster: resolved}, options, makeIt); err != nil {
		return nil, err
	}
	return &Cluster{provider: p, name: resolved.Name}, nil
}

// ensureAsked makes a cluster or, with IfAbsent, accepts one of its name.
func (p *Provider) ensureAsked(
	ctx context.Context, asked lifecycle.Asked, options CreateOptions, makeIt func() error,
) error {
	if err := options.checkLifetime(); err != nil {
		return err
	}
	if options.Temporary {
		temporary.Sweep(ctx, p.backend)
	}
	if !options.IfAbsent {
		return makeIt()
	}
	waiting := lifecycle.StartOptions{Wait: options.Wait, NoWait: options.NoWait, Kubeconfig: options.Kubeconfig, NoKubeconfig: options.NoKubeconfig}
	existed, err := lifecycle.Ensure(ctx, p.backend, asked, waiting, makeIt)
	if err == nil && existed && !options.NoKubeconfig {
		found := &Cluster{provider: p, name: asked.Name}
		_, err = found.ExportKubeconfig(ctx, KubeconfigOptions{Path: options.Kubeconfig})
	}
	return err
}

// DryRun returns, as YAML, a config with its defaults applied and each node's
// documents for the distribution, and the warnings that Create would give about them. It needs
// no engine: placeholders stand for what only Docker can decide, and for secrets.
// The version is the one that the source in KJOIN_IMAGE_SOURCE would be asked for first.
func DryRun(cfg *config.Cluster, options CreateOptions) (documents []byte, warnings []string, err error) {
	collect := func(e event.Event) { warnings = append(warnings, e.Message) }
	resolved, err := create.Resolve(cfg, collect)
	if err != nil {
		return nil, warnings, err
	}
	if len(resolved.Connect) > 0 && (cfg.Networking.PodSubnet == "" || cfg.Networking.ServiceSubnet == "") {
		warnings = append(warnings, "a create picks free pod and service ranges for a connected cluster, "+
			"in place of the default ones that are shown")
	}
	source, err := nodeimage.ParseSource(os.Getenv(imageSourceVariable))
	if err == nil {
		resolved.KubernetesVersion, err = source.Preferred(resolved.KubernetesVersion)
	}
	if err == nil {
		documents, err = create.DryRun(resolved, options.internal(), collect)
	}
	return documents, warnings, err
}

// DeleteOptions say which kubeconfig loses a deleted cluster's entry.
type DeleteOptions struct {
	// Kubeconfig is the file. Empty follows kubectl's rule.
	Kubeconfig string
	// NoKubeconfig changes no file.
	NoKubeconfig bool
}

// Delete removes a cluster in any state, with its containers, volumes, network
// and kubeconfig entry. It reports whether there was one; none is no error.
func (p *Provider) Delete(ctx context.Context, name string, options DeleteOptions) (existed bool, err error) {
	return remove.Cluster(ctx, p.backend, name, remove.ClusterOptions(options))
}
