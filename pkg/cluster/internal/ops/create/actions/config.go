package actions

import (
	"fmt"
	"maps"
	"net"
	"path"
	"slices"
	"strconv"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	layout "github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/containerd"
	"github.com/kjoin/kjoin/pkg/kubeadm"
)

const kubeadmConfigPath = "/etc/kjoin/kubeadm.yaml"

// DefaultWait is the time limit of a command that is given none.
const DefaultWait = 5 * time.Minute

// tokenTTL is the backstop for a command that is killed before it revokes its token.
func (e *Env) tokenTTL() time.Duration { return max(e.Wait, DefaultWait) + time.Minute }

// Render makes a node's kubeadm and containerd settings, and returns the
// warnings about them. Before the cluster has a network or a CA, placeholders
// stand in for what those decide.
func (e *Env) Render(node *Node) (warnings []string, err error) {
	if node.Kubeadm, err = kubeadm.Render(e.kubeadmInput(node)); err != nil {
		return nil, err
	}
	input := containerd.Input{Cluster: e.Record.Config, SandboxImage: node.Image.Pause, Rootless: e.Host.Rootless}
	if registry := e.Record.Config.LocalRegistry; registry != nil {
		input.LocalRegistry = &containerd.LocalRegistry{Host: e.registryOnHost(), Endpoint: "http://" + e.registryOnNetwork()}
	}
	runtime, err := containerd.Render(input)
	if err != nil {
		return nil, err
	}
	node.Containerd = []engine.File{{Path: "/etc/kjoin/containerd.toml", Mode: 0o600, Data: runtime.Config}}
	for _, name := range slices.Sorted(maps.Keys(runtime.HostFiles)) {
		node.Containerd = append(node.Containerd, engine.File{Path: path.Join(containerd.HostsDir, name), Mode: 0o600, Data: runtime.HostFiles[name]})
	}
	return append(node.Kubeadm.Warnings, runtime.Warnings...), nil
}

func (e *Env) kubeadmInput(node *Node) kubeadm.Input {
	port := strconv.Itoa(layout.APIPort)
	input := kubeadm.Input{
		Cluster: e.Record.Config, Node: node.Config, NodeName: node.Name, Version: node.Image.Version, Bootstrap: node.Bootstrap,
		Addresses:    []string{"<address of " + node.Name + ">"},
		JoinEndpoint: "<address of " + e.Source.Name + ">:" + port,
		CAHash:       "<hash of the CA>",
		Endpoint:     net.JoinHostPort(e.Record.Endpoint(), port),
		Token:        e.Token, LoginToken: e.LoginToken, TokenTTL: e.tokenTTL(),
		// The host's kubeconfig has one of these when the API is published on every address.
		ExtraSANs: []string{"127.0.0.1", "::1"},
		// Cloud providers for kind find a node's container by this.
		ProviderID: fmt.Sprintf("kind://docker/%s/%s", e.Record.Name, node.Name),
		Timeout:    e.Wait,
		Host:       kubeadm.Host{CPUs: e.Host.CPUs, Memory: e.Host.Memory, CgroupV1: e.Host.CgroupV1, Rootless: e.Host.Rootless},
	}
	if len(e.Record.Network.Blocks) > 0 {
		input.Addresses = layout.Strings(e.Record.Pods().NodeIPs(node.Slot))
		input.JoinEndpoint = net.JoinHostPort(e.address(e.Source).String(), port)
	}
	if e.caHash != "" {
		input.CAHash = e.caHash
	}
	return input
}

// kubeadmConfig returns a node's kubeadm documents with nothing left open.
func (e *Env) kubeadmConfig(node *Node) (engine.File, error) {
	rendered, err := kubeadm.Render(e.kubeadmInput(node))
	return engine.File{Path: kubeadmConfigPath, Mode: 0o600, Data: rendered.Config}, err
}

const registryPort = 5000

func (e *Env) registryOnHost() string {
	return "localhost:" + strconv.Itoa(int(e.Record.Config.LocalRegistry.Port))
}

func (e *Env) registryOnNetwork() string {
	return net.JoinHostPort(e.Record.NameOf(state.Registry), strconv.Itoa(registryPort))
}
