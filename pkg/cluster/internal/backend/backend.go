// Package backend holds what every command works with, and opens the clusters that exist.
package backend

import (
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/etcd"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/pki"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
)

// Backend is an engine, and what it takes to work with the clusters on it.
type Backend struct {
	Engine      Engine
	Host        engine.Info
	Events      event.Sink
	Images      nodeimage.Builder
	Conventions Conventions
	Dial        kube.Dialer
	DialEtcd    etcd.Dialer
	// NewKey makes one of a new cluster's keys.
	NewKey pki.KeySource

	// held names a cluster whose lock the caller has.
	held string
}

// Conventions are the choices in which kjoin can follow kind.
type Conventions struct {
	// ContextPrefix precedes a cluster's name in the name of its kubeconfig entries.
	ContextPrefix string
	// Network, if not empty, is the Docker network that clusters share by default.
	Network string
	// KindLabels gives nodes kind's labels too.
	KindLabels bool
	// WaitOnlyWarns makes a create's time limit apply to the wait for readiness alone,
	// and makes running out of it a warning.
	WaitOnlyWarns bool
	// LeavesLoadBalancers leaves LoadBalancer Services, by default, to a controller that the user brings.
	LeavesLoadBalancers bool
}

// OwnConventions returns kjoin's conventions.
func OwnConventions() Conventions { return Conventions{ContextPrefix: "kjoin-"} }

// KindConventions returns kind's conventions.
func KindConventions() Conventions {
	return Conventions{ContextPrefix: "kind-", Network: "kind", KindLabels: true, WaitOnlyWarns: true, LeavesLoadBalancers: true}
}

// Identity returns the identity of a cluster with a name and an ID.
func (c Conventions) Identity(name, id string) state.Identity {
	return state.Identity{Name: name, ID: id, Context: c.ContextPrefix + name, KindLabels: c.KindLabels}
}
