//go:build e2e

package slow

import (
	"bytes"
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kjoin/kjoin/test/internal/harness"
)

// TestPullCache has two clusters on one network, of which one holds the logins, and then a
// third that reaches the same registries only through an HTTP proxy.
func TestPullCache(t *testing.T) {
	cli := harness.NewCLI(t)
	network, gateway := harness.NewNetwork(t)
	open, private := cli.StartRegistry(t, false), cli.StartRegistry(t, true)
	harness.Docker(t, "network", "connect", network, open.Container)
	harness.Docker(t, "network", "connect", network, private.Container)
	tokens := serveWithTokens(t, cli, gateway, open)
	tokensInVolumes := strings.ReplaceAll(tokens, ":", "-")
	t.Cleanup(func() { harness.RemovePullCaches(tokensInVolumes) })
	for _, name := range []string{"app:v1", "mirrored:v1", "team/token:v1"} {
		open.PushNew(t, name, harness.LayerSize)
	}
	private.PushNew(t, "secret:v1", harness.LayerSize)
	private.Push(t, harness.ProbeImage(t), "probe:v1")
	pushIndex(t, open, "app", "v1", "multi")

	// The mirrored registry is on the nodes' loopback, where nothing listens.
	const mirrored = "127.0.0.1:5999"
	config := func(file, login string) string {
		return cli.WriteFile(t, file, fmt.Sprintf(`{kind: Cluster, apiVersion: kjoin/v1alpha1, pullCache: {listedOnly: true}, registries: [
  {host: %[1]q, plainHTTP: true}, {host: %[2]q, ca: registry.pem%[5]s}, {host: %[3]q, ca: tokens.pem%[5]s}, {host: %[4]q, mirrors: ["http://%[1]s"]}]}`,
			open.Host, private.Host, tokens, mirrored, login))
	}
	withLogin := config("login.yaml", fmt.Sprintf(", username: %s, password: %s", harness.RegistryUser, harness.RegistryPassword))
	images := []struct{ name, repository string }{
		{open.Host + "/app:multi", "app"}, {mirrored + "/mirrored:v1", "mirrored"}, {tokens + "/team/token:v1", "team/token"},
	}
	public, secret := images[:2], images[2]
	downloads := func(t *testing.T) (counts []int) {
		for _, image := range images {
			counts = append(counts, open.Downloads(t, image.repository))
		}
		return counts
	}

	first := cli.Create(t, "cache", "--config", withLogin, "--network", network)
	first.AwaitPullCaches(t, 3)
	for _, image := range images {
		first.FillCache(t, image.name, open, image.repository)
	}
	once := downloads(t)
	t.Logf("blobs sent for the first pulls: %v", once)
	pullsFromCache := func(t *testing.T, c *harness.Cluster, node string) {
		t.Helper()
		before := downloads(t)
		for _, image := range images {
			c.Pull(t, node, image.name)
		}
		harness.Equal(t, "downloads", downloads(t), before)
	}

	t.Run("an added node", func(t *testing.T) {
		first.Kjoin(t, "add", "node")
		pullsFromCache(t, first, "worker")

		// The layer is large, so that the downloads overlap.
		open.PushNew(t, "together:v1", 64*harness.LayerSize)
		var group sync.WaitGroup
		for _, node := range []string{"control-plane", "worker"} {
			group.Go(func() {
				harness.Equal(t, "crictl's exit code", harness.TryDocker("exec", first.Node(node), "crictl", "pull", open.Host+"/together:v1").Code, 0)
			})
		}
		group.Wait()
		first.AwaitStored(t)
		count, most := open.Downloads(t, "together"), harness.BlobsOfAnImage
		if first.HasDistribution2(t) {
			// The second node may ask before the cache has stored its own copy.
			most = 3 * harness.BlobsOfAnImage
		}
		t.Logf("blobs sent for two nodes that pull at once: %d", count)
		if count < harness.BlobsOfAnImage || count > most {
			t.Errorf("want %d to %d blobs", harness.BlobsOfAnImage, most)
		}
		first.Kjoin(t, "delete", "node", "worker", "--force")
	})
	t.Run("a registry with basic authentication", func(t *testing.T) {
		for range 2 {
			first.Pull(t, "control-plane", private.Host+"/secret:v1")
		}
		want := harness.BlobsOfAnImage
		if first.HasDistribution2(t) {
			// distribution 2.8 has no basic authentication, so the node pulls from the registry each time.
			want *= 2
		}
		harness.Equal(t, "downloads", private.Downloads(t, "secret"), want)
	})
	t.Run("a tag that moves", func(t *testing.T) {
		var ids []string
		for range 2 {
			open.PushNew(t, "moving:latest", harness.LayerSize)
			ids = append(ids, first.Pull(t, "control-plane", open.Host+"/moving:latest"))
		}
		if ids[0] == ids[1] {
			t.Errorf("both pulls say: %s", ids[0])
		}
	})
	t.Run("a cluster without the logins", func(t *testing.T) {
		c := cli.Create(t, "cache", "--config", config("anonymous.yaml", ""), "--network", network)
		c.AwaitPullCaches(t, 3)
		for _, image := range public {
			c.Pull(t, "control-plane", image.name)
		}
		c.AssertPullIsRefused(t, secret.name)
		c.AssertPullIsRefused(t, private.Host+"/secret:v1")
		harness.Equal(t, "downloads", downloads(t), once)
		harness.Equal(t, "the private registry's caches", len(harness.PullCaches(tokensInVolumes)), 2)

		// The first cluster's cache is on the same network. Each cluster knows only its own paths.
		url := func(c *harness.Cluster) string {
			return c.OnNode(t, "control-plane", `grep -m 1 -o "http://[^']*" /etc/kjoin/certs.d/`+tokens+`/hosts.toml`)
		}
		theirs, own := strings.SplitN(url(first), "/", 4), strings.SplitN(url(c), "/", 4)
		for path, want := range map[string]string{"v2": "404", own[3]: "404", theirs[3]: "200"} {
			harness.Equal(t, "the answer under /"+path, c.OnNode(t, "control-plane",
				"curl -s -o /dev/null -w '%{http_code}' -H 'Accept: application/vnd.docker.distribution.manifest.v2+json' http://"+theirs[2]+"/"+path+"/team/token/manifests/v1"), want)
		}

		image := private.Host + "/probe:v1"
		harness.Equal(t, "a pod with imagePullSecrets", c.Run(t, podWithLogin(t, c, private.Host, image)), "pulled")
		c.AssertPullIsRefused(t, image)
	})
	t.Run("the queue is down", func(t *testing.T) {
		harness.Docker(t, "stop", first.Node("pull-queue"))
		pullsFromCache(t, first, "control-plane")
		harness.Docker(t, "start", first.Node("pull-queue"))
	})
	t.Run("the cache is down", func(t *testing.T) {
		harness.Docker(t, "stop", first.Node("pull-cache"))
		before := open.Downloads(t, secret.repository)
		t.Log(first.OnNode(t, "control-plane", "exec 2>&1; TIMEFORMAT='a pull took %Rs'; time crictl pull "+secret.name))
		harness.Equal(t, "downloads", open.Downloads(t, secret.repository), before+harness.BlobsOfAnImage)
		first.OnNode(t, "control-plane", "crictl rmi "+secret.name)
	})
	t.Run("stop, prune and start", func(t *testing.T) {
		first.Kjoin(t, "stop", "cluster")
		// Docker removes only a stopped container.
		harness.Docker(t, "rm", "--volumes", first.Node("pull-cache"))
		first.Kjoin(t, "start", "cluster", "--wait", "0")
		first.AwaitPullCaches(t, 3)
		pullsFromCache(t, first, "control-plane")
	})
	// A cluster on a network of its own, as a clone is, reaches the registries only through this proxy.
	proxy := serveProxy(t, gateway, map[string]string{open.Host: open.Published, private.Host: private.Published, tokens: tokens})
	behind := cli
	behind.Env = []string{"HTTP_PROXY=" + proxy, "HTTPS_PROXY=" + proxy, "NO_PROXY=", "no_proxy="}
	t.Run("a restore and a clone", func(t *testing.T) {
		snapshot := harness.Name("cache")
		first.Kjoin(t, "create", "snapshot", snapshot)
		t.Cleanup(func() { cli.Run(t, "delete", "snapshot", snapshot) })
		first.Kjoin(t, "restore", "snapshot", snapshot)
		for _, c := range []*harness.Cluster{first, behind.Create(t, "cache", "--from-snapshot", snapshot)} {
			c.AwaitPullCaches(t, 3)
			pullsFromCache(t, c, "control-plane")
		}
	})
	first.Kjoin(t, "delete", "cluster")
	harness.AssertGone(t, first.Name())

	t.Run("a later cluster behind a proxy", func(t *testing.T) {
		c := behind.Create(t, "cache", "--config", withLogin, "--wait", "0")
		c.AwaitPullCaches(t, 3)
		pullsFromCache(t, c, "control-plane")

		later := tokens + "/later:v1"
		open.PushNew(t, "later:v1", harness.LayerSize)
		c.FillCache(t, later, open, "later")

		harness.Equal(t, "the cache with the login is large", cli.ListedCache(t, tokens, c.Name()).Size > 2*harness.LayerSize, true)
		cli.Run(t, "delete", "pull-cache", tokens)
		harness.Equal(t, "the emptied cache is small", cli.ListedCache(t, tokens, c.Name()).Size < harness.LayerSize, true)
		c.AwaitPullCaches(t, 3)
		c.FillCache(t, later, open, "later")
		c.Kjoin(t, "delete", "cluster")
		harness.AssertGone(t, c.Name())
		cli.Run(t, "delete", "pull-cache", tokens)
		harness.Equal(t, "the caches that are left", len(harness.PullCaches(tokensInVolumes)), 0)
	})
}

// podWithLogin returns a pod that pulls an image with imagePullSecrets, and prints "pulled".
func podWithLogin(t *testing.T, c *harness.Cluster, host, image string) harness.Pod {
	t.Helper()
	_, err := c.Client(t).CoreV1().Secrets(metav1.NamespaceDefault).Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "login"}, Type: corev1.SecretTypeDockerConfigJson,
		StringData: map[string]string{corev1.DockerConfigJsonKey: fmt.Sprintf(
			`{"auths": {%q: {"username": %q, "password": %q}}}`, host, harness.RegistryUser, harness.RegistryPassword)},
	}, metav1.CreateOptions{})
	harness.Check(t, err)
	return harness.Pod{Script: "echo pulled", Edit: func(pod *corev1.Pod) {
		pod.Spec.ImagePullSecrets = []corev1.LocalObjectReference{{Name: "login"}}
		pod.Spec.Containers[0].Image, pod.Spec.Containers[0].ImagePullPolicy = image, corev1.PullAlways
	}}
}

// pushIndex tags an OCI index that holds an image, as public images have one.
func pushIndex(t *testing.T, r harness.Registry, repository, image, tag string) {
	t.Helper()
	const manifestType, indexType = "application/vnd.docker.distribution.manifest.v2+json", "application/vnd.oci.image.index.v1+json"
	call := func(method, tag, header, mediaType string, body []byte) (http.Header, int64) {
		request, err := http.NewRequestWithContext(t.Context(), method, "http://"+r.Published+"/v2/"+repository+"/manifests/"+tag, bytes.NewReader(body))
		harness.Check(t, err)
		request.Header.Set(header, mediaType)
		response, err := http.DefaultClient.Do(request)
		harness.Check(t, err)
		defer response.Body.Close()
		if response.StatusCode > http.StatusCreated {
			t.Fatalf("%s %s: %s", method, request.URL, response.Status)
		}
		return response.Header, response.ContentLength
	}
	header, size := call(http.MethodHead, image, "Accept", manifestType, nil)
	call(http.MethodPut, tag, "Content-Type", indexType, fmt.Appendf(nil,
		`{"schemaVersion": 2, "mediaType": %q, "manifests": [{"mediaType": %q, "digest": %q, "size": %d, "platform": {"os": "linux", "architecture": %q}}]}`,
		indexType, manifestType, header.Get("Docker-Content-Digest"), size, runtime.GOARCH))
}
