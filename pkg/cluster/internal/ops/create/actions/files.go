package actions

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
)

// files returns what a node's scripts read. All are in /etc/kjoin: written
// anywhere else, they could land in a folder that the user has mounted.
func (e *Env) files(node *Node) ([]engine.File, error) {
	record, err := e.Record.File()
	if err != nil {
		return nil, err
	}
	files := slices.Concat(nodeimage.NodeFiles(), node.Containerd, []engine.File{record})
	add := func(name string, data []byte) {
		files = append(files, engine.File{Path: "/etc/kjoin/" + name, Mode: 0o644, Data: data})
	}
	if certificates := e.Record.Config.CACertificates; len(certificates) > 0 {
		add("ca.pem", []byte(strings.Join(certificates, "\n")))
	}
	if node.Bootstrap {
		files = append(files, e.ownEndpoint(node))
	}
	if e.Record.Config.Networking.DisableDefaultCNI {
		add("rules.v4", nil)
		return files, nil
	}

	pods := e.Record.Pods()
	cni, err := pods.CNI(node.Slot)
	if err != nil {
		return nil, err
	}
	add("cni.json", cni)
	add("routes", pods.Routes(node.Slot))
	var api netip.Addr
	if e.standsInForProxy() {
		api = e.address(e.Source)
	}
	add("rules.v4", pods.Rules(true, api))
	add("rules.v6", pods.Rules(false, api))
	return files, nil
}

// ownEndpoint is the line of /etc/hosts with which a control plane talks to its own API server.
func (e *Env) ownEndpoint(node *Node) engine.File {
	return engine.File{Path: "/etc/kjoin/hosts", Mode: 0o644, Data: fmt.Appendf(nil, "%s\t%s\n", e.address(node), e.Record.Endpoint())}
}
