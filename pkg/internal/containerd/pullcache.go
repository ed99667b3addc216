package containerd

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/patch"
)

// publicRegistries are cached without being listed in a config.
var publicRegistries = []string{dockerHub, "registry.k8s.io", "quay.io", "ghcr.io", "gcr.io"}

const (
	firstCachePort = 5000
	// cacheDialTimeout is what a stopped cache costs each request. It is on the node's own network.
	cacheDialTimeout = "1s"
	// keyRounds makes it slow to guess a password from a cache's key, which exported logs show.
	keyRounds = 100_000
)

// PullCache is where a cluster's caches run.
type PullCache struct {
	Address netip.Addr
	// Queue leads to the same caches, and makes a download wait for another of the same blob.
	Queue netip.Addr
	// ClusterID makes the caches' paths differ from those of every other cluster.
	ClusterID string
	// ListedOnly leaves out the public registries that the config does not list.
	ListedOnly bool
}

// Cache is the pull-through cache of one registry or mirror, for one login.
type Cache struct {
	// Upstream is the URL without /v2 and without credentials.
	Upstream           url.URL
	Username, Password string
	// CA is PEM text, or empty.
	CA string
	// Key is the same in all clusters that have this upstream and this login, and in no other.
	Key string
	// Port and Prefix are where the cache serves. Only the cluster's nodes know Prefix,
	// which keeps other containers on a shared network out. A password would do that too,
	// but containerd would answer the challenge with a pod's imagePullSecrets.
	Port   int
	Prefix string
}

func (c Cache) at(address netip.Addr) mirror {
	host := netip.AddrPortFrom(address, uint16(c.Port)).String()
	return mirror{url: "http://" + host + c.Prefix + "v2", host: host, dialTimeout: cacheDialTimeout}
}

// withPublicRegistries adds those that are cached by default.
func (r *renderer) withPublicRegistries(table patch.Object, all []registry) []registry {
	// An entry for a host would hide a patch's mirror for all hosts.
	if r.PullCache == nil || r.PullCache.ListedOnly || patch.Get[patch.Object](table, "mirrors", "*") != nil {
		return all
	}
	for _, host := range publicRegistries {
		if !slices.ContainsFunc(all, func(other registry) bool { return other.Host == host }) {
			all = append(all, registry{Registry: config.Registry{Host: host}, server: "https://" + apiHost(host)})
		}
	}
	return all
}

// withCaches returns a registry's mirrors with a cache before each, and one for the server
// at the end. So the order stays the user's, and what a cache cannot serve comes from its upstream.
// The table must have all credentials already.
func (r *renderer) withCaches(table patch.Object, of registry) ([]mirror, error) {
	if r.PullCache == nil {
		return of.mirrors, nil
	}
	var all []mirror
	for i, upstream := range append(slices.Clone(of.mirrors), mirror{url: of.server, ca: caPath(of.Registry)}) {
		if parsed, err := url.Parse(upstream.url); err == nil && r.canCache(parsed, upstream.exactPath) {
			cache, err := r.cacheFor(table, *parsed, upstream.ca)
			if err != nil {
				return nil, err
			}
			queued, direct := cache.at(r.PullCache.Queue), cache.at(r.PullCache.Address)
			queued.downloadsOnly = true
			// TOML refuses the same table twice.
			for _, m := range []mirror{queued, direct} {
				if !slices.ContainsFunc(all, func(other mirror) bool { return other.url == m.url }) {
					all = append(all, m)
				}
			}
		}
		if i < len(of.mirrors) {
			all = append(all, upstream)
		}
	}
	return all, nil
}

// canCache reports whether a cache can reach an upstream. Only a node has its own loopback and
// the files of a patch's TLS settings, and a cache asks for nothing but paths under /v2.
func (r *renderer) canCache(upstream *url.URL, exactPath bool) bool {
	// A cache would outlive the local registry, which a clone also lists as a mirror.
	if r.LocalRegistry != nil && upstream.String() == r.LocalRegistry.Endpoint {
		return false
	}
	_, patched := r.tls[upstream.Host]
	return upstream.Host != "" && !isLoopback(upstream.Hostname()) && !patched && (!exactPath || strings.HasSuffix(upstream.Path, "/v2"))
}

// cacheFor returns the cache of an upstream, and adds it to the output if it is new.
// It logs in as containerd itself would for a pod without imagePullSecrets.
func (r *renderer) cacheFor(table patch.Object, upstream url.URL, caFile string) (Cache, error) {
	upstream.Path, upstream.RawPath = strings.TrimSuffix(strings.TrimRight(upstream.Path, "/"), "/v2"), ""
	if at := slices.IndexFunc(r.out.Caches, func(other Cache) bool { return other.Upstream == upstream }); at >= 0 {
		return r.out.Caches[at], nil
	}
	login := patch.Get[patch.Object](table, "configs", upstream.Host, "auth")
	cache := Cache{
		Upstream: upstream, Username: patch.Get[string](login, "username"), Password: patch.Get[string](login, "password"),
		Port: firstCachePort + len(r.out.Caches),
	}
	for _, each := range r.Cluster.Registries {
		if caPath(each) == caFile {
			cache.CA = each.CA
		}
	}
	rounds := keyRounds
	if cache.Username == "" && cache.Password == "" {
		rounds = 1
	}
	derived, err := pbkdf2.Key(sha256.New, fmt.Sprintf("%q %q", cache.Username, cache.Password), []byte("kjoin pull cache "+upstream.String()), rounds, sha256.Size)
	if err != nil {
		return Cache{}, err
	}
	// The prefix comes from the half that the key does not show.
	prefix := sha256.Sum256(slices.Concat(derived[16:], []byte(r.PullCache.ClusterID)))
	cache.Key, cache.Prefix = hex.EncodeToString(derived[:16]), fmt.Sprintf("/%x/", prefix[:16])
	r.out.Caches = append(r.out.Caches, cache)
	return cache, nil
}

func isLoopback(host string) bool {
	address, _ := netip.ParseAddr(host)
	return host == "localhost" || address.IsLoopback()
}
