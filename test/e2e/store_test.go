//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/crane"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	corev1 "k8s.io/api/core/v1"

	"github.com/kjoin/kjoin/test/internal/harness"
)

// whiteoutImage is in every unusedBase. Its second layer deletes /gone and empties /replaced.
const whiteoutImage = "kjoin.invalid/whiteouts:v1"

// unusedBase returns a base that has no store yet, as on an engine that has never made a cluster.
func unusedBase(t *testing.T, cli harness.CLI) string {
	t.Helper()
	name := harness.Name("base")
	container := harness.Docker(t, "create", strings.TrimSpace(cli.Run(t, "build", "node-image").Stdout), "true")
	defer harness.TryDocker("rm", container)

	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: harness.Docker(t, "version", "--format", "{{.Server.Arch}}"), RootFS: v1.RootFS{Type: "layers"},
	})
	harness.Check(t, err)
	for _, files := range []map[string][]byte{
		{"gone": nil, "kept": nil, "replaced/old": nil},
		{".wh.gone": nil, "replaced/.wh..wh..opq": nil, "replaced/new": nil},
	} {
		layer, err := crane.Layer(files)
		harness.Check(t, err)
		image, err = mutate.AppendLayers(image, layer)
		harness.Check(t, err)
	}
	folder := filepath.Join(t.TempDir(), "kjoin")
	harness.Check(t, os.MkdirAll(filepath.Join(folder, "archives"), 0o755))
	harness.Check(t, crane.Save(image, whiteoutImage, filepath.Join(folder, "archives", "whiteouts.tar")))
	harness.Docker(t, "cp", folder, container+":/usr/share")

	id := harness.Docker(t, "commit", container, name)
	t.Cleanup(func() {
		for volume := range strings.FieldsSeq(harness.Docker(t, "volume", "ls", "--quiet", "--filter", "label=io.kjoin.store="+id)) {
			harness.TryDocker("volume", "rm", volume)
		}
		harness.TryDocker("image", "rm", name)
	})
	return name
}

// killFirstCreate kills a create, and the container that fills the base's store.
func killFirstCreate(t *testing.T, cli harness.CLI, base string) {
	t.Helper()
	name, id := cli.Reserve(t, "killed"), harness.Docker(t, "image", "inspect", "--format", "{{.Id}}", base)
	create := begin(t, cli, "create", "cluster", "--name", name, "--image", base).until(t, "inspect "+base+" done").signal(t, os.Kill)
	harness.Docker(t, "kill", harness.Docker(t, "ps", "--quiet", "--filter", "label=io.kjoin.store="+id))
	create.ends(t, -1, harness.Patience)
	cli.Run(t, "delete", "cluster", "--name", name)
}

// checkSharedLayers checks that a node has unpacked nothing for itself, layers with whiteouts included.
func checkSharedLayers(t *testing.T, c *harness.Cluster) {
	t.Helper()
	harness.Equal(t, "the files of "+whiteoutImage, c.OnNode(t, "control-plane", fmt.Sprintf(
		`ctr -n k8s.io images mount %s /mnt >/dev/null; cd /mnt; find . -type f | sort; cd /; ctr -n k8s.io images unmount --rm /mnt >/dev/null`, whiteoutImage)),
		"./kept\n./replaced/new")
	harness.Equal(t, "layers in the node's own volume", c.OnNode(t, "control-plane",
		`find /var/lib/containerd -name store -prune -o -type f \( -name kept -o -name kube-apiserver -o -name coredns \) -print`), "")
	harness.Contains(t, c.OnNode(t, "control-plane", `find /usr/share/kjoin/store -type c -name gone`), "/gone")
}

// checkUserNamespace runs an image whose layers are in the store. Its root must own them.
func checkUserNamespace(t *testing.T, c *harness.Cluster) {
	t.Helper()
	mapping := c.Run(t, harness.Pod{
		Shell: `read -r inside outside count </proc/self/uid_map; echo "$inside $count" >/etc/mapping; read -r line </etc/mapping; echo "$line"`,
		Edit:  func(pod *corev1.Pod) { pod.Spec.HostUsers = new(false) },
	})
	harness.Equal(t, "the pod's user IDs", mapping, "0 65536")
}

// checkEmptiedStore empties the store under a stopped cluster. Docker starts the
// node, as after a reboot, so the node must fill the store without kjoin.
func checkEmptiedStore(t *testing.T, c *harness.Cluster, base string) {
	t.Helper()
	c.Kjoin(t, "stop", "cluster")
	harness.Docker(t, "run", "--rm", "--pull=never", "--network", "none", "--volumes-from", c.Node("control-plane"), "--entrypoint", "bash", base,
		"-ec", "ls /usr/share/kjoin/store/images; rm -r /usr/share/kjoin/store/*")
	harness.Docker(t, "start", c.Node("control-plane"))
	c.Kjoin(t, "start", "cluster")
	c.AssertDNS(t, "")
	checkSharedLayers(t, c)
}

const nativeSnapshotter = `kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
containerdConfigPatches:
- |
  [plugins."io.containerd.grpc.v1.cri".containerd]
  snapshotter = "native"
`

func checkNativeSnapshotter(t *testing.T, c *harness.Cluster) {
	t.Helper()
	c.AssertDNS(t, "")
	harness.Equal(t, "the snapshotters of the containers", c.OnNode(t, "control-plane",
		`for id in $(crictl ps -q); do ctr -n k8s.io containers info "$id" | jq -r .Snapshotter; done | sort -u`), "native")
}
