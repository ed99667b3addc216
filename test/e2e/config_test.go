//go:build e2e

package e2e

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/kjoin/kjoin/test/internal/harness"
)

const (
	proxyPassword = "proxy-secret-0815"
	// proxyURL is on each node's own loopback, where nothing listens.
	proxyURL = "http://me:" + proxyPassword + "@127.0.0.1:3128"
)

// TestConfigTakesEffect creates the cluster of testdata/everything.yaml, and looks for each setting's effect.
func TestConfigTakesEffect(t *testing.T) {
	inLane(t)
	cli := harness.NewCLI(t)
	registry := startPrivateRegistry(t, cli)
	company := selfSigned(t, cli, "company", "host.docker.internal")
	harness.Check(t, os.Mkdir(filepath.Join(cli.Dir, "mounted"), 0o755))
	cli.WriteFile(t, "mounted/note", "from the host")
	text, err := os.ReadFile("testdata/everything.yaml")
	harness.Check(t, err)
	file := cli.WriteFile(t, "cluster.yaml", strings.ReplaceAll(string(text), "REGISTRY\"", registry.host+`"`))

	creator, name := cli, cli.Reserve(t, "config")
	creator.Env = []string{"REGISTRY_PASSWORD=" + registryPassword, "HTTP_PROXY=" + proxyURL, "HTTPS_PROXY=" + proxyURL, "NO_PROXY=" + registry.container}
	planned := creator.Run(t, "create", "cluster", "--name", name, "--config", file, "--dry-run")
	created := creator.Run(t, "create", "cluster", "--name", name, "--config", file, "-v", "9")
	c := cli.Open(t, name)
	network := c.Describe(t).Network
	harness.Docker(t, "network", "connect", network, registry.container)
	// The command that adds a node has neither the password nor the proxy in its environment.
	added := c.Kjoin(t, "add", "node", "-v", "9")
	c.AssertNodes(t, "control-plane", "worker", "worker2")
	plainURL, secureURL := serveOnGateway(t, network, nil), serveOnGateway(t, network, &company)

	t.Run("API server", func(t *testing.T) { checkAPIServerSettings(t, c) })
	t.Run("dual-stack and nftables", func(t *testing.T) { checkDualStack(t, c) })
	t.Run("shared storage", func(t *testing.T) { checkSharedStorage(t, c) })
	t.Run("the control plane keeps to the cluster's settings", func(t *testing.T) {
		harness.Equal(t, "hooks", c.OnNode(t, "control-plane", "xargs </hooks"), "pre post setup")
		harness.Equal(t, "label", c.NodeObject(t, "control-plane").Labels["tier"], "")
	})
	for _, node := range []string{"worker", "worker2"} {
		t.Run(node, func(t *testing.T) {
			checkWorkerSettings(t, c, node)
			harness.Equal(t, "a page signed by the company CA", c.OnNode(t, node, "curl -sS "+secureURL), "the host")
			output := c.Run(t, harness.Pod{
				Node: node, Script: "fetch " + plainURL + "; read /etc/resolv.conf; read /sys/class/net/eth0/mtu",
				Edit: pulled(registry.host + "/probe:v1"),
			})
			harness.Contains(t, output, "the host\n", "cluster.local corp.test\n", "\n1400")
		})
	}
	t.Run("secrets", func(t *testing.T) {
		logs := t.TempDir()
		c.Kjoin(t, "export", "logs", logs)
		labels := harness.Docker(t, "ps", "--all", "--no-trunc", "--filter", "label=io.kjoin.cluster="+name, "--format", "{{.Labels}}")
		shown := fmt.Sprint(planned, created, added, labels)
		assertNoSecrets(t, "the output or the labels", shown, registryPassword, proxyPassword)
		assertLogsClean(t, logs, registryPassword, proxyPassword)
	})
}

// pulled makes a pod pull its image from a registry.
func pulled(image string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.Spec.Containers[0].Image, pod.Spec.Containers[0].ImagePullPolicy = image, corev1.PullAlways
	}
}

// serveOnGateway answers "the host" on the host's own address in a network, and returns its URL for nodes and pods.
func serveOnGateway(t *testing.T, network string, certificate *tls.Certificate) string {
	t.Helper()
	gateways := strings.Fields(harness.Docker(t, "network", "inspect", "--format", "{{range .IPAM.Config}}{{.Gateway}} {{end}}", network))
	listener, err := net.Listen("tcp4", net.JoinHostPort(gateways[0], "0"))
	harness.Check(t, err)
	scheme := "http"
	if certificate != nil {
		scheme, listener = "https", tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{*certificate}})
	}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "the host") })}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return fmt.Sprintf("%s://host.docker.internal:%d", scheme, listener.Addr().(*net.TCPAddr).Port)
}

func checkAPIServerSettings(t *testing.T, c *harness.Cluster) {
	settings, err := c.RESTConfig(t.Context())
	harness.Check(t, err)
	// Every request below succeeds only if the certificate has this name.
	settings.ServerName = "api.corp.test"
	client, err := kubernetes.NewForConfig(settings)
	harness.Check(t, err)
	metrics, err := client.RESTClient().Get().AbsPath("/metrics").DoRaw(t.Context())
	harness.Check(t, err)
	if gate := `kubernetes_feature_enabled{name="ImageVolume",stage="BETA"} 1`; !strings.Contains(string(metrics), gate) {
		t.Errorf("the API server's metrics lack %s", gate)
	}
	var autoscaling metav1.APIGroup
	harness.Check(t, client.RESTClient().Get().AbsPath("/apis/autoscaling").Do(t.Context()).Into(&autoscaling))
	harness.Equal(t, "versions that runtimeConfig leaves on", autoscaling.Versions, []metav1.GroupVersionForDiscovery{{GroupVersion: "autoscaling/v2", Version: "v2"}})
	_, err = client.CoreV1().Services(metav1.NamespaceDefault).Create(t.Context(), &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: "out-of-range"},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeNodePort, Ports: []corev1.ServicePort{{Port: 80, NodePort: 31000}}},
	}, metav1.CreateOptions{})
	harness.Contains(t, fmt.Sprint(err), "valid ports is 30000-30100")
}

func checkDualStack(t *testing.T, c *harness.Cluster) {
	server := c.Launch(t, harness.Pod{Node: "worker", Script: "serve 8080", Edit: func(pod *corev1.Pod) {
		pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 8080, HostPort: 8080}}
	}})
	service, err := c.Client(t).CoreV1().Services(metav1.NamespaceDefault).Create(t.Context(), &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: "both"},
		Spec: corev1.ServiceSpec{
			Selector: server.Labels, Ports: []corev1.ServicePort{{Port: 8080}}, IPFamilyPolicy: new(corev1.IPFamilyPolicyRequireDualStack),
		},
	}, metav1.CreateOptions{})
	harness.Check(t, err)
	var script []string
	for _, address := range []string{server.Status.PodIPs[0].IP, server.Status.PodIPs[1].IP, service.Spec.ClusterIPs[0], service.Spec.ClusterIPs[1]} {
		script = append(script, "retry fetch http://"+net.JoinHostPort(address, "8080"))
	}
	answers := c.Run(t, harness.Pod{Node: "worker2", Script: strings.Join(script, ";")})
	harness.Equal(t, "answers in both families", strings.Fields(answers), []string{server.Name, server.Name, server.Name, server.Name})
	harness.Contains(t, c.OnNode(t, "worker2", "nft list tables"), "table ip kube-proxy", "table ip6 kube-proxy")

	nodes := c.Describe(t).Nodes
	first, second := strconv.Itoa(nodes[1].Ports[0].HostPort), strconv.Itoa(nodes[2].Ports[0].HostPort)
	if first == second {
		t.Errorf("both workers have the host port %s", first)
	}
	harness.Contains(t, c.Kjoin(t, "get", "nodes", "-o", "wide").Stdout, first, second)
	response, err := http.Get("http://127.0.0.1:" + first)
	harness.Check(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	harness.Check(t, err)
	harness.Equal(t, "the answer on the picked host port", string(body), server.Name)
}
