//go:build e2e

package slow

import (
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kjoin/kjoin/pkg/cluster"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/test/internal/harness"
)

// inputConfig takes the cluster's name, which its shared network has too.
const inputConfig = `kind: Cluster
apiVersion: kjoin/v1alpha1
localRegistry: {}
networking: {network: %[1]s, subnet: "10.214.0.0/16,fd00:214::/64"}
kubeadmConfigPatches:
- |
  kind: ClusterConfiguration
  apiVersion: kubeadm.k8s.io/v1beta4
  apiServer:
    extraArgs:
    - {name: service-account-issuer, value: "https://first.test"}
    - {name: service-account-issuer, value: "https://second.test"}
- "{kind: InitConfiguration, localAPIEndpoint: {bindPort: 7443}}"
containerdConfigPatches:
- |
  [plugins."io.containerd.grpc.v1.cri".registry.mirrors."localhost:5999"]
  endpoint = ["http://%[1]s-registry:5000"]
`

// pullNatively pulls an image with a second containerd, which has the node's config but for the snapshotter.
const pullNatively = `sed 's/"overlayfs"/"native"/' /etc/containerd/config.toml >/tmp/native.toml
containerd --config /tmp/native.toml --root /var/native --state /run/native --address /run/native.sock &>/tmp/native.log &
trap "kill $!" EXIT
export CONTAINER_RUNTIME_ENDPOINT=unix:///run/native.sock IMAGE_SERVICE_ENDPOINT=unix:///run/native.sock
for _ in {1..100}; do crictl info &>/dev/null && break; sleep 0.2; done
crictl pull localhost:5999/app:v1
ctr --address /run/native.sock -n k8s.io snapshots --snapshotter native ls`

func TestInputIsKept(t *testing.T) {
	cli, id := harness.NewCLI(t), harness.Name("input")
	t.Cleanup(func() {
		cli.Run(t, "delete", "cluster", "--name", id)
		harness.TryDocker("network", "rm", id)
	})
	created := cli.Run(t, "create", "cluster", "--name", id, "--config", cli.WriteFile(t, "cluster.yaml", fmt.Sprintf(inputConfig, id)))
	c := cli.Open(t, id)
	repository := fmt.Sprintf("localhost:%d/app", c.Describe(t).Registry.HostPort)
	harness.Docker(t, "tag", harness.ProbeImage(t), repository+":v1")
	t.Cleanup(func() { harness.TryDocker("image", "rm", repository+":v1") })
	_, digest, _ := strings.Cut(harness.Docker(t, "push", repository+":v1"), "digest: ")
	pinned := repository + "@" + strings.Fields(digest)[0]
	pod := func(node, image string, policy corev1.PullPolicy) harness.Pod {
		return harness.Pod{Node: node, Shell: "unused", Edit: func(pod *corev1.Pod) {
			pod.Spec.Containers[0] = corev1.Container{Name: "main", Image: image, ImagePullPolicy: policy, Args: []string{"read", "/etc/hostname"}}
		}}
	}

	t.Run("config", func(t *testing.T) {
		harness.Contains(t, created.Stderr, "IPv6 range of networking.subnet has no effect", "bindPort")
		harness.Contains(t, c.OnNode(t, "control-plane", "cat /etc/kubernetes/manifests/kube-apiserver.yaml"),
			"--service-account-issuer=https://first.test", "--service-account-issuer=https://second.test")
		address := netip.MustParseAddr(c.NodeObject(t, "control-plane").Status.Addresses[0].Address)
		harness.Equal(t, "the node is below the subnet's top quarter", netip.MustParsePrefix("10.214.128.0/18").Contains(address), true)
	})
	t.Run("exec", func(t *testing.T) {
		output, err := exec.CommandContext(t.Context(), "sh", "-c", `"$0" exec --name "$1" control-plane -- yes | head -1`, cli.Path, id).Output()
		harness.Check(t, err)
		harness.Equal(t, "the output, and what runs on", string(output)+c.OnNode(t, "control-plane", "pgrep -x yes || true"), "y\n")
		broken := errors.New("broken reader")
		_, err = c.Exec(t.Context(), "control-plane", cluster.ExecOptions{Command: []string{"cat"}, Stdin: iotest.ErrReader(broken)})
		harness.Equal(t, fmt.Sprint("the reader's error is in: ", err), errors.Is(err, broken), true)
	})
	t.Run("missing tag", func(t *testing.T) {
		t.Setenv("KJOIN_IMAGE_SOURCE", "")
		provider, err := cluster.Connect(t.Context(), cluster.Options{})
		harness.Check(t, err)
		defer provider.Close()
		absent := &config.Cluster{Name: cli.Reserve(t, "absent"), Nodes: []config.Node{{Image: repository + ":absent"}}}
		_, err = provider.Create(t.Context(), absent, cluster.CreateOptions{NoKubeconfig: true})
		harness.Contains(t, fmt.Sprint(err), "manifest unknown")
		harness.Equal(t, "ErrNotFound", errors.Is(err, cluster.ErrNotFound), true)
	})
	t.Run("images", func(t *testing.T) {
		harness.Equal(t, "the loaded name", c.Kjoin(t, "load", "docker-image", pinned).Stdout, pinned+"\n")
		c.Run(t, pod("control-plane", pinned, corev1.PullNever))
		c.Kjoin(t, "load", "image-archive", oddImages(t, c))

		secrets, err := c.Client(t).CoreV1().Secrets(metav1.NamespaceSystem).Watch(t.Context(), metav1.ListOptions{FieldSelector: "metadata.name=bootstrap-token-abcdef"})
		harness.Check(t, err)
		defer secrets.Stop()
		c.Kjoin(t, "add", "node")
		token := (<-secrets.ResultChan()).Object.(*corev1.Secret).Data
		harness.Equal(t, "the well-known token's first usages", string(token["usage-bootstrap-signing"])+"/"+string(token["usage-bootstrap-authentication"]), "true/false")

		for _, node := range []string{"control-plane", "worker"} {
			names := c.OnNode(t, node, "ctr -n k8s.io images ls -q")
			harness.Equal(t, "deep and empty images on "+node, []int{strings.Count(names, "/deep:"), strings.Count(names, "/empty:")}, []int{50, 1})
		}
		// containerd reads its images' names anew when it starts.
		c.OnNode(t, "worker", "systemctl restart containerd")
		c.Run(t, pod("worker", pinned, corev1.PullNever))
	})
	t.Run("mirror", func(t *testing.T) {
		c.Run(t, pod("control-plane", "localhost:5999/app:v1", corev1.PullAlways))
		harness.Contains(t, c.OnNode(t, "control-plane", pullNatively), "Committed")
	})
	t.Run("eviction", func(t *testing.T) {
		evicted := c.Launch(t, harness.Pod{Node: "worker", Script: "sleep"})
		pods := c.Client(t).CoreV1().Pods(evicted.Namespace)
		changes, err := pods.Watch(t.Context(), metav1.SingleObject(evicted.ObjectMeta))
		harness.Check(t, err)
		defer changes.Stop()
		c.Kjoin(t, "delete", "node", "worker", "--force")
		for change := range changes.ResultChan() {
			if change.Type == watch.Deleted {
				harness.Contains(t, fmt.Sprint(change.Object.(*corev1.Pod).Status.Conditions), "EvictionByEvictionAPI")
				return
			}
		}
		t.Error("the pod was not deleted")
	})
	t.Run("locked kubeconfig", func(t *testing.T) {
		// A lock that is there from the start is refused before anything is made.
		var adding sync.WaitGroup
		defer adding.Wait()
		var added harness.Result
		adding.Go(func() { added = cli.Try(t, "add", "node", "--name", id, "--role", "control-plane") })
		harness.Eventually(t, harness.Patience, func() error {
			return exec.CommandContext(t.Context(), "docker", "container", "inspect", c.Node("control-plane2")).Run()
		})
		lock := cli.WriteFile(t, "kubeconfig.lock", "")
		adding.Wait()
		harness.Check(t, os.Remove(lock))
		harness.Equal(t, "the exit code", added.Code, 1)
		harness.Contains(t, added.Stderr, "joined", "kjoin export kubeconfig --name "+id)
		c.Kjoin(t, "export", "kubeconfig")
		c.AssertNodes(t, "control-plane", "control-plane2")
	})
}

// oddImages returns an archive with an image of 200 layers and 50 tags, and one with no layer.
func oddImages(t *testing.T, c *harness.Cluster) string {
	images := map[name.Tag]v1.Image{}
	add := func(repository string, layers int64, tags int) {
		image, err := random.Image(16, layers)
		harness.Check(t, err)
		settings, err := image.ConfigFile()
		harness.Check(t, err)
		settings.OS, settings.Architecture = "linux", c.NodeObject(t, "control-plane").Status.NodeInfo.Architecture
		image, err = mutate.ConfigFile(image, settings)
		harness.Check(t, err)
		for i := range tags {
			tag, err := name.NewTag(fmt.Sprintf("odd.invalid/%s:%d", repository, i))
			harness.Check(t, err)
			images[tag] = image
		}
	}
	add("deep", 200, 50)
	add("empty", 0, 1)
	path := filepath.Join(t.TempDir(), "odd.tar")
	harness.Check(t, tarball.MultiWriteToFile(path, images))
	return path
}

func TestSecretsStayOutOfAFailure(t *testing.T) {
	cli := harness.NewCLI(t)
	file := cli.WriteFile(t, "cluster.yaml", `kind: Cluster
apiVersion: kjoin/v1alpha1
kubeadmConfigPatches: ["{kind: ClusterConfiguration, apiServer: {extraArgs: {api-audiences: 'https://kubernetes.default.svc.cluster.local,client-secret=abc123xyz'}}}"]
nodes: [{hooks: {postSetup: ["API_TOKEN=def456xyz false"]}}]
`)
	logs := filepath.Join(cli.Dir, "logs")
	failed := cli.Fail(t, 1, "create", "cluster", "--name", cli.Reserve(t, "secrets"), "--config", file, "--log-dir", logs, "-v", "9")
	harness.Contains(t, failed.Stderr, "API_TOKEN=")
	outputs, patched := map[string]string{"the output": failed.Stdout + failed.Stderr}, false
	harness.Check(t, filepath.WalkDir(logs, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		outputs[path] = string(data)
		return err
	}))
	for where, text := range outputs {
		patched = patched || strings.HasSuffix(where, "kubeadm.yaml") && strings.Contains(text, "api-audiences")
		for line := range strings.Lines(text) {
			if strings.Contains(line, "abc123xyz") || strings.Contains(line, "def456xyz") {
				t.Errorf("%s has %.300q", where, line)
			}
		}
	}
	harness.Equal(t, "the logs have the patched kubeadm.yaml", patched, true)
}
