package boot

import (
	"context"
	"fmt"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/kubeconfig"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// renew renews a booted node's certificates where they run out and, with forHost, the
// one in the host's kubeconfig too. n still has the state in which the command found it.
func (p *startPlan) renew(ctx context.Context, n state.Container, controlPlanes []state.Container, forHost bool) (startedNode, error) {
	renewal, err := p.Distro.RenewCertificates(ctx, n, controlPlanes)
	if err != nil {
		return startedNode{}, err
	}
	for _, warning := range renewal.Warnings {
		p.Events.Warnf("%s: %s", n.Name(), warning)
	}
	if renewal.Renewed > 0 {
		// Its kubelet and its control plane have started again.
		n.StartedAt = renewal.Now
		verb := "expired"
		if renewal.Expiry.After(renewal.Now) {
			verb = "would have expired"
		}
		p.Events.Noticef("renewed the certificates of %s, which %s on %s", n.Name(), verb, distro.Date(renewal.Expiry))
	}
	started := startedNode{Container: n, awake: n.StartedAt}
	if n.Paused() {
		started.awake = renewal.Now
	}
	if forHost {
		err = p.renewKubeconfig(ctx, n, renewal)
	}
	return started, err
}

// renewKubeconfig looks at the host's kubeconfig even if the node had nothing to renew:
// an earlier start may have used another file. A file that cannot be changed fails the
// command only at its end, so that the cluster still starts.
func (p *startPlan) renewKubeconfig(ctx context.Context, controlPlane state.Container, renewal distro.Renewal) error {
	var files []string
	export := p.Remedy(failure.ExportKubeconfig)
	if !p.options.NoKubeconfig {
		entry, err := p.Distro.Credentials(ctx, controlPlane)
		if err != nil {
			return err
		}
		entry.Name = p.Context
		client := func() (kubeconfig.Entry, error) { return p.Distro.ForClients(ctx, controlPlane, entry) }
		if files, err = kubeconfig.RenewClient(ctx, p.options.Kubeconfig, entry, renewal.Now, client); err != nil {
			err = fmt.Errorf("the cluster has started, but the certificate in your kubeconfig could not be renewed: %w", err)
			p.kubeconfigErr = failure.WithRemedy(err, "export it again", export)
			return context.Cause(ctx)
		}
	}
	if len(files) > 0 {
		p.Events.Noticef("renewed the certificate in %s; any copy of that kubeconfig still has the old one", strings.Join(files, ", "))
	} else if renewal.Renewed > 0 {
		p.Events.Advisef(event.Notice, export, "a kubeconfig from before the renewal still has the old certificate; export it again")
	}
	return nil
}
