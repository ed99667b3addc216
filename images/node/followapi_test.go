//go:build linux

package node_test

import (
	"strings"
	"testing"
)

const toAPI = "-p tcp --dport 443 -j DNAT --to-destination "

func newFollower(t *testing.T, tool, destination string) (*sandbox, *firewall) {
	s := newSandbox(t, "files/follow-api")
	s.setenv("KJOIN_API_RULE=" + tool)
	s.write("etc/kubernetes/kubelet.conf", "    server: https://api.invalid:6443\n")
	s.standIn(programs+"await-dns", fails)
	s.standIn("sleep", succeeds)
	// A busy machine must not make an open port look silent.
	s.write("bin/timeout", "#!/bin/bash\nexec \"${@:2}\"\n")
	f := newFirewall(s)
	f.set(tool+" nat KJOIN-API", toAPI+destination)
	return s, f
}

func TestFollowAPIMovesTheRuleToAControlPlaneThatAnswers(t *testing.T) {
	for _, tc := range []struct{ tool, database, prefix, before, after string }{
		{"iptables", "ahostsv4", "10.0.0.", "10.0.0.1:6443", "10.0.0.3:6443"},
		{"ip6tables", "ahostsv6", "fd00::", "[fd00::1]:6443", "[fd00::3]:6443"},
	} {
		t.Run(tc.tool, func(t *testing.T) {
			s, f := newFollower(t, tc.tool, tc.before)
			s.standIn("getent", prints(strings.ReplaceAll("@1 STREAM api\n@2 STREAM\n@3 STREAM\n", "@", tc.prefix)))
			s.write("dev/tcp/"+tc.prefix+"3/6443", "")
			follower := s.start("follow-api")
			s.await(" -R KJOIN-API")
			s.awaitRound("await-dns")
			f.want(tc.tool+" nat KJOIN-API", toAPI+tc.after)
			s.wantEntries("getent", "getent "+tc.database+" api.invalid")

			f.set(tc.tool + " nat KJOIN-API")
			follower.wantExit(0)
		})
	}
}

func TestFollowAPIEndsWhenDNSAnswers(t *testing.T) {
	s, _ := newFollower(t, "iptables", "10.0.0.1:6443")
	s.write("dev/tcp/10.0.0.1/6443", "")
	s.standIn(programs+"await-dns", succeeds)
	s.run("follow-api")
	s.wantEntries("", "iptables -w -t nat -S KJOIN-API", "await-dns 1 2")
}

func TestFollowAPIWithoutDNSWaitsForKubeProxy(t *testing.T) {
	s, f := newFollower(t, "iptables", "10.0.0.1:6443")
	s.write("dev/tcp/10.0.0.1/6443", "")
	// The script's request overwrites the spaces, and it reads the rest as the answer.
	metrics := strings.Repeat(" ", 100) + "\nkubeproxy_sync_proxy_rules_last_timestamp_seconds{ip_family=\"IPv4\"} "
	s.write("dev/tcp/127.0.0.1/10249", metrics+"0\n")
	s.setenv("SECONDS=61")
	follower := s.start("follow-api")
	s.await("sleep 5")
	f.want("iptables nat KJOIN-API", toAPI+"10.0.0.1:6443")

	s.write("dev/tcp/127.0.0.1/10249", metrics+"1.7e+09\n")
	follower.wantExit(0)
	f.want("iptables nat KJOIN-API")
}
