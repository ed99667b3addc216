//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kjoin/kjoin/test/internal/harness"
)

// echoOnNode answers each datagram on UDP port 7002 of a node with the number that it has got.
const echoOnNode = `systemd-run --quiet --unit echo perl -MIO::Socket::IP -e '
	my $socket = IO::Socket::IP->new(Proto => "udp", LocalHost => "::", LocalPort => 7002, V6Only => 0);
	my $count;
	$socket->send(++$count) while defined $socket->recv(my $data, 512)'`

// checkUnseenProbes publishes ports that only the worker serves. Its apps must see their clients alone.
func (c *networked) checkUnseenProbes(t *testing.T) {
	host := harness.Asker(harness.AskFromHost)
	pod := c.Launch(t, harness.Pod{Node: "worker", Script: "listen 8080; sleep", Edit: func(pod *corev1.Pod) {
		pod.Spec.Containers[0].Ports = []corev1.ContainerPort{
			{ContainerPort: 8080, HostPort: 7001}, {ContainerPort: 8080, HostPort: 7001, Protocol: corev1.ProtocolUDP},
		}
	}})
	local := c.Expose(t, "unseen", pod, corev1.ServiceSpec{
		Type: corev1.ServiceTypeNodePort, ExternalTrafficPolicy: corev1.ServiceExternalTrafficPolicyLocal,
	})
	c.OnNode(t, "worker", echoOnNode)
	// Each port is asked once, so kube-proxy must have synced. IPVS lists an endpoint in hexadecimal,
	// and leaves some out of a longer read (see ipvs_table in images/node/files/answer-probes).
	inIPVS := fmt.Sprintf("%X:%04X", netip.MustParseAddr(pod.Status.PodIP).AsSlice(), 8080)
	for _, name := range []string{"control-plane", "worker"} {
		harness.Soon(t, "the NodePort's rule on "+name, func() error {
			rules := c.OnNode(t, name, "iptables-save; dd if=/proc/net/ip_vs ibs=16 2>/dev/null || true")
			if !strings.Contains(rules, "default/unseen:udp ->") && !strings.Contains(rules, inIPVS) {
				return errors.New("kube-proxy has not synced")
			}
			return nil
		})
	}
	asked := []string{"7001", "7001/udp", fmt.Sprint(local.Spec.Ports[1].NodePort, "/udp"), "7002/udp"}
	if !harness.OnPodman() {
		asked = append(asked, "[::1]::7001", "[::1]::7001/udp")
	}
	addresses := strings.Fields(c.addPort(t, asked...))
	var numbers []string
	for _, address := range addresses {
		_, number, _ := net.SplitHostPort(address)
		numbers = append(numbers, number)
	}
	seen := func() string {
		return c.OnNode(t, "worker", `pid=$(crictl inspect "$(crictl ps -q --label io.kubernetes.pod.name=`+pod.Name+`)" |
			jq .info.pid)
			nsenter --net --target "$pid" nstat -asz TcpPassiveOpens UdpInDatagrams Udp6InDatagrams |
			awk '{ sum += $2 } END { print sum }'`)
	}
	harness.Equal(t, "connections and datagrams before any client's", seen(), "0")

	for i, address := range addresses {
		switch {
		case asked[i] == "7002/udp":
			count, err := host("udp", address)
			harness.Check(t, err)
			harness.Equal(t, "the datagrams that a program of the node has got", count, "1")
		case strings.HasSuffix(asked[i], "/udp"):
			harness.Check(t, host.Reaches("udp", address, pod))
		default:
			harness.Check(t, host.Reaches("tcp", address, pod))
		}
	}
	harness.Equal(t, "connections and datagrams", seen(), fmt.Sprint(len(asked)-1))
	c.Kjoin(t, append([]string{"delete", "port"}, numbers...)...)
	c.OnNode(t, "worker", "systemctl stop echo")
}
