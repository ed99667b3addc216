//go:build e2e

package slow

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kjoin/kjoin/test/internal/harness"
)

// TestPullCacheDefaults gives the flag and lists no public registry. The cluster's HTTP
// proxy leads their names to a registry of the test's own, so that nothing reaches them.
func TestPullCacheDefaults(t *testing.T) {
	hosts := []string{"registry-1.docker.io", "registry.k8s.io", "quay.io", "ghcr.io", "gcr.io", "mirror.test"}
	cli := harness.NewCLI(t)
	_, gateway := harness.NewNetwork(t)
	registry := cli.StartRegistry(t, false)
	// The user's own caches would keep the test's images.
	if slices.ContainsFunc(hosts, func(host string) bool { return len(harness.PullCaches(host)) > 0 }) {
		t.Skip("this engine has pull caches of public registries")
	}

	stalled := make(chan struct{})
	stall := sync.OnceFunc(func() { close(stalled) })
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Host == "mirror.test" {
			path, ok := strings.CutPrefix(r.URL.Path, "/team")
			if r.URL.Path = path; !ok {
				http.NotFound(w, r)
				return
			}
		}
		if r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/stalls/blobs/") && !strings.HasPrefix(r.UserAgent(), "containerd") {
			w = &stallingWriter{ResponseWriter: w, stall: func() { stall(); <-r.Context().Done() }}
		}
		forward(w, r, registry.Published)
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{cli.SelfSigned(t, "company", hosts...)}}
	server.StartTLS()
	t.Cleanup(server.Close)
	routes := map[string]string{}
	for _, host := range hosts {
		routes[host+":443"] = server.Listener.Addr().String()
		t.Cleanup(func() { harness.RemovePullCaches(host) })
	}
	proxy := serveProxy(t, gateway, routes)
	cli.Env = []string{"HTTP_PROXY=" + proxy, "HTTPS_PROXY=" + proxy, "NO_PROXY=", "no_proxy="}
	c := cli.Create(t, "cache", "--pull-cache", "--wait", "0", "--config", cli.WriteFile(t, "cluster.yaml",
		`{kind: Cluster, apiVersion: kjoin/v1alpha1, caCertificates: [company.pem], registries: [{host: "127.0.0.1:5999", mirrors: ["https://mirror.test/team"]}]}`))
	c.AwaitPullCaches(t, len(hosts))
	t.Log("its memory:", harness.Docker(t, "stats", "--no-stream", "--format", "{{.MemUsage}}", c.Node("pull-cache"), c.Node("pull-queue")))

	for i, host := range []string{"docker.io", "registry.k8s.io", "quay.io", "ghcr.io", "gcr.io", "127.0.0.1:5999"} {
		repository := fmt.Sprintf("kjoin-test/app%d", i)
		registry.PushNew(t, repository+":v1", harness.LayerSize)
		c.FillCache(t, host+"/"+repository+":v1", registry, repository)
	}

	t.Run("the cache dies halfway through a layer", func(t *testing.T) {
		registry.PushNew(t, "kjoin-test/stalls:v1", harness.LayerSize)
		killed := make(chan harness.Result, 1)
		go func() {
			select {
			case <-stalled:
				// What has been sent must reach the node first.
				time.Sleep(time.Second)
				killed <- harness.TryDocker("kill", c.Node("pull-cache"))
			case <-t.Context().Done():
			}
		}()
		c.Pull(t, "control-plane", "quay.io/kjoin-test/stalls:v1")
		select {
		case result := <-killed:
			harness.Equal(t, "docker kill's exit code", result.Code, 0)
		case <-time.After(harness.Patience):
			t.Error("the pull did not go through the cache")
		}
	})
}

// stallingWriter calls stall once half of a layer has been written.
type stallingWriter struct {
	http.ResponseWriter
	written int
	stall   func()
}

func (w *stallingWriter) Write(data []byte) (int, error) {
	if w.written += len(data); w.written > harness.LayerSize/2 {
		w.stall()
	}
	return w.ResponseWriter.Write(data)
}
