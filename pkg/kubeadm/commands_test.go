package kubeadm

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kjoin/kjoin/pkg/config"
)

func TestCommands(t *testing.T) {
	const never = "preflight,wait-control-plane,upload-certs,kubelet-finalize,addon,show-join-command,upload-config,bootstrap-token,mark-control-plane"
	want := Commands{
		Init:             strings.Fields("init --skip-token-print --skip-phases=" + never + ",control-plane/controller-manager,control-plane/scheduler"),
		StartControllers: strings.Fields("init --skip-token-print --skip-phases=" + never + ",certs,kubeconfig,etcd,control-plane/apiserver,kubelet-start"),
		UploadConfig:     strings.Fields("init phase upload-config all"),
		AllowJoins:       strings.Fields("init phase bootstrap-token --skip-token-print"),
		MarkControlPlane: strings.Fields("init phase mark-control-plane"),
		PrintAddons:      [][]string{strings.Fields("init phase addon kube-proxy --print-manifest"), strings.Fields("init phase addon coredns --print-manifest")},
	}
	if diff := cmp.Diff(want, mustRender(t, bootstrap(between)).Commands); diff != "" {
		t.Errorf("the bootstrap node (-want +got):\n%s", diff)
	}
	in := asWorker(bootstrap(between))
	in.Cluster.KubeadmConfigPatches = []string{"kind: JoinConfiguration\nskipPhases: [preflight, kubelet-start]"}
	if diff := cmp.Diff(Commands{Join: []string{"join", "--skip-phases=preflight,kubelet-start"}}, mustRender(t, in).Commands); diff != "" {
		t.Errorf("a worker (-want +got):\n%s", diff)
	}
}

func TestAddonsArePrintedByADryRunBefore132(t *testing.T) {
	for version, flag := range map[string]string{"v1.31.9": "--dry-run", "v1.32.0": "--print-manifest"} {
		if got := mustRender(t, bootstrap(version)).Commands.PrintAddons; len(got) != 2 || got[0][4] != flag || got[1][4] != flag {
			t.Errorf("%s: got %q, want %s", version, got, flag)
		}
	}
}

func TestCommandsLeaveOutSkippedPhases(t *testing.T) {
	for phase, change := range map[string]func(*Commands){
		"addon":            func(c *Commands) { c.PrintAddons = nil },
		"addon/kube-proxy": func(c *Commands) { c.PrintAddons = c.PrintAddons[1:] },
		"addon/coredns":    func(c *Commands) { c.PrintAddons = c.PrintAddons[:1] },
		"upload-config":    func(c *Commands) { c.UploadConfig = nil },
		"bootstrap-token":  func(c *Commands) { c.AllowJoins = nil },
		"etcd":             func(*Commands) {},
		// Some phase must still give admin.conf its role.
		"mark-control-plane": func(c *Commands) { c.MarkControlPlane = strings.Fields("init phase upload-config kubeadm") },
	} {
		in := bootstrap(between)
		want := mustRender(t, in).Commands
		change(&want)
		want.Init[2] += "," + phase
		want.StartControllers[2] += "," + phase
		in.Cluster.KubeadmConfigPatches = []string{"kind: InitConfiguration\nskipPhases: [" + phase + "]"}
		if diff := cmp.Diff(want, mustRender(t, in).Commands); diff != "" {
			t.Errorf("without %s (-want +got):\n%s", phase, diff)
		}
	}
}

func TestKubeProxyIsNotPrintedWhenItsModeIsNone(t *testing.T) {
	in := bootstrap(between)
	in.Cluster.Networking.KubeProxyMode = config.NoProxy
	if got := mustRender(t, in).Commands.PrintAddons; len(got) != 1 || !slices.Contains(got[0], "coredns") {
		t.Errorf("got %q", got)
	}
}
