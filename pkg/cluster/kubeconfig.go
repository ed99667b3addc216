package cluster

import (
	"context"

	"k8s.io/client-go/rest"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/kubeconfig"
)

// KubeconfigOptions say which kubeconfig is meant.
type KubeconfigOptions struct {
	// Internal gives the one for containers on the cluster's network.
	Internal bool
	// Path is the file that ExportKubeconfig writes. Empty follows kubectl's rule.
	Path string
}

func (c *Cluster) entry(ctx context.Context, internal bool) (kubeconfig.Entry, error) {
	cluster, err := c.provider.backend.Open(ctx, c.name)
	if err != nil {
		return kubeconfig.Entry{}, err
	}
	if internal {
		return cluster.InternalEntry(ctx)
	}
	return cluster.HostEntry(ctx)
}

// Kubeconfig returns an administrator's kubeconfig for the cluster.
func (c *Cluster) Kubeconfig(ctx context.Context, options KubeconfigOptions) ([]byte, error) {
	entry, err := c.entry(ctx, options.Internal)
	if err != nil {
		return nil, err
	}
	return entry.Marshal()
}

// ExportKubeconfig merges the cluster's entry into a kubeconfig file, makes it
// the current context, and returns that context's name.
func (c *Cluster) ExportKubeconfig(ctx context.Context, options KubeconfigOptions) (string, error) {
	entry, err := c.entry(ctx, options.Internal)
	if err != nil {
		return "", err
	}
	_, err = kubeconfig.Write(ctx, options.Path, entry)
	return entry.Name, err
}

// RESTConfig returns an administrator's client settings. Ask again after adding
// a second control plane, which moves the API to another port.
func (c *Cluster) RESTConfig(ctx context.Context) (*rest.Config, error) {
	entry, err := c.entry(ctx, false)
	if err != nil {
		return nil, err
	}
	return entry.RESTConfig(), nil
}
