package create

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/distro/known"
	"github.com/kjoin/kjoin/pkg/cluster/internal/hostcheck"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/snapshot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/boot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/rebuild"
	"github.com/kjoin/kjoin/pkg/config"
)

// Clone creates a cluster from a snapshot, with a config from rebuild.Config.
func Clone(ctx context.Context, b backend.Backend, from *snapshot.Source, cfg *config.Cluster, options Options) error {
	c := command{Backend: b, options: options}
	c.request = distro.Request{Cluster: b.Conventions.Identity(cfg.Name, strings.ToLower(rand.Text()[:12])), Config: cfg}
	if err := c.checkClone(ctx); err != nil {
		return err
	}
	b.Events.Noticef("Creating the cluster %q from the snapshot %s", cfg.Name, from.Name)
	saved, err := rebuild.WithImages(ctx, b, from)
	if err != nil {
		return err
	}
	if err := hostcheck.Probe(ctx, b, c.request.Cluster, cfg, saved.Bases[0].ID); err != nil {
		return err
	}
	saved.WarnOfMissingProxy(proxyFromEnvironment())
	limit, warnAfter := options.limits(b.Conventions)
	booting := boot.Options{Wait: limit, WarnAfter: warnAfter, NoWait: options.NoWait, NoKubeconfig: true}
	limited, cancel := deadline.Within(ctx, limit)
	defer cancel()
	for refused := []int{}; ; {
		c.mayRepick = len(refused)+1 < network.PortTries
		err := deadline.WithCause(limited, c.clone(limited, saved, booting, refused))
		port, _ := c.refusedPort(err)
		if err = c.conclude(ctx, err, nil); !errors.Is(err, errPortRefused) {
			return err
		}
		refused = append(refused, port)
	}
}

// checkClone makes a create's first checks, but for that of the host ports: a clone takes others where they are in use.
func (c command) checkClone(ctx context.Context) error {
	request, cfg := c.request, *c.request.Config
	request.Config, cfg.Nodes, cfg.LocalRegistry, cfg.Ports, cfg.Networking.APIServerPort = &cfg, nil, nil, nil, 0
	for _, n := range c.request.Config.Nodes {
		n.ExtraPortMappings = nil
		cfg.Nodes = append(cfg.Nodes, n)
	}
	c.request = request
	return c.checkBefore(ctx)
}

// clone makes the cluster with none of the host ports that the engine has refused.
func (c command) clone(ctx context.Context, saved rebuild.Snapshot, booting boot.Options, refused []int) error {
	var placed rebuild.Placed
	err := c.Events.In(networkStage).Step("network", "", func() (err error) { placed, err = c.placeClone(ctx, saved, refused); return err })
	if err != nil {
		return err
	}
	made, err := placed.Make(ctx)
	if err != nil {
		return err
	}
	found, err := state.Find(ctx, c.Engine, c.request.Cluster.Name)
	if err != nil {
		return err
	}
	cluster := &backend.Cluster{Backend: c.Backend, Cluster: found, Record: placed.Next, Complete: found.Nodes()}
	if cluster.Distro, err = known.Open(placed.Next, c.Dial); err != nil {
		return err
	}
	if err := placed.Boot(ctx, cluster, booting); err != nil {
		return err
	}
	return markComplete(ctx, made)
}

// placeClone claims the cluster's name and addresses, and picks its host ports.
func (c command) placeClone(ctx context.Context, saved rebuild.Snapshot, refused []int) (rebuild.Placed, error) {
	cluster, image := c.request.Cluster, saved.Bases[0].ID
	if err := cluster.ClaimName(ctx, c.Engine, image); err != nil {
		return rebuild.Placed{}, err
	}
	placement := network.Placement{
		Engine: c.Engine, Host: c.Host, Events: c.Events, Cluster: cluster, Networking: c.request.Config.Networking, Ranges: saved.Record.Ranges, Image: image,
	}
	on, err := c.cloneNetwork(ctx, placement, saved)
	ports, portsErr := rebuild.NewPorts(ctx, c.Engine, refused...)
	if err := errors.Join(err, portsErr); err != nil {
		return rebuild.Placed{}, err
	}
	access := rebuild.Access{Proxy: proxyFromEnvironment(), Registries: c.request.Config.Registries}
	return saved.Place(cluster, on, access, ports)
}

func (c command) cloneNetwork(ctx context.Context, placement network.Placement, saved rebuild.Snapshot) (state.Network, error) {
	networking, before := placement.Networking, saved.Record.Network
	if networking.Subnet != "" {
		return placement.Place(ctx, "")
	}
	if shared := c.sharedNetwork(networking); shared != "" && c.request.Cluster.Name == saved.Record.Installed().Name {
		if before.Second == shared {
			if placed, free, err := placement.PlaceAsBefore(ctx, before); free || err != nil {
				placed.Second = shared
				return placed, cmp.Or(err, network.RestoreSecond(ctx, c.Engine, placed, saved.Record.Ranges))
			}
		}
		return placement.Place(ctx, shared)
	}
	if before.Name != "kjoin-"+saved.Record.Name || before.Second != "" {
		c.Events.Noticef("the cluster gets a network of its own: on %s, its API would have the same name as that of %q",
			cmp.Or(before.Second, before.Name), saved.Record.Installed().Name)
	}
	severalMembers := len(saved.With(state.ControlPlane)) > 1
	if severalMembers || c.request.Cluster.Name == saved.Record.Name {
		if placed, free, err := placement.PlaceAsBefore(ctx, before); free || err != nil {
			return placed, err
		}
	}
	if severalMembers {
		return before, rebuild.ErrCannotMove(saved.Source)
	}
	return placement.Place(ctx, "")
}
