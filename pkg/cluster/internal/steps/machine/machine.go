// Package machine creates and boots the containers that are a cluster's nodes, and
// watches them while a plan runs. It does not know how Kubernetes is installed.
package machine

import (
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
)

// BootStage is what the user is told while containers are made and started.
const BootStage = "boot the nodes"

// Spec describes a node that does not exist yet.
type Spec struct {
	Name   string
	Slot   int
	Config config.Node
	Image  state.Image
	Ports  []engine.Port
	// Bootstrap is set for the first control plane of a new cluster.
	Bootstrap bool
	Site      Site
	// Volume, if set, is the /var of a container that this one replaces.
	Volume string
}

// Engine is the calls that make a node, and the tools that fill it.
type Engine interface {
	state.Engine
	nodeimage.Finder
	engine.ToolStarter
}

// Site is the engine that a node runs on.
type Site struct {
	// Name is one of the cluster's EngineNames.
	Name   string
	Engine Engine
	Host   engine.Info
}

// IsControlPlane reports the node's role.
func (s Spec) IsControlPlane() bool { return s.Config.Role == config.ControlPlane }

// Factory creates the nodes of one cluster.
type Factory struct {
	Record *state.Record
	// BootstrapSlot is the control plane that new nodes first reach the API at.
	BootstrapSlot int
	// KubeProxy says that the cluster runs kube-proxy.
	KubeProxy bool
	// Kubeconfig is the file that kubectl uses on a control plane.
	Kubeconfig string
}

// Endpoint returns a node's place on the network.
func Endpoint(record *state.Record, role state.Role, slot int) engine.Endpoint {
	endpoint := engine.Endpoint{Network: record.Network.Name, Addresses: network.Of(record).Node(slot)}
	if role == state.ControlPlane {
		endpoint.Aliases = []string{record.Endpoint()}
	}
	return endpoint
}
