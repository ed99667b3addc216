//go:build e2e

package e2e

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kjoin/kjoin/test/internal/harness"
)

const (
	hostProxyPassword = "through-the-wall-0815"
	// No pull goes through the proxy, so nothing needs to listen there.
	proxyWithLogin = "http://me:" + hostProxyPassword + "@127.0.0.1:9"

	configWithHostState = `kind: Cluster
apiVersion: kjoin/v1alpha1
registries:
- {host: %q, ca: registry.pem, username: ci, passwordEnv: REGISTRY_PASSWORD}
nodes:
- role: control-plane
  extraMounts: [{hostPath: %q, containerPath: /var/local-path-provisioner}]
`
)

// TestClonesAndTheHost has a cluster that was given passwords and a folder of the host.
func TestClonesAndTheHost(t *testing.T) {
	inLane(t)
	bare := harness.NewCLI(t)
	registry, volumes := bare.StartRegistry(t, true), t.TempDir()
	registry.Push(t, harness.ProbeImage(t), "probe:v1")
	cli := bare
	cli.Env = []string{
		"REGISTRY_PASSWORD=" + harness.RegistryPassword, "HTTPS_PROXY=" + proxyWithLogin,
		"NO_PROXY=" + registry.Container,
	}
	network := harness.Name("private")
	harness.Docker(t, "network", "create", "--internal", network)
	t.Cleanup(func() {
		harness.TryDocker("network", "disconnect", network, registry.Container)
		harness.TryDocker("network", "rm", network)
	})
	harness.Docker(t, "network", "connect", network, registry.Container)

	c := cli.Create(t, "host", "--config",
		cli.WriteFile(t, "cluster.yaml", fmt.Sprintf(configWithHostState, registry.Host, volumes)))
	harness.Docker(t, "network", "connect", "--alias", "by-hand", network, c.Node("control-plane"))
	c.OnNode(t, "control-plane", "echo '# my edit' >>/etc/containerd/config.toml")
	claim := c.Claim(t)
	db := c.Launch(t, harness.Pod{Claim: claim, Script: "listen 8080; sleep", Edit: slowToBeReady})
	service := c.Expose(t, "db", db, corev1.ServiceSpec{})
	snapshot := c.Snapshot(t)
	assertServes := func(t *testing.T, c *harness.Cluster) {
		harness.Contains(t, c.OnNode(t, "control-plane", "curl -sS -m 2 --noproxy '*' "+service.Spec.ClusterIP),
			db.Name)
		pod, err := c.Client(t).CoreV1().Pods(db.Namespace).Get(t.Context(), db.Name, metav1.GetOptions{})
		harness.Check(t, err)
		harness.Equal(t, "the database is Ready", pod.Status.ContainerStatuses[0].Ready, true)
		c.OnNode(t, "control-plane", "grep -q 'my edit' /etc/containerd/config.toml")
	}
	pull := "crictl pull " + registry.Host + "/probe:v1"

	harness.Stage(t, "a restore needs no variables, and brings back workloads and networks", func(t *testing.T) {
		bare.Run(t, "restore", "snapshot", snapshot)
		assertServes(t, c)
		c.OnNode(t, "control-plane", pull+"; getent hosts by-hand")
	})
	file, name := filepath.Join(t.TempDir(), "cluster.tar.zst"), cli.Reserve(t, "clone")
	harness.Stage(t, "a file holds no password", func(t *testing.T) {
		bare.Run(t, "export", "snapshot", snapshot, file)
		assertLacks(t, file, harness.RegistryPassword, hostProxyPassword)
		harness.Contains(t, bare.Fail(t, 2, "create", "cluster", "--name", name, "--from-snapshot", file).Stderr,
			"REGISTRY_PASSWORD")
	})
	harness.Stage(t, "a copy of a password is not exported", func(t *testing.T) {
		c.OnNode(t, "control-plane", "cp /etc/containerd/config.toml /var/config.bak")
		refusal := bare.Fail(t, 1, "export", "snapshot", c.Snapshot(t), file+".2").Stderr
		harness.Contains(t, refusal, "the password for "+registry.Host, "var/config.bak")
	})
	harness.Stage(t, "a clone cannot share the volume", func(t *testing.T) {
		refusal := cli.Fail(t, 1, "create", "cluster", "--name", name, "--from-snapshot", snapshot).Stderr
		harness.Contains(t, refusal, "default/"+claim, volumes, c.Name())
		harness.AssertGone(t, name, cli.Kubeconfig)
	})
	harness.Stage(t, "a clone takes the original's place", func(t *testing.T) {
		c.Kjoin(t, "delete", "cluster")
		cli.Run(t, "create", "cluster", "--name", name, "--from-snapshot", file)
		clone := cli.Open(t, name)
		assertServes(t, clone)
		harness.Docker(t, "network", "connect", network, clone.Node("control-plane"))
		inClone := bare
		inClone.Env = slices.Concat(bare.Env, []string{"KJOIN_CLUSTER_NAME=" + name})
		// The folder's files belong to root.
		inClone.Run(t, "exec", c.Node("control-plane"), "--", "sh", "-ec", pull+"; rm -r /var/local-path-provisioner/*")
	})
}

func slowToBeReady(pod *corev1.Pod) {
	pod.Spec.Containers[0].ReadinessProbe = &corev1.Probe{
		ProbeHandler:        corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(8080)}},
		InitialDelaySeconds: 3, PeriodSeconds: 1,
	}
}

// assertLacks searches all of an exported file for some passwords, plain and in base64.
func assertLacks(t *testing.T, path string, passwords ...string) {
	t.Helper()
	var forms [][]byte
	for _, password := range passwords {
		forms = append(forms, []byte(password))
		for skipped := range 3 {
			rest := password[skipped:]
			forms = append(forms, base64.StdEncoding.AppendEncode(nil, []byte(rest[:len(rest)/3*3])))
		}
	}
	file, err := os.Open(path)
	harness.Check(t, err)
	defer file.Close()
	content, err := zstd.NewReader(file)
	harness.Check(t, err)
	defer content.Close()
	// Each window begins with the end of the one before.
	const overlap = 100
	for window := make([]byte, 1<<20); ; copy(window, window[len(window)-overlap:]) {
		_, err := io.ReadFull(content, window[overlap:])
		for _, form := range forms {
			if at := bytes.Index(window, form); at >= 0 {
				t.Fatalf("the file holds %q", window[max(0, at-200):at+len(form)])
			}
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return
		}
		harness.Check(t, err)
	}
}
