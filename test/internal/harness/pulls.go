package harness

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster"
)

const (
	// BlobsOfAnImage counts the config and the one layer of an image from PushNew.
	BlobsOfAnImage = 2
	// LayerSize is the usual size of that layer.
	LayerSize = 1 << 20
)

// HasDistribution2 reports whether a cluster's cache is Debian's package, and not the official image.
func (c *Cluster) HasDistribution2(t testing.TB) bool {
	t.Helper()
	return strings.Contains(Docker(t, "exec", c.Node("pull-cache"), "registry", "--version"), " 2.")
}

// AwaitStored waits until the cache has stored what it was asked for, which may be after the pull has ended.
func (c *Cluster) AwaitStored(t testing.TB) {
	t.Helper()
	Eventually(t, Patience, func() error {
		result := TryDocker("exec", c.Node("pull-cache"), "busybox", "find", "/var/cache/kjoin", "-path", "*/_uploads/*")
		if result.Code != 0 || result.Stdout != "" {
			return fmt.Errorf("the cache is still writing: %s%s", result.Stdout, result.Stderr)
		}
		return nil
	})
}

// FillCache pulls an image that the cache lacks, and checks that a second pull costs its registry nothing.
func (c *Cluster) FillCache(t testing.TB, image string, from Registry, repository string) {
	t.Helper()
	want := from.Downloads(t, repository) + BlobsOfAnImage
	if c.HasDistribution2(t) {
		// distribution 2.8 fetches each blob once for the node and once to store.
		want += BlobsOfAnImage
	}
	for _, which := range []string{"first", "second"} {
		c.Pull(t, "control-plane", image)
		c.AwaitStored(t)
		Equal(t, "downloads after the "+which+" pull of "+image, from.Downloads(t, repository), want)
	}
}

// ListedCache returns the cache of a registry that one cluster alone uses.
func (c CLI) ListedCache(t testing.TB, registry, user string) cluster.PullCache {
	t.Helper()
	var caches []cluster.PullCache
	Check(t, json.Unmarshal([]byte(c.Run(t, "get", "pull-caches", "-o", "json").Stdout), &caches))
	for _, cache := range caches {
		if cache.Registry == registry && strings.Join(cache.Clusters, ",") == user {
			return cache
		}
	}
	t.Fatalf("%s has no cache of %s: %v", user, registry, caches)
	return cluster.PullCache{}
}

// Pull pulls an image as the kubelet does, removes it again, and returns the line with its ID.
func (c *Cluster) Pull(t testing.TB, node, image string) string {
	t.Helper()
	return c.OnNode(t, node, "crictl pull "+image+"; crictl rmi "+image+" >/dev/null")
}

// AssertPullIsRefused checks that the control plane cannot pull an image.
func (c *Cluster) AssertPullIsRefused(t testing.TB, image string) {
	t.Helper()
	t.Log(c.OnNode(t, "control-plane", "! crictl pull "+image+" 2>&1"))
}
