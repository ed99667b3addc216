package companion

import (
	"context"
	"fmt"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/retry"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/node"
)

// haproxyConfig finds the control planes by the name that they all answer to, so
// it never changes. A server that fails its check loses its connections, since
// clients would otherwise wait on them.
const haproxyConfig = `global
  maxconn 2000
  nbthread 1

resolvers engine
  parse-resolv-conf
  accepted_payload_size 8192
  timeout resolve 1s
  hold valid 1s
  hold obsolete 1s

defaults
  mode tcp
  timeout connect 1s
  timeout client 24h
  timeout server 24h
  timeout check 3s
  retries 5
  option redispatch 1

listen api
  bind %[1]s
  option httpchk GET /readyz
  # Where anonymous requests are refused, a refusal still shows a server that serves.
  http-check expect status 200,401
  default-server check check-ssl verify none inter 1s fall 2 rise 1 on-marked-down shutdown-sessions
  server-template control-plane 15 %[2]s:%[3]d resolvers engine resolve-prefer ipv4 init-addr none
`

// balancer is the load balancer in front of several control planes. It stays when they become one again.
func balancer(record *state.Record) []Companion {
	if len(record.BalancerPorts) == 0 && record.Count(state.ControlPlane) < 2 {
		return nil
	}
	return []Companion{{
		Name: record.NameOf(state.Balancer), Title: "load balancer", Program: new(nodeimage.HAProxy()),
		Fix: "add a control plane, which makes a new load balancer",
		Describe: func(engine.Info) (engine.Spec, []node.File, error) {
			bind := fmt.Sprintf(":%d", network.APIPort)
			if len(record.Network.Blocks) > 1 {
				bind = fmt.Sprintf(":::%d v4v6", network.APIPort)
			}
			spec, files := haproxy(fmt.Appendf(nil, haproxyConfig, bind, record.Endpoint(), network.APIPort))
			spec.Endpoint = engine.Endpoint{Network: record.Network.Name, Addresses: network.Of(record).Balancer()}
			spec.Ports = record.BalancerPorts
			return spec, files, nil
		},
		// HAProxy answers only when it leads to an API server.
		Await: func(ctx context.Context, self state.Container, nodes []state.Container) error {
			return awaitAnswer(ctx, nodes[0], fmt.Sprintf("https://%s:%d/readyz", self.Addresses[0], network.APIPort))
		},
	}}
}

func haproxy(config []byte) (engine.Spec, []node.File) {
	const path = "/etc/kjoin/haproxy.cfg"
	spec := engine.Spec{Command: []string{"haproxy", "-W", "-db", "-f", path}}
	return spec, []node.File{{Path: path, Mode: 0o644, Data: config}}
}

// awaitAnswer waits until a node gets any answer from a URL.
func awaitAnswer(ctx context.Context, from node.Node, url string) error {
	curl := []string{"curl", "--silent", "--show-error", "--insecure", "--noproxy", "*", "--max-time", "2", url}
	return retry.Until(ctx, 200*time.Millisecond, func() error { return from.Run(ctx, node.Command{Args: curl}) })
}
