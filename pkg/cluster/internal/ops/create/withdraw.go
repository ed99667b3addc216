package create

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/etcd"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/create/actions"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/retry"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
)

// How long etcd gets to let new members go: when their nodes can run, and when they cannot.
const (
	quorumPatience = 40 * time.Second
	lostPatience   = 5 * time.Second
)

// withdraw removes nodes that may have joined.
func (j *job) withdraw(ctx context.Context, made *state.Cluster) error {
	if len(j.controlPlanes()) > 0 && !j.Record.Facts.ExternalEtcd {
		if err := j.leaveEtcd(ctx, made.With(state.ControlPlane)); err != nil {
			return err
		}
	}
	if err := made.Remove(ctx, j.Engine); err != nil {
		return err
	}
	return plan.Each(j.nodes, func(node *actions.Node) error { return j.API.DeleteNode(ctx, node.Kubeadm.RegisteredName) })
}

// leaveEtcd removes the new members. One that votes must leave while it runs, or
// it may take the quorum with it, so a node that has died is started again.
func (j *job) leaveEtcd(ctx context.Context, containers []state.Container) error {
	client := backend.Etcd(j.Engine, j.Record, j.Source.ID, j.Source.Slot)
	isNew := func(member etcd.Member) bool {
		return slices.ContainsFunc(j.controlPlanes(), func(node *actions.Node) bool { return member.At(j.Record.Network.Node(node.Slot)) })
	}
	for _, node := range containers {
		// This fails where there is nothing to end.
		_ = j.Engine.Exec(ctx, node.ID, engine.Command{Args: []string{"pkill", "-KILL", "-x", "kubeadm"}})
	}
	began := time.Now()
	err := retry.Until(ctx, etcd.Pause, func() error {
		err := client.TryRemove(ctx, isNew)
		if err == nil {
			return nil
		}
		patience := quorumPatience
		if plan.Each(containers, func(node state.Container) error { return j.Engine.Start(ctx, node.ID) }) != nil || len(containers) == 0 {
			patience = lostPatience
		}
		if time.Since(began) > patience {
			return retry.Stop(err)
		}
		return err
	})
	if err == nil {
		return nil
	}
	// With two or more old members, those are a quorum, and something else is wrong.
	if members, listErr := client.Members(ctx); listErr != nil || len(slices.DeleteFunc(members, isNew)) != 1 || client.Check(ctx) == nil {
		return errors.Join(err, listErr)
	}
	j.Events.Warnf("etcd lost its quorum with the new control plane; restarting it on %s alone", j.Source.Name)
	return client.StandAlone(ctx)
}
