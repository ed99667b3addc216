package state

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/process"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// The claim of a cluster's name has the labels of a lock, which say who creates the cluster.

// creating has the context of each create under way in this process, by the cluster's ID.
// A program that uses the library outlives its creates, so its process ID does not tell.
var creating sync.Map

// creatorLabels returns the labels of a create that lasts as long as ctx.
func (i Identity) creatorLabels(ctx context.Context) map[string]string {
	end, limited := ctx.Deadline()
	if !limited {
		end = time.Now().Add(deadline.DefaultWait)
	}
	creating.Store(i.ID, ctx)
	context.AfterFunc(ctx, func() { creating.CompareAndDelete(i.ID, ctx) })
	return holderLabels("create", end.Add(2*time.Minute))
}

func (c *Cluster) nameClaim() (Container, bool) {
	at := slices.IndexFunc(c.Containers, func(container Container) bool { return container.Name() == c.Name+"-state" })
	if at < 0 {
		return Container{}, false
	}
	return c.Containers[at], true
}

// BeingCreated reports whether the command that claimed the cluster's name may still run.
func (c *Cluster) BeingCreated() bool {
	claim, found := c.nameClaim()
	if !found || !holderLives(claim.labels) {
		return false
	}
	if holderOf(claim.labels) == process.Self() {
		stored, _ := creating.Load(claim.labels[labelID])
		ctx, ok := stored.(context.Context)
		return ok && ctx.Err() == nil
	}
	return true
}

// HoldsName reports whether there is more to the cluster than a create's check of the host and its
// EngineVolume. An engine that does not answer is taken to have more.
func (c *Cluster) HoldsName() bool {
	return len(c.Outages) > 0 || len(c.With(Tool)) < len(c.Containers)+len(c.Networks)+len(c.Volumes)
}

// hadNodes reports whether what is left of a cluster shows that it had a control plane.
func (c *Cluster) hadNodes() bool {
	_, claimed := c.nameClaim()
	return len(c.Nodes())+len(c.Volumes) > 0 || !claimed && len(c.Networks) > 0
}

// ControlPlanesRemoved reports whether the containers of all the cluster's control planes were removed.
func (c *Cluster) ControlPlanesRemoved() bool {
	claim, _ := c.nameClaim()
	// A process on another machine cannot be seen to have ended.
	underWay := c.BeingCreated() && holderOf(claim.labels).Local()
	return len(c.With(ControlPlane)) == 0 && c.hadNodes() && !underWay && len(c.Outages) == 0
}

// errNoControlPlane says what is left of a cluster that has none, or returns nil if one may still come.
func (c *Cluster) errNoControlPlane() error {
	why := "its control plane's containers are gone"
	switch {
	case c.ControlPlanesRemoved() && len(c.Nodes()) == 0:
		why = "its nodes' containers are gone"
	case c.ControlPlanesRemoved():
	case len(c.With(ControlPlane)) > 0 || c.BeingCreated() || !c.HoldsName():
		return nil
	default:
		why = "it is incomplete, and its nodes' containers are gone or were never made"
	}
	var left []string
	for _, container := range c.Containers {
		left = append(left, "the container "+container.Name())
	}
	for _, network := range c.Networks {
		left = append(left, "the network "+network.Name)
	}
	if count := len(c.Volumes) + min(1, len(c.marked)); count == 1 {
		left = append(left, "1 volume")
	} else if count > 1 {
		left = append(left, fmt.Sprintf("%d volumes", count))
	}
	return failure.WithRemedy(failure.Errorf(failure.ErrRefused, "the cluster %q cannot run: %s; what is left: %s", c.Name, why, strings.Join(left, ", ")),
		"delete what is left, so that the cluster can be created again", c.Remedy(failure.DeleteCluster))
}
