// Package actions holds the steps from which plans are made. An action may use
// what the actions that it needs have put in the Env or in a Node.
package actions

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/pki"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/redact"
	"github.com/kjoin/kjoin/pkg/kubeadm"
)

// scripts is the folder of kjoin's programs in a node.
const scripts = "/usr/local/lib/kjoin/"

// Env is what the actions of one command share.
type Env struct {
	backend.Backend
	Record *state.Record
	// Source is the control plane that others join, and whose API is used.
	Source *Node
	Token  string
	// LoginToken, if set, is a second token, with which nodes authenticate.
	LoginToken string
	// Wait is the command's time limit, which kubeadm's own follow; 0 keeps those.
	Wait time.Duration
	// API is set by Connect, unless the caller has set it.
	API kube.API

	// signingKey is set by MakeSigningKey.
	signingKey []engine.File
	// bootstrapConf is the kubeconfig that has rights from the start, set by Connect.
	bootstrapConf string
	// shared is the certificates that every control plane has. ReadShared sets
	// it and caHash, and authority if the CA's key is in the cluster.
	shared    []engine.File
	caHash    string
	authority *pki.Authority
	// expectReady and expectDNS are set by Expect.
	expectReady, expectDNS bool
	supervisor             *supervisor
}

// Node is a node that a plan works on.
type Node struct {
	Name   string
	Slot   int
	Config config.Node
	Image  nodeimage.Image
	// Bootstrap is set for the node that runs kubeadm init.
	Bootstrap bool
	Ports     []engine.Port
	// EarlyBoot ends the boot before containerd is up, for a node on which only
	// kubeadm runs next. systemd holds the kubelet back until containerd is up.
	EarlyBoot bool
	// TakeWorkloads is set for a control plane of a cluster without workers.
	TakeWorkloads bool

	// Kubeadm and Containerd are set by Render, ID by Create, Started by Boot.
	Kubeadm    kubeadm.Output
	Containerd []engine.File
	ID         string
	Started    time.Time
}

// Existing returns the Node of a container that a command did not make.
func Existing(container state.Container) *Node {
	return &Node{
		Name: container.Name, ID: container.ID, Slot: container.Slot,
		Config:  config.Node{Role: config.Role(container.Role)},
		Kubeadm: kubeadm.Output{RegisteredName: container.Name},
	}
}

// IsControlPlane reports the node's role.
func (n *Node) IsControlPlane() bool { return n.Config.Role == config.ControlPlane }

// address returns a node's primary address.
func (e *Env) address(node *Node) netip.Addr { return e.Record.Pods().NodeIPs(node.Slot)[0] }

// exec runs a command in a node. Its error holds no secret.
func (e *Env) exec(ctx context.Context, node *Node, command engine.Command) error {
	err := e.Engine.Exec(ctx, node.ID, command)
	if exit, ok := errors.AsType[*engine.ExitError](err); ok {
		exit.Container = node.Name
		return fmt.Errorf("%s", e.Redact(exit.Error()))
	}
	return err
}

// Redact takes the secrets out of a text.
func (e *Env) Redact(text string) string { return redact.String(text, e.Record.Secrets()...) }
