//go:build e2e

package e2e

import (
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kjoin/kjoin/pkg/cluster"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/test/internal/harness"
)

// addPort returns the address that `add port` prints.
func (c *networked) addPort(t *testing.T, args ...string) string {
	t.Helper()
	return strings.TrimSpace(c.CLI.Run(t, append([]string{"add", "port", "--name", c.Name()}, args...)...).Stdout)
}

// killAddPort kills `add port` as soon as its port is open, and then deletes that port.
func (c *networked) killAddPort(t *testing.T) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(t, err)
	address := free.Addr().String()
	harness.Check(t, free.Close())
	_, number, _ := net.SplitHostPort(address)
	command := c.CLI.Command(t.Context(), "add", "port", address+":30080", "--name", c.Name())
	harness.Check(t, command.Start())
	running := []string{"ps", "--quiet", "--filter", "name=" + c.Node("port-"+number)}
	for began := time.Now(); harness.Docker(t, running...) == ""; {
		if time.Since(began) > harness.Patience {
			t.Fatalf("%s was not published", address)
		}
	}
	// The command may have ended meanwhile.
	_ = command.Process.Kill()
	_ = command.Wait()
	harness.Contains(t, c.Kjoin(t, "get", "ports").Stdout, address)
	c.Kjoin(t, "delete", "port", number)
	harness.Equal(t, "the port's container", harness.Docker(t, running...), "")
}

func (c *networked) checkPorts(t *testing.T) {
	host := harness.Asker(harness.AskFromHost)
	startedAt := func() string {
		return harness.Docker(t, "inspect", "--format", "{{.State.StartedAt}}", c.Node("control-plane"), c.Node("worker"))
	}
	before := startedAt()
	created, err := c.Ports(t.Context())
	harness.Check(t, err)

	// Only the worker answers on this NodePort, and the control plane is tried first.
	c.Expose(t, "node-port", c.server, corev1.ServiceSpec{
		Type: corev1.ServiceTypeNodePort, ExternalTrafficPolicy: corev1.ServiceExternalTrafficPolicyLocal,
		Ports: []corev1.ServicePort{{Port: 80, NodePort: 30080, TargetPort: intstr.FromInt(8080)}},
	})
	harness.Soon(t, "the port from the create", reaches(host, "tcp", created[0].Address, c.server))
	harness.Contains(t, created[0].Address, "127.0.0.1:")

	web := c.addPort(t, "80", "--service", "default/web")
	harness.Check(t, host.Reaches("tcp", web, c.server))
	_, number, _ := net.SplitHostPort(web)
	harness.Equal(t, "the same number for UDP", c.addPort(t, number+":80/udp", "--service", "web"), web)
	harness.Check(t, host.Reaches("udp", web, c.server))
	if harness.OnPodman() {
		harness.Contains(t, c.CLI.Fail(t, 1, "add", "port", "[::1]::80", "--service", "web", "--name", c.Name()).Stderr, "cannot publish a port on ::1")
	} else {
		harness.Check(t, host.Reaches("tcp", c.addPort(t, "[::1]::80", "--service", "web"), c.server))
	}

	c.Expose(t, "headless", c.near, corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone})
	added, err := c.AddPorts(t.Context(), []config.PortMapping{{ContainerPort: 80}}, cluster.PortOptions{Service: "headless"})
	harness.Check(t, err)
	harness.Soon(t, "a headless Service", reaches(host, "tcp", added[0].Address, c.near))
	harness.Equal(t, "when the nodes started", startedAt(), before)

	list := func() string {
		return c.CLI.Run(t, "get", "ports", "--name", c.Name()).Stdout + harness.Docker(t, "ps", "--all", "--format", "{{.Names}}", "--filter", "name="+c.Name())
	}
	listed := list()
	harness.Contains(t, listed, web, "default/web:80", "nodes:30080")
	complete := func(args ...string) string {
		line := slices.Concat([]string{"__complete"}, args[:2], []string{"--name", c.Name()}, args[2:], []string{""})
		return c.CLI.Run(t, line...).Stdout
	}
	harness.Contains(t, complete("delete", "port"), number+"\n")
	harness.Contains(t, complete("add", "port", "--service"), "\nweb\n", "kube-system/kube-dns\n")
	harness.Contains(t, complete("add", "node", "--kubernetes-version"), "1.34\n", "v1.34.3\n")
	c.killAddPort(t)
	harness.Equal(t, "ports and containers after a killed add", list(), listed)
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(t, err)
	defer busy.Close()
	for want, args := range map[string][]string{
		"is in use":             {"30081", busy.Addr().String() + ":30080"},
		"publishes it already":  {web + ":30080"},
		`no Service "missing"`:  {"80", "--service", "missing"},
		"has no port 81/tcp":    {"81", "--service", "web"},
		"host has no such addr": {"30081", "192.0.2.1:28080:30080"},
	} {
		harness.Contains(t, c.CLI.Fail(t, 1, append([]string{"add", "port", "--name", c.Name()}, args...)...).Stderr, want)
	}
	harness.Equal(t, "ports and containers after the errors", list(), listed)

	c.CLI.Run(t, "delete", "port", number, "--name", c.Name())
	if _, err := host("tcp", web); err == nil || strings.Contains(list(), number) {
		t.Errorf("%s is still published: %v\n%s", web, err, list())
	}
	harness.Contains(t, c.CLI.Fail(t, 1, "delete", "port", number, "--name", c.Name()).Stderr, "has no published port "+number)
}
