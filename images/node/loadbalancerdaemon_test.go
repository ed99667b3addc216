//go:build linux

package node_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

const (
	watchServices = "kubelet GET /api/v1/services?watch=1&pretty=false "
	patchWeb      = "admin PATCH /api/v1/namespaces/default/services/web/status?fieldManager=kjoin "
	// The node under test is the second of two.
	firstNode, secondNode = "10.0.0.101:10256", "10.0.0.102:10256"
)

type balancer struct {
	*sandbox
	api      *stubAPI
	firewall *firewall

	linkMu sync.Mutex
	link   []string
}

func newBalancer(t *testing.T, held ...string) *balancer {
	s := newSandbox(t, "files/load-balancer", "files/load-balancer.jq")
	b := &balancer{sandbox: s, api: newAPI(s).join(), firewall: newFirewall(s), link: append(held, "10.0.0.102/24")}
	s.setenv("KJOIN_LB_ADDRESSES=10.0.0.1 10.0.0.2 fd00::1", "KJOIN_LB_NODES=10.0.0.101 10.0.0.102")
	s.write("sys/class/net/eth0/address", "02:00:00:00:00:02\n")
	s.write("proc/sys/net/ipv4/conf/eth0/arp_notify", "0\n")
	s.write("proc/sys/net/ipv6/conf/eth0/ndisc_notify", "0\n")
	s.standIn("ip", b.ip)
	b.api.setHealthy(secondNode)
	return b
}

// ip keeps the link's addresses. It fails the test if the link ever holds one that no rule shuts.
func (b *balancer) ip(c call) (output string, status int) {
	b.linkMu.Lock()
	defer b.linkMu.Unlock()
	switch c.args[0] + " " + c.args[1] {
	case "-oneline address":
		for _, cidr := range b.link {
			output += fmt.Sprintf("2: eth0    inet %s scope global eth0\n", cidr)
		}
	case "address add":
		b.link = append(b.link, c.args[2])
		b.wantShut(c.args[2])
	case "address delete":
		b.link = slices.DeleteFunc(b.link, func(cidr string) bool { return cidr == c.args[2] })
		b.wantShut(c.args[2])
	}
	return output, 0
}

func (b *balancer) wantShut(cidr string) {
	address, tool := netip.MustParsePrefix(cidr).Addr(), "iptables"
	if address.Is6() {
		tool = "ip6tables"
	}
	if !slices.Contains(b.firewall.rules(tool+" mangle KJOIN-LB"), fmt.Sprintf("-d %s -j DROP", address)) {
		b.t.Errorf("the link has %s while all its ports are open", address)
	}
}

// wantRules ignores repeats: the script shuts an address once as served, and again as held.
func (b *balancer) wantRules(table string, rules ...string) {
	b.t.Helper()
	equal(b.t, table, rules, slices.Compact(b.firewall.rules(table+" KJOIN-LB")))
}

func (b *balancer) putWeb(edits ...edit) {
	b.api.put("services", new(service("web", append(edits, port(80, corev1.ProtocolTCP))...)))
}

func (b *balancer) ingress() (addresses []string) {
	for _, each := range stored[corev1.Service](b.api, "services/default/web").Status.LoadBalancer.Ingress {
		addresses = append(addresses, each.IP)
	}
	return addresses
}

func TestLoadBalancerServesAServiceUntilItIsDeleted(t *testing.T) {
	b := newBalancer(t)
	b.setenv("KUBECONFIG=admin.conf")
	b.start("load-balancer")
	b.await(watchServices + "200")
	b.putWeb(func(s *corev1.Service) { s.Spec.IPFamilies = append(s.Spec.IPFamilies, corev1.IPv6Protocol) })
	b.await(patchWeb + "200")
	equal(t, "the addresses", []string{"10.0.0.1", "fd00::1"}, b.ingress())

	b.await("ip address add 10.0.0.1/32 dev eth0")
	b.await("ip address add fd00::1/128 dev eth0 nodad preferred_lft 0")
	b.await("ip link set eth0 address 02:00:00:00:00:02")
	equal(t, "arp_notify", "1\n", b.read("proc/sys/net/ipv4/conf/eth0/arp_notify"))
	equal(t, "ndisc_notify", "1\n", b.read("proc/sys/net/ipv6/conf/eth0/ndisc_notify"))
	b.wantRules("iptables mangle", "-d 10.0.0.1 -p tcp --dport 80 -j RETURN", "-d 10.0.0.1 -j DROP")
	b.wantRules("ip6tables mangle", "-d fd00::1 -p tcp --dport 80 -j RETURN", "-d fd00::1 -j DROP")
	b.wantRules("iptables nat", "-d 10.0.0.1 -j ACCEPT")
	b.wantRules("iptables filter", "-d 10.0.0.1 -j DROP")

	b.api.delete("services/default/web")
	b.await("ip address delete 10.0.0.1/32 dev eth0")
	b.await("ip address delete fd00::1/128 dev eth0")
	b.await("ip6tables-restore")
	b.wantRules("iptables mangle")
	b.wantRules("ip6tables mangle")
	b.firewall.want("iptables mangle PREROUTING", "-m conntrack --ctstate NEW -j KJOIN-LB")
}

func TestLoadBalancerReadsAgainAfterAConflict(t *testing.T) {
	b := newBalancer(t)
	b.setenv("KUBECONFIG=admin.conf")
	b.putWeb()
	b.api.raceNextPatch(`{"spec": {"loadBalancerIP": "10.0.0.2"}}`)
	b.start("load-balancer")
	b.await("ip address add 10.0.0.2/32")
	b.wantEntries("PATCH", patchWeb+"409", patchWeb+"200")
	equal(t, "the addresses", []string{"10.0.0.2"}, b.ingress())
}

func TestLoadBalancerOnAWorkerGivesNoAddress(t *testing.T) {
	b := newBalancer(t)
	b.putWeb()
	b.api.put("services", new(service("other", owns("10.0.0.2"))))
	b.start("load-balancer")
	b.await("ip address add 10.0.0.2/32")
	b.wantEntries("PATCH")
}

func TestLoadBalancerFailsOver(t *testing.T) {
	b := newBalancer(t)
	b.api.setHealthy(firstNode, secondNode)
	b.putWeb(owns("10.0.0.1"))
	b.start("load-balancer")
	b.await("ip -oneline address")
	// Any event starts another round.
	b.api.put("services", new(service("other")))
	b.await("ip -oneline address")
	b.wantEntries("ip address add")

	// No event tells of the failure.
	b.api.setHealthy(secondNode)
	b.await("ip address add 10.0.0.1/32")

	b.api.setDown(true)
	b.await(watchServices + "503")
	b.api.setHealthy(firstNode, secondNode)
	b.await("ip address delete 10.0.0.1/32")
	b.api.setHealthy(secondNode)
	b.await("ip address add 10.0.0.1/32")
}

func TestLoadBalancerSeesWhatADroppedWatchMissed(t *testing.T) {
	b := newBalancer(t)
	b.api.setHealthy("10.0.0.102:31000")
	b.putWeb(owns("10.0.0.1"), func(s *corev1.Service) { s.Spec.HealthCheckNodePort = 31000 })
	b.start("load-balancer")
	b.await("ip address add 10.0.0.1/32")
	b.api.setDown(true)
	b.api.delete("services/default/web")
	b.awaitRound(watchServices + "503")
	b.wantEntries("ip address delete")
	b.api.setDown(false)
	b.await("ip address delete 10.0.0.1/32")
}

func TestLoadBalancerGivesUpOnlyItsOwnLeftovers(t *testing.T) {
	b := newBalancer(t, "10.0.0.2/32", "10.0.0.1/32")
	b.write("run/kjoin/load-balancer-addresses/10.0.0.1", "")
	b.api.setDown(true)
	b.start("load-balancer")
	b.await(watchServices + "503")
	b.api.setDown(false)
	b.await("ip address delete 10.0.0.1/32")
	b.await("iptables-restore")
	b.wantEntries("ip address", "ip address delete 10.0.0.1/32 dev eth0")
}

func TestLoadBalancerHoldsNoAddressThatItCannotShut(t *testing.T) {
	b := newBalancer(t)
	b.firewall.lack("DROP")
	b.putWeb(owns("10.0.0.1"))
	b.start("load-balancer")
	b.await("iptables-restore")
	b.api.setDown(true)
	b.awaitRound(watchServices + "503")
	b.wantEntries("ip address add")
	b.firewall.lack("")
	b.await("ip address add 10.0.0.1/32")
}

func TestLoadBalancerKeepsAPortFromAnotherServicesNodePort(t *testing.T) {
	b := newBalancer(t)
	b.firewall.set("iptables nat KUBE-SERVICES",
		"-d 10.0.0.1/32 -p tcp -m tcp --dport 30001 -j KUBE-EXT-WEB", "-j KUBE-NODEPORTS")
	b.putWeb(owns("10.0.0.1"), port(30001, corev1.ProtocolTCP), port(30002, corev1.ProtocolTCP))
	b.start("load-balancer")
	b.await("ip address add 10.0.0.1/32")
	rules := strings.Join(b.firewall.rules("iptables mangle KJOIN-LB"), "\n")
	equal(t, "the port with endpoints is open", true, strings.Contains(rules, "--dport 30001"))
	equal(t, "the port without endpoints is open", false, strings.Contains(rules, "--dport 30002"))
}

func TestLoadBalancerWithIPVSHoldsNoAddressWhileANodePortConflicts(t *testing.T) {
	b := newBalancer(t)
	b.setenv("KUBECONFIG=admin.conf")
	other := service("other", nodePort(80, 30001), func(s *corev1.Service) { s.Spec.Type = corev1.ServiceTypeNodePort })
	b.api.put("services", new(other))
	b.putWeb(owns("10.0.0.1"), port(30001, corev1.ProtocolTCP))
	b.start("load-balancer")
	b.await("ip address add 10.0.0.1/32")

	// No event tells that kube-proxy has started.
	b.write("sys/class/net/kube-ipvs0/address", "")
	b.await("ip address delete 10.0.0.1/32")
	equal(t, "the addresses", nil, b.ingress())
	why := stored[corev1.Service](b.api, "services/default/web").Status.Conditions[0].Message
	equal(t, why, true, strings.Contains(why, "port 30001 is a NodePort of default/other"))

	b.api.delete("services/default/other")
	b.await("ip address add 10.0.0.1/32")
}
