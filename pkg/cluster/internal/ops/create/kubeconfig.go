package create

import (
	"context"
	"fmt"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/kubeconfig"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// writeKubeconfig adds the cluster to the user's kubeconfig.
func (c command) writeKubeconfig(ctx context.Context) error {
	entry, err := c.hostEntry(ctx)
	if err != nil {
		return err
	}
	_, err = kubeconfig.Write(ctx, c.options.Kubeconfig, entry)
	return err
}

// announceBalancer moves the host's kubeconfig to a new load balancer, if the command has made one.
// Docker cannot move a published port from one container to another.
func (c command) announceBalancer(ctx context.Context) error {
	if !c.makesBalancer {
		return nil
	}
	return c.Events.In(kubeconfigStage).Step("kubeconfig", "", func() error { return c.updateKubeconfig(ctx) })
}

func (c command) updateKubeconfig(ctx context.Context) error {
	entry, err := c.hostEntry(ctx)
	if err != nil {
		return err
	}
	advice, remedy := "export the kubeconfig again", c.request.Cluster.Remedy(failure.ExportKubeconfig)
	if !c.options.NoKubeconfig {
		updated, err := kubeconfig.Update(ctx, c.options.Kubeconfig, entry)
		if err != nil {
			return err
		}
		if updated {
			advice, remedy = "your kubeconfig is updated, but copies of it are not", failure.Remedy{}
		}
	}
	c.Events.Advisef(event.Warning, remedy, "the API is now at %s, behind a load balancer; %s", entry.Server, advice)
	return nil
}

func (c command) hostEntry(ctx context.Context) (kubeconfig.Entry, error) {
	cluster, err := c.Open(ctx, c.request.Cluster.Name)
	if err != nil {
		return kubeconfig.Entry{}, err
	}
	return cluster.HostEntry(ctx)
}

// withoutKubeconfig returns the error of a command that has done all but write the
// kubeconfig. That is no reason to undo it.
func (c command) withoutKubeconfig(err error, done string) error {
	failed := failure.Describe(err)
	failed.Err = fmt.Errorf("%s, but your kubeconfig was not changed: %w", done, failed.Err)
	failed.Fix = strings.TrimPrefix(failed.Fix+"; then export the kubeconfig", "; then ")
	failed.Remedy = c.request.Cluster.Remedy(failure.ExportKubeconfig)
	return failed
}
