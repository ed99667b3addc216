//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/kjoin/kjoin/test/internal/harness"
)

const publicToken = "abcdef.0123456789abcdef"

// assertTokenRefused checks that the API server has no bootstrap token, and tries the
// well-known one, as anyone who reaches the port can. It works on an incomplete cluster too.
func assertTokenRefused(t *testing.T, c *harness.Cluster) {
	t.Helper()
	harness.Equal(t, "bootstrap tokens", c.OnNode(t, "control-plane", "kubectl --kubeconfig /etc/kubernetes/"+harness.ByDistribution("super-admin", "admin")+".conf get secrets -A -o name --field-selector type=bootstrap.kubernetes.io/token"), "")
	client, err := kubernetes.NewForConfig(&rest.Config{
		Host: fmt.Sprintf("https://127.0.0.1:%d", c.Describe(t).API.HostPort), BearerToken: publicToken,
		TLSClientConfig: rest.TLSClientConfig{CAData: []byte(c.OnNode(t, "control-plane", "cat "+harness.PKI()+"/ca.crt"))},
	})
	harness.Check(t, err)
	if _, err := client.CertificatesV1().CertificateSigningRequests().List(t.Context(), metav1.ListOptions{}); !apierrors.IsUnauthorized(err) {
		t.Errorf("the well-known token authenticates: %v", err)
	}
}

// failWhenOpen is a hook that fails on a worker once the API is ready and the token has been granted.
const failWhenOpen = `[[ $HOSTNAME != *-worker$FAILING ]] || { api=https://${HOSTNAME%-worker*}-api:6443; ` +
	`until curl -fsk $api/readyz && curl -sk $api/api/v1/namespaces/kube-public/configmaps/cluster-info | grep -q jws-kubeconfig; ` +
	`do sleep 0.2; done; exit 1; }`

func failingWorker(t *testing.T, cli harness.CLI, number string) string {
	return clusterFile(t, cli, "hooks: {preKubeadm: ['FAILING="+number+"; "+failWhenOpen+"']}")
}

func TestTrustTokenAfterFailedCreate(t *testing.T) {
	inLane(t)
	cli := harness.NewCLI(t)
	name := cli.Reserve(t, "failed")
	result := cli.Fail(t, 1, "create", "cluster", "--name", name, "--workers", "1", "--retain", "--config", failingWorker(t, cli, ""))
	harness.Contains(t, result.Stderr, "error: preKubeadm hook "+name+"-worker")
	c := cli.Open(t, name)
	assertTokenRefused(t, c)

	t.Run("logs of the half-built cluster", func(t *testing.T) {
		exported := t.TempDir()
		c.Kjoin(t, "export", "logs", exported)
		for _, dir := range []string{exported, filepath.Join(cli.Dir, "kjoin-"+name+"-logs")} {
			assertLogged(t, dir, map[string]string{
				"*-control-plane/kubeadm.log": "[certs]", "*-control-plane/api/objects.txt": "service/kubernetes",
				"*-worker/containerd.log": "containerd successfully booted",
			})
			assertLogsClean(t, dir, publicToken)
		}
	})
}

// TestTrustCreateAndAdd checks that creates and adds leave no token, and that they get past a refused port.
func TestTrustCreateAndAdd(t *testing.T) {
	inLane(t)
	cli := harness.NewCLI(t)
	name, file := cli.Reserve(t, "closed"), failingWorker(t, cli, "3")
	runWithRefusedPort(t, cli, "create", "cluster", "--name", name, "--workers", "1", "--config", file)
	c := cli.Open(t, name)
	assertTokenRefused(t, c)
	c.Kjoin(t, "add", "node")
	assertTokenRefused(t, c)
	harness.Contains(t, cli.Fail(t, 1, "add", "node", "--name", c.Name()).Stderr, "error: preKubeadm hook "+c.Node("worker3"))
	assertTokenRefused(t, c)
	runWithRefusedPort(t, cli, "add", "port", "30080", "--name", name)
	c.AssertNodes(t, "control-plane", "worker", "worker2")
}

func TestTrustExposedRegistryWarns(t *testing.T) {
	cli := harness.NewCLI(t)
	result := cli.Run(t, "create", "cluster", "--dry-run", "--config", clusterFile(t, cli, "localRegistry: {listenAddress: 0.0.0.0}"))
	harness.Contains(t, result.Stderr, "warning: the local registry is published on 0.0.0.0")
}

func TestTrustBadKubeconfigIsReportedFirst(t *testing.T) {
	const broken = "clusters: [unclosed"
	cli := harness.NewCLI(t)
	file := cli.WriteFile(t, "broken", broken)
	for what, path := range map[string]string{"unparsable": file, "unwritable": filepath.Join(file, "below-a-file")} {
		t.Run(what, func(t *testing.T) {
			name, began := cli.Reserve(t, "kubeconfig"), time.Now()
			harness.Contains(t, cli.Fail(t, 1, "create", "cluster", "--name", name, "--kubeconfig", path).Stderr, file)
			harness.Equal(t, "what Docker did", eventsOf(t, name, began), "")
			kept, err := os.ReadFile(file)
			harness.Check(t, err)
			harness.Equal(t, "the file", string(kept), broken)
		})
	}
}

// eventsOf returns the containers of a cluster that Docker has created, stopped or removed since a time.
func eventsOf(t *testing.T, name string, since time.Time) string {
	t.Helper()
	return harness.Docker(t, "events", "--since", since.Format(time.RFC3339Nano), "--until", time.Now().Format(time.RFC3339Nano),
		"--filter", "label=io.kjoin.cluster="+name, "--filter", "event=create", "--filter", "event=die", "--filter", "event=destroy")
}
