//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kjoin/kjoin/test/internal/harness"
)

const mountsConfig = `caCertificates: [company.pem]
nodes:
- role: control-plane
  hooks: {postSetup: ['touch /home/kubeconfig.lock']}
  extraMounts:
  - {hostPath: ., containerPath: /home}
  - {hostPath: etcd, containerPath: /var/lib/etcd}
  - {hostPath: pki, containerPath: /etc/kubernetes/pki}
  - {hostPath: hosts, containerPath: /etc/hosts, readOnly: true}
  - {hostPath: cni, containerPath: /etc/cni/net.d}
  - {hostPath: bundle, containerPath: /etc/ssl/certs/ca-certificates.crt}
- role: worker
  extraMounts:
  - {hostPath: hosts, containerPath: /etc/hosts}
  - {hostPath: resolv, containerPath: /etc/resolv.conf}
  - {hostPath: cni, containerPath: /etc/cni, readOnly: true}
  - {hostPath: "a:b", containerPath: "/c:d", readOnly: true}
  - {hostPath: web.sock, containerPath: /var/run/web.sock}
  - {hostPath: fuse, containerPath: /dev/fuse}
`

// TestMountsStayTheUsers mounts the user's files where kjoin sets a node up, and etcd's
// data and the keys on the host. The cluster is then deleted, and created again from those.
func TestMountsStayTheUsers(t *testing.T) {
	inLane(t)
	cli := harness.NewCLI(t)
	selfSigned(t, cli, "company", "company.test")
	for _, folder := range []string{"etcd", "pki", "cni", "a:b"} {
		harness.Check(t, os.Mkdir(filepath.Join(cli.Dir, folder), 0o755))
	}
	t.Cleanup(func() { emptyAsRoot(t, cli) })
	// The name server is the control plane, where none listens: it does not know the name of the API either.
	files := map[string]string{"hosts": "192.0.2.7 mine.test", "resolv": "nameserver 10.213.7.42\noptions timeout:1 attempts:1\n", "bundle": "# mine\n", "a:b/note": "colons"}
	for name, text := range files {
		cli.WriteFile(t, name, text)
	}
	harness.Check(t, os.WriteFile(filepath.Join(cli.Dir, "fuse"), nil, 0o600))
	listener, err := net.Listen("unix", filepath.Join(cli.Dir, "web.sock"))
	harness.Check(t, err)
	defer listener.Close()
	go func() {
		_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "the socket") }))
	}()
	name := cli.Reserve(t, "mounts")
	create := []string{"create", "cluster", "--name", name, "--subnet", "10.213.7.0/24", "--config"}

	harness.Contains(t, cli.Fail(t, 1, append(create, clusterFile(t, cli, mountsConfig))...).Stderr, "the cluster is running", "kjoin export kubeconfig --name "+name)
	harness.Check(t, os.Remove(cli.Kubeconfig+".lock"))
	c := cli.Open(t, name)
	c.Kjoin(t, "export", "kubeconfig")
	harness.Contains(t, c.OnNode(t, "control-plane", "cat /etc/hosts /etc/ssl/certs/ca-certificates.crt"), "192.0.2.7 mine.test\n", c.Node("api"), "# mine\n-----BEGIN CERTIFICATE")
	harness.Equal(t, "a path with a colon", c.OnNode(t, "worker", "cat /c:d/note; ! touch /c:d/new"), "colons")
	harness.Equal(t, "the socket", c.OnNode(t, "worker", "curl -sS --unix-socket /var/run/web.sock http://localhost"), "the socket")
	harness.Contains(t, c.OnNode(t, "worker", "command -v mount.nfs"), "mount.nfs")
	for node, want := range map[string]string{"control-plane": "666", "worker": "600"} {
		harness.Equal(t, "the mode of /dev/fuse on "+node, c.OnNode(t, node, "stat -c %a /dev/fuse"), want)
	}
	harness.Contains(t, cli.Fail(t, 2, "add", "node", "--name", name, "--role", "control-plane").Stderr, "would share the host's")
	_, err = c.Client(t).CoreV1().ConfigMaps(metav1.NamespaceDefault).Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "old"}}, metav1.CreateOptions{})
	harness.Check(t, err)

	c.Kjoin(t, "delete", "cluster")
	cli.Run(t, append(create, clusterFile(t, cli, strings.ReplaceAll(mountsConfig, "touch /home", "true /home")))...)
	_, err = c.Client(t).CoreV1().ConfigMaps(metav1.NamespaceDefault).Get(t.Context(), "old", metav1.GetOptions{})
	harness.Check(t, err)
	for name, text := range files {
		data, err := os.ReadFile(filepath.Join(cli.Dir, name))
		harness.Check(t, err)
		harness.Equal(t, "the user's "+name, string(data), text)
	}
	written, err := os.ReadDir(filepath.Join(cli.Dir, "cni"))
	harness.Check(t, err)
	harness.Equal(t, "files in the user's CNI folder", len(written), 0)
}

// emptyAsRoot removes the folders that a node has filled, which belong to root.
func emptyAsRoot(t *testing.T, cli harness.CLI) {
	image := strings.TrimSpace(cli.Run(t, "build", "node-image").Stdout)
	harness.Docker(t, "run", "--rm", "--pull=never", "--network=none", "--volume", cli.Dir+":/work", "--entrypoint", "rm", image, "-rf", "/work/etcd", "/work/pki")
}

func TestEtcdInMemoryIsSaidToBeLost(t *testing.T) {
	inLane(t)
	cli := harness.NewCLI(t)
	name := cli.Reserve(t, "volatile")
	file := clusterFile(t, cli, `kubeadmConfigPatches: ["{kind: ClusterConfiguration, etcd: {local: {dataDir: /tmp/etcd}}}"]`)
	harness.Contains(t, cli.Run(t, "create", "cluster", "--name", name, "--config", file, "--wait", "0").Stderr, "does not outlive a stop")
	cli.Run(t, "start", "cluster", "--name", name, "--wait", "0")
	harness.Contains(t, cli.Fail(t, 1, "stop", "cluster", "--name", name).Stderr, "the stop loses that data", "--force")
	harness.Contains(t, cli.Run(t, "stop", "cluster", "--name", name, "--force").Stderr, "the stop loses that data")
	harness.Contains(t, cli.Fail(t, 1, "start", "cluster", "--name", name).Stderr, "is gone", "/tmp/etcd")
	harness.Docker(t, "start", name+"-control-plane")
	harness.Contains(t, cli.Fail(t, 1, "start", "cluster", "--name", name).Stderr, "is gone", "/tmp/etcd")
}
