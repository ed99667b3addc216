//go:build linux

package node_test

import (
	"archive/tar"
	"os"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	policyInUse   = "var/lib/kjoin/network-policy-in-use"
	policySettled = "run/kjoin/network-policy-settled"
	ownEvaluator  = "usr/local/bin/kube-network-policies"
	cniList       = "etc/cni/net.d/10-kindnet.conflist"

	listPolicies  = "kubelet GET /apis/networking.k8s.io/v1/networkpolicies?limit=1&pretty=false "
	watchPolicies = "kubelet GET /apis/networking.k8s.io/v1/networkpolicies?watch=1&pretty=false "
	getToken      = "kubelet GET /api/v1/namespaces/kube-system/secrets/kjoin-network-policy "

	// evaluatorScript tells the journal how it was started, and then idles.
	evaluatorScript = `#!/bin/bash
evaluator "${0##*/}" "$KUBERNETES_SERVICE_HOST:$KUBERNETES_SERVICE_PORT" "$@"
exec 3<> <(:)
read -r <&3
`
)

type enforcer struct {
	*sandbox
	api      *stubAPI
	firewall *firewall
}

func newEnforcer(t *testing.T) enforcer {
	s := newSandbox(t, "files/network-policy", "files/report-address")
	e := enforcer{s, newAPI(s).join(), newFirewall(s)}
	s.setenv("KJOIN_NETWORK_POLICY=iptables ip6tables")
	s.write(ownEvaluator, evaluatorScript)
	s.write("proc/sys/kernel/osrelease", "6.12.0\n")
	s.write(cniList, `{"plugins": [{"type": "ptp"}]}`)
	s.write("opt/cni/bin/ptp", "")
	for _, name := range []string{"evaluator", "nft", "ctr", programs + "shut-queue"} {
		s.standIn(name, succeeds)
	}
	e.listen("101")
	e.putToken()
	return e
}

// listen sets the kernel's table of queues. A stand-in greps it, so that the journal shows each look.
func (e enforcer) listen(queue string) {
	e.standIn("grep", func(c call) (string, int) {
		if !regexp.MustCompile(c.args[1]).MatchString("  " + queue + "   4242     0 2 65531") {
			return "", 1
		}
		return "", 0
	})
}

func (e enforcer) putToken() {
	e.api.put("secrets", &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "kjoin-network-policy"},
		Data:       map[string][]byte{"token": []byte("the token")},
	})
}

func (e enforcer) putPolicy() {
	name := metav1.ObjectMeta{Namespace: "a", Name: "deny"}
	e.api.put("networkpolicies", &networkingv1.NetworkPolicy{ObjectMeta: name})
}

// useKindnetd replaces the node's own evaluator with an image that has an index, a manifest and two layers.
func (e enforcer) useKindnetd(tag string) {
	const blobs = "var/lib/containerd/io.containerd.content.v1.content/blobs/sha256/"
	must(e.t, os.Remove(e.path(ownEvaluator)))
	e.standIn("ctr", prints("REF TYPE DIGEST SIZE\nexample.invalid/kindnetd:"+tag+" index sha256:index 1MiB\n"))
	e.write(blobs+"index", `{"manifests": [{"digest": "sha256:absent"}, {"digest": "sha256:manifest"}]}`)
	e.write(blobs+"manifest", `{"layers": [{"digest": "sha256:program"}, {"digest": "sha256:licence"}]}`)
	for blob, name := range map[string]string{"program": "bin/kindnetd", "licence": "LICENSE"} {
		var layer strings.Builder
		archive := tar.NewWriter(&layer)
		must(e.t, archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(evaluatorScript))}))
		_, err := archive.Write([]byte(evaluatorScript))
		must(e.t, err)
		must(e.t, archive.Close())
		e.write(blobs+blob, layer.String())
	}
}

func (e enforcer) wantRules(rules ...string) {
	e.t.Helper()
	rules = append([]string{"-m conntrack --ctstate ESTABLISHED,RELATED -j RETURN"}, rules...)
	for _, tool := range []string{"iptables", "ip6tables"} {
		e.firewall.want(tool+" mangle KJOIN-POLICY", rules...)
		e.firewall.want(tool+" mangle FORWARD", "-i veth+ -j KJOIN-POLICY", "-o veth+ -j KJOIN-POLICY")
	}
}

func (e enforcer) wantClosed() {
	e.t.Helper()
	e.wantRules("-j NFQUEUE --queue-num 65535")
}

// awaitOpen waits for the second shutting of the queue, which follows the rules.
func (e enforcer) awaitOpen(queue string) {
	e.t.Helper()
	e.await("shut-queue ")
	e.await("-A KJOIN-POLICY -j NFQUEUE --queue-num " + queue)
	e.await("shut-queue ")
	equal(e.t, "settled", true, e.exists(policySettled))
}

func TestNetworkPolicyStaysClosedUntilTheEvaluatorListens(t *testing.T) {
	e := newEnforcer(t)
	e.listen("1010")
	e.api.delete("secrets/kube-system/kjoin-network-policy")
	e.start("network-policy", "run")
	e.await(watchPolicies + "200")
	e.wantEntries("tables")

	e.putPolicy()
	e.await(getToken + "404")
	e.wantClosed()
	equal(t, "in use", true, e.exists(policyInUse))
	equal(t, "the CNI plugins", `{"plugins":[{"type":"ptp"},{"type":"kjoin-report-address"}]}`,
		strings.Join(strings.Fields(e.read(cniList)), ""))
	equal(t, "the plugin", e.read(programs+"report-address"), e.read("opt/cni/bin/kjoin-report-address"))

	e.putToken()
	e.await("evaluator kube-network-policies api.invalid:6443 --nfqueue-id 101")
	equal(t, "the token", "the token", e.read("var/run/secrets/kubernetes.io/serviceaccount/token"))
	equal(t, "the CA", string(e.api.ca), e.read("var/run/secrets/kubernetes.io/serviceaccount/ca.crt"))
	e.awaitRound("grep")
	e.wantClosed()

	e.listen("101")
	e.awaitOpen("101")
	rules := e.firewall.rules("ip6tables mangle KJOIN-POLICY")
	equal(t, "the last rule", "-j NFQUEUE --queue-num 101", rules[len(rules)-1])
	equal(t, "UDP flows are limited", true, strings.Contains(strings.Join(rules, " "), "-m hashlimit"))
}

func TestNetworkPolicySeesWhatADroppedWatchMissed(t *testing.T) {
	e := newEnforcer(t)
	e.start("network-policy", "run")
	e.await(watchPolicies + "200")
	e.api.setDown(true)
	e.putPolicy()
	e.awaitRound(listPolicies + "503")
	e.wantEntries("tables")
	e.api.setDown(false)
	e.await("--queue-num 65535")
	e.awaitOpen("101")
}

func TestNetworkPolicyOpensAfterABootOnlyOnTheAPIsWord(t *testing.T) {
	e := newEnforcer(t)
	e.write(policyInUse, "")
	e.run("network-policy", "close")
	e.api.setDown(true)
	e.start("network-policy", "run")
	e.awaitRound(listPolicies + "503")
	e.wantClosed()
	equal(t, "settled", false, e.exists(policySettled))

	e.api.setDown(false)
	e.await("nft delete table inet kube-network-policies")
	// The next list shows that the script has dealt with this one.
	e.api.setDown(true)
	e.await(listPolicies + "503")
	e.firewall.want("iptables mangle KJOIN-POLICY")
	e.firewall.want("ip6tables mangle KJOIN-POLICY")
	equal(t, "in use", false, e.exists(policyInUse))
	equal(t, "settled", true, e.exists(policySettled))
}

func TestNetworkPolicyWaitsAfterABootForThePodsNewAddresses(t *testing.T) {
	e := newEnforcer(t)
	e.putPolicy()
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "web"},
		Status:     corev1.PodStatus{Phase: corev1.PodRunning, PodIP: "10.244.0.5"},
	}
	e.api.put("pods", pod)
	e.standIn("crictl", func(c call) (string, int) {
		if c.args[0] == "pods" {
			return "abc\n", 0
		}
		return `{"status": {"metadata": {"namespace": "a", "name": "web"}, "network": {"ip": "10.244.0.9"}}}`, 0
	})
	e.start("network-policy", "run")
	e.awaitRound("crictl inspectp --quiet abc")
	e.wantClosed()
	e.wantEntries("evaluator")
	pod.Status.PodIP = "10.244.0.9"
	e.api.put("pods", pod)
	e.await("evaluator")
}

func TestNetworkPolicyOnAnOldKernelWithKindnetd(t *testing.T) {
	e := newEnforcer(t)
	e.useKindnetd("v20240813-0123abcd")
	e.write("proc/sys/kernel/osrelease", "6.11.2\n")
	e.firewall.lack("hashlimit")
	e.listen("100")
	e.putPolicy()
	e.start("network-policy", "run")
	e.await("meta mark or 0x100000 queue num 100")
	e.await("-A KJOIN-POLICY -j NFQUEUE --queue-num 100")
	e.await("shut-queue ")
	e.wantRules("-m mark --mark 0x100000/0x100000 -j RETURN", "-j NFQUEUE --queue-num 100")
	equal(t, "the extracted program", evaluatorScript, e.read("var/lib/kjoin/kindnetd"))
}

func TestNetworkPolicyEndsAnEvaluatorWhoseQueueStaysOpen(t *testing.T) {
	e := newEnforcer(t)
	e.useKindnetd("v20250512-0123abcd")
	e.standIn(programs+"shut-queue", func(c call) (string, int) { return "", min(len(c.args), 1) })
	e.putPolicy()
	e.start("network-policy", "run").wantExit(-1)
	e.wantClosed()
}

func TestNetworkPolicyLeavesANodeOpenThatCannotEnforce(t *testing.T) {
	for lacks, breakNode := range map[string]func(enforcer){
		"kernel": func(e enforcer) { e.firewall.lack("NFQUEUE") },
		"image":  func(e enforcer) { e.useKindnetd("v20240513-0123abcd") },
		"overflow": func(e enforcer) {
			e.useKindnetd("v20250512-0123abcd")
			e.standIn(programs+"shut-queue", fails)
		},
	} {
		t.Run(lacks, func(t *testing.T) {
			e := newEnforcer(t)
			breakNode(e)
			equal(t, "the check", lacks+"\n", e.run("network-policy", "check"))
			e.putPolicy()
			e.run("network-policy", "run")
			e.firewall.want("iptables mangle KJOIN-POLICY")
			equal(t, "in use", false, e.exists(policyInUse))
			equal(t, "settled", true, e.exists(policySettled))
		})
	}
}
