package upgrade

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/retry"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/boot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/transfer"
)

const (
	// budgetPatience is how long a disruption budget may block the trial of a drain.
	budgetPatience = 10 * time.Second
	// addonsPatience is how long kube-proxy and CoreDNS get to show that they have all their pods before an upgrade.
	addonsPatience = 10 * time.Second
	// balancerLag is how long after an API server is ready the load balancer uses it again.
	balancerLag = 2 * time.Second
)

// run upgrades the nodes one at a time, and waits until the cluster is usable.
func (u *upgrade) run(ctx context.Context) (err error) {
	source, err := transfer.Open(ctx, u.Engine, u.base)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, source.Close(ctx)) }()
	with := u.steps(distro.Upgrade{Distribution: u.Distro, Version: u.base.Version, From: source})
	if controlPlanes := state.WithRole(u.nodes, state.ControlPlane); len(controlPlanes) > 0 {
		if err := u.controlPlanes(ctx, with, controlPlanes); err != nil {
			return err
		}
	}
	for _, n := range state.WithRole(u.nodes, state.Worker) {
		if err := u.step(ctx, "upgrade", n.Name(), func(ctx context.Context) error { return u.worker(ctx, with, n) }); err != nil {
			return err
		}
	}
	if err := u.step(ctx, "wait for the add-ons", "", u.awaitAddons); err != nil {
		return err
	}
	// The drains may have left all of CoreDNS on one node.
	options := boot.Options{Wait: u.limit, NoKubeconfig: true, SpreadDNS: true}
	if err := boot.Start(ctx, u.Cluster, u.LongRunning(), options); err != nil {
		return err
	}
	return state.UpdateRecord(ctx, u.Engine, u.Name, u.record)
}

func (u *upgrade) step(ctx context.Context, name, node string, work func(context.Context) error) error {
	return u.Events.Step(name, node, func() error { return u.limited(ctx, work) })
}

func (u *upgrade) controlPlanes(ctx context.Context, with distro.UpgradeSteps, nodes []state.Container) error {
	err := u.Events.Stage("copy the new images to the nodes", func(events event.Sink) error {
		for _, n := range u.Nodes() {
			copyImages := func(ctx context.Context) error { return with.CopyImages(ctx, n) }
			if err := events.Step("copy images", n.Name(), func() error { return u.limited(ctx, copyImages) }); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	all := u.With(state.ControlPlane)
	begun := slices.ContainsFunc(all, func(n state.Container) bool { return u.Record.VersionOf(n) == u.base.Version })
	var balancer netip.Addr
	if balancers := u.With(state.Balancer); len(balancers) > 0 && len(all) > 1 {
		balancer = balancers[0].Addresses[0]
	}
	for i, n := range nodes {
		err := u.step(ctx, "upgrade", n.Name(), func(ctx context.Context) error {
			if i > 0 {
				time.Sleep(balancerLag)
			}
			return u.controlPlane(ctx, with, n, i == 0 && !begun, balancer)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (u *upgrade) controlPlane(ctx context.Context, with distro.UpgradeSteps, n state.Container, first bool, balancer netip.Addr) error {
	api, err := u.Distro.Connect(ctx, n)
	if err != nil {
		return err
	}
	defer api.Close()
	if first {
		if err := with.PrepareSettings(ctx, api, u.Host.CgroupV1); err != nil {
			return err
		}
	}
	if err := with.UpgradeNode(ctx, n, first, balancer); err != nil {
		return err
	}
	if err := with.AdjustAddons(ctx, api); err != nil {
		return err
	}
	return u.awaitKubelet(ctx, api, n)
}

func (u *upgrade) worker(ctx context.Context, with distro.UpgradeSteps, n state.Container) error {
	object := u.objects[n.ID]
	return u.withAPI(ctx, func(api kube.API) error {
		if err := api.EditNode(ctx, object.Name, kube.NodeEdit{Unschedulable: new(true)}); err != nil {
			return err
		}
		// A budget may block until the pods of the worker before are ready again.
		if err := api.Drain(ctx, object.Name, kube.DrainOptions{KeepUnmanaged: true, BlockedLimit: u.limit / 2}); err != nil {
			return err
		}
		if err := with.UpgradeNode(ctx, n, false, netip.Addr{}); err != nil {
			return err
		}
		if err := u.awaitKubelet(ctx, api, n); err != nil {
			return err
		}
		return api.EditNode(ctx, object.Name, kube.NodeEdit{Unschedulable: &object.Cordoned})
	})
}

// awaitKubelet returns when the new kubelet has reported, and the node is as ready as it was.
func (u *upgrade) awaitKubelet(ctx context.Context, api kube.API, n state.Container) error {
	before := u.objects[n.ID]
	return retry.Until(ctx, 250*time.Millisecond, func() error {
		objects, err := api.Nodes(ctx)
		if now, _ := kube.FindNode(objects, before.Name, nil); err == nil && (now.Version != u.base.Version || before.Ready && !now.Ready) {
			return fmt.Errorf("its kubelet has not reported that it is ready in %s", u.base.Version)
		}
		return err
	})
}

// awaitAddons waits for the new pods of kube-proxy and CoreDNS, unless those lacked
// pods before, as they do without a network plugin.
func (u *upgrade) awaitAddons(ctx context.Context) error {
	if !u.addonsWereReady {
		u.Events.Noticef("not waiting for kube-proxy and CoreDNS: they lacked pods before the upgrade")
		return nil
	}
	return u.withAPI(ctx, func(api kube.API) error { return api.AwaitAddons(ctx) })
}

// record notes the nodes' versions. Once every control plane has the new one, so does a node that is added.
func (u *upgrade) record(record *state.Record) {
	for _, n := range u.nodes {
		record.SetVersion(n, u.base.Version)
	}
	if len(state.WithRole(u.nodes, state.ControlPlane)) == 0 ||
		slices.ContainsFunc(u.With(state.ControlPlane), func(n state.Container) bool { return record.VersionOf(n) != u.base.Version }) {
		return
	}
	record.Config.KubernetesVersion = u.base.Version
	for i := range record.Images {
		record.Images[i], record.Config.Nodes[i].Image = u.base, ""
	}
}
