//go:build linux

package node_test

import (
	"os"
	"testing"
)

func TestMendNetworkPutsBackOnlyWhatIsMissing(t *testing.T) {
	const masquerade = "-s 10.244.0.0/16 ! -d 10.244.0.0/16 -j MASQUERADE"
	s := newSandbox(t, "files/mend-network")
	f := newFirewall(s)
	s.setenv("KJOIN_GATEWAY=10.0.0.254", "KJOIN_NETWORK_POLICY=iptables")
	for _, name := range []string{"ip", "systemctl", programs + "network"} {
		s.standIn(name, succeeds)
	}
	for _, name := range []string{
		cniList, policyInUse, policySettled, "run/kjoin/load-balancer-addresses/fd00::1", "etc/kjoin/rules.v6",
	} {
		s.write(name, "")
	}
	s.write("etc/kjoin/routes", "route replace 10.244.1.0/24 via 10.0.0.2\n")
	s.write("etc/kjoin/rules.v4", "*nat\n-A OUTPUT -j KJOIN-API\n-A POSTROUTING "+masquerade+"\nCOMMIT\n")
	s.run("mend-network")

	f.set("iptables nat OUTPUT", "-d 10.0.0.254 -j KJOIN-DNS")
	f.set("iptables mangle FORWARD", "-i veth+ -j KJOIN-POLICY")
	f.set("ip6tables mangle OUTPUT", "-m conntrack --ctstate NEW -j KJOIN-LB")
	s.run("mend-network")
	f.want("iptables nat POSTROUTING", masquerade)

	// Another plugin takes the pod network over.
	must(t, os.Remove(s.path(cniList)))
	f.set("iptables nat POSTROUTING")
	s.run("mend-network")
	f.want("iptables nat POSTROUTING")

	const addRoute = "ip -force -batch -\nroute add 10.244.1.0/24 via 10.0.0.2"
	s.wantEntries("route", addRoute, addRoute)
	s.wantEntries("resolver", "network resolver")
	s.wantEntries("systemctl",
		"systemctl try-restart --no-block kjoin-network-policy", "systemctl try-restart --no-block kjoin-load-balancer")
}

const ipvsTable = `IP Virtual Server version 1.2.1 (size=4096)
Prot LocalAddress:Port Scheduler Flags
  -> RemoteAddress:Port Forward Weight ActiveConn InActConn
UDP  0A000001:7531 rr
  -> 0AF40105:0035      Masq    1      0          0
  -> 0AF40005:0035      Masq    1      0          0
UDP  0A000001:7532 rr
  -> 0AF40105:0035      Masq    1      0          0
  -> 0A000002:0035      Masq    1      0          0
TCP  0A000001:7533 rr
  -> 0AF40005:0050      Masq    1      0          0
UDP  [fd00:0000:0000:0000:0000:0000:0000:0001]:7534 rr
`

func TestAnswerProbesRefusesPortsThatIPVSServesElsewhere(t *testing.T) {
	s := newSandbox(t, "files/answer-probes")
	f := newFirewall(s)
	s.write("proc/net/ip_vs", ipvsTable)
	s.write("proc/sys/net/ipv6/conf/all/forwarding", "1\n")
	routes := map[string]string{
		"10.244.0.5": "10.244.0.5 dev veth1 src 10.244.0.1",
		"10.244.1.5": "10.244.1.5 via 10.0.0.2 dev eth0",
		"10.0.0.2":   "10.0.0.2 dev eth0 src 10.0.0.1",
	}
	s.standIn("ip", func(c call) (string, int) { return routes[c.args[2]], 0 })
	s.run("answer-probes")
	s.run("answer-probes")

	const probe = "-m ttl --ttl-eq 1 -m length --length 28"
	f.want("iptables filter INPUT",
		"-p udp "+probe+" -m socket --nowildcard -j REJECT --reject-with icmp-admin-prohibited",
		"-p udp --dport 9 "+probe+" -j REJECT --reject-with icmp-admin-prohibited",
		"-p udp "+probe+" -j KJOIN-PROBES")
	f.want("iptables filter KJOIN-PROBES", "-p udp -d 10.0.0.1 --dport 30002 -j REJECT")
	f.want("ip6tables filter KJOIN-PROBES", "-p udp -d fd00:0000:0000:0000:0000:0000:0000:0001 --dport 30004 -j REJECT")
}

func TestAnswerProbesPromisesNothingWithoutTheSocketMatch(t *testing.T) {
	s := newSandbox(t, "files/answer-probes")
	f := newFirewall(s)
	f.lack("-m socket")
	s.run("answer-probes")
	s.await("-A INPUT -p udp -m ttl")
	f.want("iptables filter INPUT")
}
