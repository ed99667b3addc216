package actions

import (
	"context"
	"fmt"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	layout "github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/retry"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
)

// haproxyConfig finds the control planes by the name that they all answer to, so
// it never changes. A server that fails its check loses its connections, since
// clients would otherwise wait on them.
const haproxyConfig = `global
  maxconn 2000
  nbthread 1

resolvers docker
  nameserver embedded 127.0.0.11:53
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
  server-template control-plane 15 %[2]s:%[3]d resolvers docker resolve-prefer ipv4 init-addr none
`

// StartBalancer runs the load balancer through which the host reaches several control planes.
func (e *Env) StartBalancer(ctx context.Context, image string, port engine.Port) (string, error) {
	bind := fmt.Sprintf(":%d", layout.APIPort)
	if len(e.Record.Network.Blocks) > 1 {
		bind = fmt.Sprintf(":::%d v4v6", layout.APIPort)
	}
	return e.startCompanion(ctx, state.Balancer, engine.Spec{
		Image: image, Command: []string{"haproxy", "-W", "-db", "-f", "/etc/kjoin/haproxy.cfg"},
		Endpoint: engine.Endpoint{Addresses: e.Record.Network.Balancer()},
		Ports:    []engine.Port{port},
	}, engine.File{Path: "/etc/kjoin/haproxy.cfg", Data: fmt.Appendf(nil, haproxyConfig, bind, e.Record.Endpoint(), layout.APIPort)})
}

// AwaitBalancer waits until the load balancer leads to an API server.
func (e *Env) AwaitBalancer(ctx context.Context) error {
	return e.awaitURL(ctx, fmt.Sprintf("https://%s:%d/readyz", e.Record.Network.Balancer()[0], layout.APIPort))
}

const registryConfig = `version: 0.1
log: {level: warn}
http: {addr: ":%d"}
storage:
  filesystem: {rootdirectory: /var/lib/registry}
  delete: {enabled: true}
`

// StartRegistry runs the local image registry.
func (e *Env) StartRegistry(ctx context.Context, image string) (string, error) {
	registry := e.Record.Config.LocalRegistry
	return e.startCompanion(ctx, state.Registry, engine.Spec{
		Image: image, Command: []string{"registry", "serve", "/etc/kjoin/registry.yaml"},
		// It would otherwise keep trying to send traces.
		Env:      []string{"OTEL_TRACES_EXPORTER=none"},
		Endpoint: engine.Endpoint{Addresses: e.Record.Network.Registry()},
		Ports:    []engine.Port{{HostAddress: registry.ListenAddress, HostPort: int(registry.Port), ContainerPort: registryPort, Protocol: "tcp"}},
		Volumes:  []engine.Mount{{Target: "/var/lib/registry"}},
	}, engine.File{Path: "/etc/kjoin/registry.yaml", Data: fmt.Appendf(nil, registryConfig, registryPort)})
}

// AwaitRegistry waits until the local registry answers.
func (e *Env) AwaitRegistry(ctx context.Context) error {
	return e.awaitURL(ctx, fmt.Sprintf("http://%s:%d/v2/", e.Record.Network.Registry()[0], registryPort))
}

func (e *Env) startCompanion(ctx context.Context, role state.Role, spec engine.Spec, config engine.File) (string, error) {
	spec.Name, spec.Endpoint.Network, config.Mode = e.Record.NameOf(role), e.Record.Network.Name, 0o644
	id, err := e.create(ctx, spec, role)
	if err != nil {
		return "", err
	}
	if err := e.Engine.WriteFiles(ctx, id, []engine.File{config}); err != nil {
		return "", err
	}
	return id, e.Engine.Start(ctx, id)
}

// awaitURL waits until a URL on the cluster's network gives any answer.
func (e *Env) awaitURL(ctx context.Context, url string) error {
	return retry.Until(ctx, 200*time.Millisecond, func() error {
		return e.exec(ctx, e.Source, engine.Command{Args: []string{"curl", "--silent", "--show-error", "--insecure", "--noproxy", "*", "--max-time", "2", url}})
	})
}
