package companion

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strconv"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/internal/containerd"
	"github.com/kjoin/kjoin/pkg/node"
)

// pullCache runs distribution as a pull-through cache for the nodes, and a queue in front of it.
//
// The images are in volumes, one for each upstream and login, which clusters share and which outlive
// them. The containers are the cluster's own. So they have its network, CAs and proxy, and mount only
// the volumes whose login it holds. Nothing waits for them: until a cache listens, nodes pull directly.
func pullCache(record *state.Record) []Companion {
	if record.Config.PullCache == nil {
		return nil
	}
	settings, renderErr := machine.ContainerdOf(record, engine.Info{}, state.Image{})
	caches := settings.Caches
	if renderErr == nil && len(caches) == 0 {
		return nil
	}
	return []Companion{{
		Name: record.NameOf(state.PullCache), Title: "pull cache", Program: new(nodeimage.Distribution()),
		Need: Replaceable, Loss: "its nodes pull directly",
		Describe: func(host engine.Info) (engine.Spec, []node.File, error) {
			files, err := cacheFiles(record, caches)
			return cacheSpec(record, host, caches), files, cmp.Or(renderErr, err)
		},
	}, {
		Name: record.Name + "-pull-queue", Title: "pull cache's queue", Program: new(nodeimage.HAProxy()),
		Need: Replaceable, Loss: "its nodes may each download a layer that is not cached yet",
		Describe: func(engine.Info) (engine.Spec, []node.File, error) {
			spec, files := describeQueue(record, caches)
			return spec, files, renderErr
		},
	}}
}

// fingerprint returns the label that tells whether a container was made for these caches.
func fingerprint(record *state.Record, caches []containerd.Cache) map[string]string {
	sum := sha256.New()
	_, _ = fmt.Fprintln(sum, record.Network.Name, network.Of(record).PullCache())
	for _, cache := range caches {
		_, _ = fmt.Fprintln(sum, cache.Port, cache.Prefix)
	}
	return map[string]string{labelSettings: fmt.Sprintf("%.8x", sum.Sum(nil))}
}

func cacheSpec(record *state.Record, host engine.Info, caches []containerd.Cache) engine.Spec {
	spec := engine.Spec{
		Labels: fingerprint(record, caches),
		// Both the official image and the one from packages have busybox.
		Command:  []string{"busybox", "sh", cacheScript},
		Endpoint: engine.Endpoint{Network: record.Network.Name, Addresses: network.Of(record).PullCache()},
		Env:      append(machine.ProxyVariables(record, record.NameOf(state.PullCache)), noTraces),
		Hosts:    machine.HostEntries(host, record.Network),
	}
	for _, cache := range caches {
		spec.Command = append(spec.Command, folder(cache))
		// A registry keeps its images under docker/. Its scheduler's file lies beside that
		// folder and stays out of the volume, since several clusters would write it at once.
		spec.Volumes = append(spec.Volumes, engine.Mount{
			Volume: volumeName(cache), Target: storage(cache) + "/docker", NoCopy: true,
			Labels: map[string]string{
				state.LabelPullCache:      cache.Upstream.String(),
				state.LabelPullCacheLogin: strconv.FormatBool(cache.Username != "" || cache.Password != ""),
			},
		})
	}
	return spec
}

var notInVolumeNames = regexp.MustCompile(`[^a-zA-Z0-9.]+`)

func volumeName(cache containerd.Cache) string {
	return fmt.Sprintf("kjoin-pull-cache-%.60s-%s", notInVolumeNames.ReplaceAllString(cache.Upstream.Host, "-"), cache.Key)
}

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
