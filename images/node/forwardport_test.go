//go:build linux

package node_test

import (
	"strings"
	"syscall"
	"testing"
)

type forwarder struct {
	*sandbox
	firewall *firewall
}

func newForwarder(t *testing.T, protocol string) forwarder {
	s := newSandbox(t, "scripts/forward-port")
	s.setenv("KJOIN_PROTOCOL="+protocol, "KJOIN_PORT=80", "KJOIN_TARGET_PORT=8080")
	s.write("etc/kjoin/nodes", "10.0.0.1 10.0.0.1\n10.0.0.2 10.0.0.2\n10.0.0.3 10.0.0.3\n")
	for _, name := range []string{"conntrack", "ip", "sleep"} {
		s.standIn(name, succeeds)
	}
	return forwarder{s, newFirewall(s)}
}

// probes has answers by the arguments of probe-port. All other probes get silence.
type probes map[string]string

func (f forwarder) answerProbes(answers probes) {
	f.standIn(programs+"probe-port", func(c call) (string, int) { return answers[strings.Join(c.args, " ")], 0 })
}

func (f forwarder) sync(answers probes) string {
	f.t.Helper()
	f.answerProbes(answers)
	return strings.TrimSpace(f.run("forward-port", "sync"))
}

func TestForwardPortChangesItsNodeOnlyForABetterOne(t *testing.T) {
	f := newForwarder(t, "tcp")
	const one, two, three = "tcp 10.0.0.1 80", "tcp 10.0.0.2 80", "tcp 10.0.0.3 80"
	node := ""
	for _, step := range []struct {
		name    string
		answers probes
		movesTo string
	}{
		{"no node answers", nil, "10.0.0.1"},
		{"the port opens on another node", probes{one: "closed", two: "open"}, "10.0.0.2"},
		{"it opens on the first too", probes{one: "open", two: "open"}, ""},
		{"it closes everywhere", probes{one: "closed", two: "closed"}, ""},
		{"the node goes silent", probes{three: "closed"}, "10.0.0.3"},
		{"all go silent", nil, ""},
	} {
		want := ""
		if step.movesTo != "" {
			node, want = step.movesTo, "forwarding tcp to "+step.movesTo+":8080 through "+step.movesTo
		}
		equal(t, step.name, want, f.sync(step.answers))
		f.firewall.want("iptables nat PREROUTING", "-p tcp --dport 80 -j DNAT --to-destination "+node+":8080")
	}
	f.firewall.want("iptables nat POSTROUTING", "-m conntrack --ctstate DNAT -j MASQUERADE")
	f.firewall.want("iptables filter OUTPUT", "-p tcp --dport 80 --tcp-flags SYN,RST NONE -j DROP")
	f.wantEntries("conntrack -F", "conntrack -F", "conntrack -F", "conntrack -F")
}

func TestForwardPortSendsAUDPProbeOnlyToANodeThatAnswersIt(t *testing.T) {
	f := newForwarder(t, "udp")
	f.sync(probes{
		"tcp 10.0.0.1 10256": "open", "udp 10.0.0.1 9": "closed",
		"tcp 10.0.0.3 10256": "open", "udp 10.0.0.3 9": "open", "udp 10.0.0.3 80": "open",
	})
	f.firewall.want("iptables nat PREROUTING", "-p udp --dport 80 -j DNAT --to-destination 10.0.0.3:8080")
	f.wantEntries("udp 10.0.0.1 80")
	f.wantEntries("udp 10.0.0.2")
}

func TestForwardPortFollowsAService(t *testing.T) {
	f := newForwarder(t, "tcp")
	f.write("etc/kjoin/nodes", "fd00::1 10.0.0.1\nfd00::2 10.0.0.2\n")
	f.write("proc/net/ip_tables_names", "nat\n")
	f.setenv("KJOIN_SERVICE=web.shop.svc", "KJOIN_SERVICE_RANGE=fd96::/112", "KJOIN_DNS_ADDRESS=10.96.0.10")
	for _, step := range []struct {
		name   string
		getent handler
		want   []string
	}{
		{"no Service yet", fails, nil},
		{"it is installed", prints("fd96::5 STREAM web\n"), []string{"[fd96::5]:8080"}},
		{"DNS is silent", fails, []string{"[fd96::5]:8080"}},
		{"it gains an address", prints("fd96::4 STREAM web\nfd96::5 STREAM\n"), []string{"[fd96::5]:8080"}},
		{"it is installed again", prints("fd96::55 STREAM web\n"), []string{"[fd96::55]:8080"}},
	} {
		f.standIn("getent", step.getent)
		f.sync(probes{"tcp fd00::2 10256": "open"})
		var targets []string
		for _, rule := range f.firewall.rules("ip6tables nat PREROUTING") {
			targets = append(targets, strings.TrimPrefix(rule, "-p tcp --dport 80 -j DNAT --to-destination "))
		}
		equal(t, step.name, step.want, targets)
	}
	f.await("route replace fd96::/112 via fd00::2\nroute replace 10.96.0.10 via 10.0.0.2")
	f.await("getent ahostsv6 web.shop.svc")
	f.await("ip6tables-legacy-restore")
	equal(t, "resolv.conf", "nameserver 10.96.0.10\n", f.read("etc/resolv.conf"))
}

func TestForwardPortRunsThroughFailuresUntilItIsStopped(t *testing.T) {
	f := newForwarder(t, "tcp")
	f.answerProbes(probes{"tcp 10.0.0.2 80": "open"})
	f.firewall.lack("DNAT")
	daemon := f.start("forward-port", "run")
	f.await("--to-destination 10.0.0.2:8080")
	f.firewall.lack("")
	f.await("conntrack -F")

	f.write("etc/kjoin/nodes", "10.0.0.4 10.0.0.4\n")
	f.await("--to-destination 10.0.0.4:8080")
	f.firewall.want("iptables nat PREROUTING", "-p tcp --dport 80 -j DNAT --to-destination 10.0.0.4:8080")
	must(t, daemon.cmd.Process.Signal(syscall.SIGTERM))
	daemon.wait()
	equal(t, "it has handled the signal", true, daemon.cmd.ProcessState.Exited())
}
