package companion

import (
	"fmt"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/containerd"
	"github.com/kjoin/kjoin/pkg/node"
)

// distribution fetches a layer again for each node that asks while the first download is under way.
// So nodes ask through HAProxy, which lets one request for a path through at a time.
const (
	queueDefaults = `global
  maxconn 2000
  nbthread 1

defaults
  mode http
  balance uri
  # distribution stores a layer after it has sent the last byte, and reads the
  # next request of the same connection only then.
  http-reuse always
  # After a refusal, a node goes on to the cache itself, and then to the registry.
  retries 0
  timeout connect 1s
  # containerd gives up a pull that has made no progress for 5 minutes.
  timeout queue 4m
  timeout client 5m
  timeout server 5m
`
	// A path's hash selects one of these lanes. Two layers that share one take turns.
	queueOfACache = `
listen cache-%[2]d
  bind :%[2]d
  server-template lane 128 %[1]s:%[2]d maxconn 1
`
)

// describeQueue returns the container through which nodes download from the caches.
func describeQueue(record *state.Record, caches []containerd.Cache) (engine.Spec, []node.File) {
	layout, config := network.Of(record), []byte(queueDefaults)
	for _, cache := range caches {
		config = fmt.Appendf(config, queueOfACache, layout.PullCache()[0], cache.Port)
	}
	spec, files := haproxy(config)
	spec.Labels = fingerprint(record, caches)
	spec.Endpoint = engine.Endpoint{Network: record.Network.Name, Addresses: layout.PullQueue()}
	// The official image's signal would wait for idle connections.
	spec.StopSignal = "SIGTERM"
	return spec, files
}
