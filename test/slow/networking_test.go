//go:build e2e

package slow

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kjoin/kjoin/pkg/cluster"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/kjointest"
	"github.com/kjoin/kjoin/test/internal/harness"
)

var fromHost = harness.Asker(harness.AskFromHost)

func at(host, port string) string { return net.JoinHostPort(host, port) }

func reaches(from harness.Asker, network, address string, pod *corev1.Pod) func() error {
	return func() error { return from.Reaches(network, address, pod) }
}

func isolate(t *testing.T, c *harness.Cluster, pod *corev1.Pod) {
	t.Helper()
	_, err := c.Client(t).NetworkingV1().NetworkPolicies(pod.Namespace).Create(t.Context(), &networkingv1.NetworkPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: pod.Name},
		Spec:       networkingv1.NetworkPolicySpec{PodSelector: metav1.LabelSelector{MatchLabels: pod.Labels}},
	}, metav1.CreateOptions{})
	harness.Check(t, err)
}

func publishService(t *testing.T, c *harness.Cluster, service string) string {
	t.Helper()
	ports, err := c.AddPorts(t.Context(), []config.PortMapping{{ContainerPort: 80}}, cluster.PortOptions{Service: service})
	harness.Check(t, err)
	return ports[0].Address
}

func TestHelmWaitsForALoadBalancer(t *testing.T) {
	program := harness.FromConda(t, "helm", "kubernetes-helm=4")
	c := harness.New(t, kjointest.Options{})
	pod := c.Listen(t, "")
	client := c.CLI
	client.Path, client.Env = program, []string{"HOME=" + t.TempDir()}
	harness.Check(t, os.Mkdir(filepath.Join(client.Dir, "templates"), 0o700))
	client.WriteFile(t, "Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}")
	const many = 10
	manifest := ""
	for i := range many {
		manifest += fmt.Sprintf("---\napiVersion: v1\nkind: Service\nmetadata: {name: web%d}\nspec: {type: LoadBalancer, selector: {app: %s}, ports: [{port: 80, targetPort: 8080}]}\n", i, pod.Name)
	}
	client.WriteFile(t, "templates/services.yaml", manifest)
	install := func() { client.Run(t, "install", "web", ".", "--wait=legacy", "--timeout", "1m") }

	install()
	distinct := map[string]bool{}
	for i := range many {
		address := c.Ingress(t, fmt.Sprint("web", i))[0]
		distinct[address] = true
		harness.Soon(t, address, reaches(fromHost, "tcp", at(address, "80"), pod))
	}
	harness.Equal(t, "distinct addresses", len(distinct), many)

	port := publishService(t, c, "web0")
	client.Run(t, "uninstall", "web")
	install()
	harness.Soon(t, "the port of a Service that was installed again", reaches(fromHost, "tcp", port, pod))

	c.Expose(t, "alias", pod, corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "web1.default.svc.cluster.local", IPFamilies: []corev1.IPFamily{}})
	alias := publishService(t, c, "alias")
	harness.Soon(t, "the port of an ExternalName", reaches(fromHost, "tcp", alias, pod))
}

// TestNetworkingWithoutTheFirstControlPlane also covers IPv6 alone, and kube-proxy's nftables mode.
func TestNetworkingWithoutTheFirstControlPlane(t *testing.T) {
	c := harness.New(t, kjointest.Options{Workers: 1, Config: &config.Cluster{
		Nodes:      make([]config.Node, 3),
		Networking: config.Networking{IPFamily: config.IPv6, KubeProxyMode: config.NFTablesProxy},
	}})
	server, client := c.Listen(t, "worker"), c.Listen(t, "control-plane3")
	// A controller such as kube-vip puts its addresses on a node's link, and they may be of kjoin's pool.
	foreign := c.OnNode(t, "worker", `address=${KJOIN_LB_ADDRESSES##* }/128; ip address add $address dev eth0 nodad preferred_lft 0; echo $address`)
	checkBurstOfServices(t, c, server)
	_, first := serve(t, c, "first", server)
	harness.Soon(t, "at first", first...)
	harness.Contains(t, c.OnNode(t, "worker", "ip address"), foreign)

	harness.Docker(t, "kill", c.Node("control-plane"))
	harness.Soon(t, "without that node", first...)
	harness.Check(t, c.DeleteNodes(t.Context(), []string{"control-plane"}, cluster.DeleteNodeOptions{}))
	_, second := serve(t, c, "second", server)
	harness.Soon(t, "a new Service", append(second, first...)...)

	isolate(t, c, server)
	isolated := func() error {
		return c.AskFromPod(t, client).IsDropped("tcp", at(server.Status.PodIP, "8080"))
	}
	open := func() error {
		return c.AskFromPod(t, server).Reaches("tcp", at(client.Status.PodIP, "8080"), client)
	}
	harness.Soon(t, "a policy", isolated, open)
	c.OnNode(t, "worker", "systemctl stop containerd")
	harness.Check(t, isolated())
	c.OnNode(t, "worker", "systemctl start containerd")
	harness.Soon(t, "after a restart of containerd", isolated, open)
}

// checkBurstOfServices has several control planes give out addresses at once. No Service may ever have a second one.
func checkBurstOfServices(t *testing.T, c *harness.Cluster, pod *corev1.Pod) {
	const many = 15
	services := c.Client(t).CoreV1().Services(pod.Namespace)
	watch, err := services.Watch(t.Context(), metav1.ListOptions{})
	harness.Check(t, err)
	defer watch.Stop()
	for i := range many {
		c.Expose(t, fmt.Sprint("burst", i), pod, corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer})
	}
	owners := map[string]string{}
	for event := range watch.ResultChan() {
		service := event.Object.(*corev1.Service)
		for _, ingress := range service.Status.LoadBalancer.Ingress {
			if owner, taken := owners[ingress.IP]; taken && owner != service.Name {
				t.Fatalf("%s and %s both got %s", owner, service.Name, ingress.IP)
			}
			owners[ingress.IP] = service.Name
		}
		if len(owners) == many {
			return
		}
	}
	t.Fatalf("only these addresses were given: %v", owners)
}

// TestNetworkingAcrossRestarts runs on an engine of its own, which it restarts.
func TestNetworkingAcrossRestarts(t *testing.T) {
	const variable = "KJOIN_TEST_ENGINE"
	engine := os.Getenv(variable)
	if engine == "" {
		extra := harness.NewExtraEngine(t, "overlay2")
		base := strings.TrimSpace(harness.NewCLI(t).Run(t, "build", "node-image").Stdout)
		extra.CopyImages(t, base)
		t.Setenv("KJOIN_TEST_IMAGE", base)
		extra.Rerun(t, variable+"="+extra.Name())
		return
	}
	cli := harness.NewCLI(t)
	file := cli.WriteFile(t, "cluster.yaml", "{kind: Cluster, apiVersion: kind.x-k8s.io/v1alpha4, networking: {ipFamily: dual}}")
	c := cli.Create(t, "net", "--workers", "1", "--config", file, "--image", os.Getenv("KJOIN_TEST_IMAGE"))
	isolated, open, client := c.Listen(t, "worker"), c.Listen(t, "worker"), c.Listen(t, "control-plane")
	isolate(t, c, isolated)
	addresses, served := serve(t, c, "open", open)
	harness.Soon(t, "at first", served...)
	// enforced asks the open pod first, so that a node that drops everything does not pass.
	enforced := func(isolated, open *corev1.Pod) error {
		ask := c.AskFromPod(t, reread(t, c, client))
		for family := range 2 {
			if err := cmp.Or(
				ask.Reaches("tcp", at(reread(t, c, open).Status.PodIPs[family].IP, "8080"), open),
				ask.IsDropped("tcp", at(reread(t, c, isolated).Status.PodIPs[family].IP, "8080")),
			); err != nil {
				return err
			}
		}
		return nil
	}
	harness.Soon(t, "the policy", func() error { return enforced(isolated, open) })

	c.Kjoin(t, "stop", "cluster")
	c.Kjoin(t, "start", "cluster")
	address := c.OnNode(t, "worker", "crictl inspectp $(crictl pods -q --state ready --name "+isolated.Name+") | jq -r .status.network.ip")
	harness.Equal(t, "curl's exit code from another node", c.OnNode(t, "control-plane", "curl -s -m 1 "+address+":8080 || echo $?"), "28")
	harness.Equal(t, "the isolated pod's address in the API", reread(t, c, isolated).Status.PodIP, address)
	harness.Soon(t, "after a start", served...)
	harness.Soon(t, "the policy after a start", func() error { return enforced(isolated, open) })
	harness.Equal(t, "addresses after a start", c.Ingress(t, "open"), addresses)

	harness.RestartExtraEngine(t, engine)
	harness.Soon(t, "after a restart of the engine", served...)
	c.Kjoin(t, "start", "cluster")
	harness.Soon(t, "the policy after a restart of the engine", func() error { return enforced(isolated, open) })

	c.Kjoin(t, "add", "node")
	lateIsolated, lateOpen := c.Listen(t, "worker2"), c.Listen(t, "worker2")
	isolate(t, c, lateIsolated)
	harness.Soon(t, "a policy on a new node", func() error { return enforced(lateIsolated, lateOpen) })
	_, served = serve(t, c, "late", lateOpen)
	harness.Soon(t, "a Service on a new node", served...)
	c.Kjoin(t, "delete", "node", "worker", "--force")
	harness.Soon(t, "without the first worker", served...)
	// This node held the addresses and carried the port, and the API goes with it.
	harness.Docker(t, "kill", c.Node("control-plane"))
	harness.Soon(t, "without the control plane", served...)

	c.Kjoin(t, "delete", "cluster")
	harness.AssertGone(t, c.Name(), cli.Kubeconfig)
}

// serve puts a LoadBalancer Service and a published port before a pod. It returns
// the Service's addresses, and checks that the host reaches the pod in each way.
func serve(t *testing.T, c *harness.Cluster, name string, pod *corev1.Pod) (addresses []string, checks []func() error) {
	t.Helper()
	c.Expose(t, name, pod, corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer})
	addresses = c.AwaitIngress(t, name)
	checks = append(checks, reaches(fromHost, "tcp", publishService(t, c, name), pod))
	for _, address := range addresses {
		checks = append(checks, reaches(fromHost, "tcp", at(address, "80"), pod), reaches(fromHost, "udp", at(address, "80"), pod))
	}
	return addresses, checks
}

// reread returns a pod with the addresses that it has now.
func reread(t *testing.T, c *harness.Cluster, pod *corev1.Pod) *corev1.Pod {
	t.Helper()
	now, err := c.Client(t).CoreV1().Pods(pod.Namespace).Get(t.Context(), pod.Name, metav1.GetOptions{})
	harness.Check(t, err)
	return now
}

func TestNetworkFeaturesTurnedOff(t *testing.T) {
	c := harness.New(t, kjointest.Options{Config: &config.Cluster{Networking: config.Networking{EnforceNetworkPolicy: new(false), LoadBalancerServices: new(false)}}})
	server := c.Listen(t, "")
	isolate(t, c, server)
	c.Expose(t, "web", server, corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer})
	harness.Equal(t, "watches and evaluators", c.OnNode(t, "control-plane", "ps -eo comm | grep -E 'curl|network-po|load-bal|kindnetd' || true"), "")
	harness.Check(t, c.AskFromPod(t, c.Listen(t, "")).Reaches("tcp", server.Status.PodIP+":8080", server))
	harness.Equal(t, "addresses", c.Ingress(t, "web"), nil)
}
