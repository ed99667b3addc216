package reconcile

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/kubeconfig"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/companion"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/current"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/peers"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/simulated"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// decision is how a locked cluster differs from a config.
type decision struct {
	*command
	*backend.Cluster
	// target is the config as the cluster is to store it, and images has the base of each of its nodes.
	target config.Cluster
	images []state.Image

	// staying has the control planes first. adding has the indexes of the target's other nodes.
	staying []*member
	adding  []int
	leaving []current.Node
	// leftovers name the nodes that a killed command has half made or half deleted, or whose containers are gone.
	leftovers []string
	// upgrading names the nodes that go to the version upgradeTo, of the base upgradeFrom.
	upgrading   []string
	upgradeTo   string
	upgradeFrom nodeimage.Wanted

	before, after *side
	work          state.Work
	ports         portChanges
	stackChanges  stackChanges
	peers         []state.Peer
	simulated     simulated.Changes
	// fixed names what the config would change, and cannot.
	fixed []string
}

// member is a node that stays.
type member struct {
	current.Node
	// index is that of its part of the target.
	index   int
	details engine.Details
	// host is its engine.
	host engine.Info
}

func (d *decision) wanted(m *member) config.Node { return d.target.Nodes[m.index] }

// decide asks only the engine and the nodes' files, and refuses a config that the cluster cannot take.
func (c *command) decide(ctx context.Context, cluster *backend.Cluster) (*decision, error) {
	d := &decision{command: c, Cluster: cluster}
	if err := d.decideTarget(ctx); err != nil {
		return nil, err
	}
	if err := d.decideNodes(ctx); err != nil {
		return nil, err
	}
	// Another distribution has other settings and other versions.
	if d.target.Distribution == d.Record.Config.Distribution {
		if err := d.decideVersions(ctx); err != nil {
			return nil, err
		}
		if err := d.decideWork(); err != nil {
			return nil, err
		}
	}
	if len(d.fixed) > 0 {
		err := failure.Errorf(failure.ErrRefused, "the config changes what the cluster %q keeps for life:\n  %s",
			cluster.Name, strings.Join(state.Union(d.fixed), "\n  "))
		return nil, failure.WithRemedy(err, "take those changes back, or delete the cluster and apply the config again", d.Remedy(failure.DeleteCluster))
	}
	d.decidePorts()
	var err error
	d.peers, err = peers.Decide(ctx, cluster, d.target.Connect)
	return d, cmp.Or(err, simulated.Check(d.target.Networking, d.Record.Ranges, d.target.SimulatedNodes))
}

// refresh reads the cluster again, after a step has changed it.
func (d *decision) refresh(ctx context.Context) error {
	cluster, err := d.Open(ctx, d.Record.Name)
	if err != nil {
		return err
	}
	d.Cluster = cluster
	for _, m := range d.staying {
		if m.Container, err = cluster.Node(m.Name()); err != nil {
			return err
		}
	}
	return nil
}

// update changes the Record. An interrupt must not leave its copies half written.
func (d *decision) update(ctx context.Context, change func(*state.Record)) error {
	ctx, cancel := deadline.ForCleanup(ctx, time.Minute)
	defer cancel()
	if err := state.UpdateRecord(ctx, d.Engine, d.Record.Name, change); err != nil {
		return err
	}
	return d.refresh(ctx)
}

// limited runs one step within the time limit.
func (d *decision) limited(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := deadline.Within(ctx, d.options.Wait)
	defer cancel()
	return deadline.WithCause(ctx, work(ctx))
}

// withAPI connects anew each time, since the API servers restart.
func (d *decision) withAPI(ctx context.Context, work func(context.Context, kube.API, state.Container) error) error {
	return d.limited(ctx, func(ctx context.Context) error {
		api, via, err := d.API(ctx)
		if err != nil {
			return err
		}
		defer api.Close()
		return work(ctx, api, via)
	})
}

// prepare pulls or builds the images that the steps need, before any of them changes the cluster.
func (d *decision) prepare(ctx context.Context) error {
	if d.work.Companions {
		if err := d.Images.FindCompanions(ctx, companion.Programs(companion.Of(d.after.record))...); err != nil {
			return err
		}
	}
	if len(d.simulated.Create) > 0 {
		if err := d.Images.FindCompanions(ctx, nodeimage.Kwok()); err != nil {
			return err
		}
	}
	if d.stackChanges.addons && d.stack.AddonImages == nil {
		if err := d.stack.FindAddons(ctx, d.current.Images, cmp.Or(d.upgradeTo, d.Record.VersionOf(d.Complete[0]))); err != nil {
			return err
		}
	}
	return d.tryContainers(ctx)
}

// writeKubeconfig leaves an entry that exists as it is, and so the current context too.
func (d *decision) writeKubeconfig(ctx context.Context) error {
	if d.options.NoKubeconfig {
		return nil
	}
	if found, err := kubeconfig.Has(ctx, d.options.Kubeconfig, d.Context); found || err != nil {
		return err
	}
	entry, err := d.HostEntry(ctx)
	if err == nil {
		_, err = kubeconfig.Write(ctx, d.options.Kubeconfig, entry)
	}
	return err
}
