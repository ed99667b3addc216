//go:build e2e

package slow

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster"
	"github.com/kjoin/kjoin/test/internal/harness"
)

// An image of these tests has a config and one layer.
const blobsOfAnImage, layerSize = 2, 1 << 20

// hasDistribution2 reports whether a cluster's cache is Debian's package, and not the official image.
func hasDistribution2(t *testing.T, c *harness.Cluster) bool {
	t.Helper()
	return strings.Contains(harness.Docker(t, "exec", c.Node("pull-cache"), "registry", "--version"), " 2.")
}

// awaitStored waits until the cache has stored what it was asked for, which may be after the pull has ended.
func awaitStored(t *testing.T, c *harness.Cluster) {
	t.Helper()
	harness.Eventually(t, harness.Patience, func() error {
		result := harness.TryDocker("exec", c.Node("pull-cache"), "busybox", "find", "/var/cache/kjoin", "-path", "*/_uploads/*")
		if result.Code != 0 || result.Stdout != "" {
			return fmt.Errorf("the cache is still writing: %s%s", result.Stdout, result.Stderr)
		}
		return nil
	})
}

// fillCache pulls an image that the cache lacks, and checks that a second pull costs its registry nothing.
func fillCache(t *testing.T, c *harness.Cluster, image string, from harness.Registry, repository string) {
	t.Helper()
	want := from.Downloads(t, repository) + blobsOfAnImage
	if hasDistribution2(t, c) {
		// distribution 2.8 fetches each blob once for the node and once to store.
		want += blobsOfAnImage
	}
	for _, which := range []string{"first", "second"} {
		pull(t, c, "control-plane", image)
		awaitStored(t, c)
		harness.Equal(t, "downloads after the "+which+" pull of "+image, from.Downloads(t, repository), want)
	}
}

// listedCache returns the cache of a registry that one cluster alone uses.
func listedCache(t *testing.T, cli harness.CLI, registry, user string) cluster.PullCache {
	t.Helper()
	var caches []cluster.PullCache
	harness.Check(t, json.Unmarshal([]byte(cli.Run(t, "get", "pull-caches", "-o", "json").Stdout), &caches))
	for _, cache := range caches {
		if cache.Registry == registry && strings.Join(cache.Clusters, ",") == user {
			return cache
		}
	}
	t.Fatalf("%s has no cache of %s: %v", user, registry, caches)
	return cluster.PullCache{}
}

// pull pulls an image as the kubelet does, removes it again, and returns the line with its ID.
func pull(t *testing.T, c *harness.Cluster, node, image string) string {
	t.Helper()
	return c.OnNode(t, node, "crictl pull "+image+"; crictl rmi "+image+" >/dev/null")
}

func assertRefused(t *testing.T, c *harness.Cluster, image string) {
	t.Helper()
	t.Log(c.OnNode(t, "control-plane", "! crictl pull "+image+" 2>&1"))
}
