package diagnose

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func diagnosis(output string, options Options) string {
	if fault := parseReport(output).fault(options); fault != nil {
		return fault.Error()
	}
	return ""
}

func runningSection(names ...string) string {
	var containers []string
	for _, name := range names {
		containers = append(containers, fmt.Sprintf(`{"metadata": {"name": %q}}`, name))
	}
	return "==> running <==\n{\"containers\": [" + strings.Join(containers, ",") + "]}\n"
}

func TestANodeThatHasBootedBefore(t *testing.T) {
	twice := func(first, second string) string {
		return logSection("etcd", 40, first) + logSection("etcd", 41, second)
	}
	backOff := func(pause string) string {
		return "==> time 1002 <==\n==> kubelet <==\n999.0 back-off " + pause + " restarting failed container=etcd pod=etcd-demo\n" +
			runningSection() + logSection("etcd", 41, "bad")
	}
	for name, tc := range map[string]struct{ output, want string }{
		"the first back-off":       {backOff("10s"), ""},
		"a later back-off":         {backOff("20s"), "etcd keeps exiting: bad"},
		"one run since the boot":   {runningSection() + logSection("etcd", 41, "bad"), ""},
		"two runs, and it is down": {runningSection("coredns") + twice("bad", "worse"), "etcd keeps exiting: worse"},
		"two runs, and it is up":   {runningSection("etcd") + twice("bad", "Error: unknown flag: --x"), ""},
		"containerd does not say":  {twice("bad", "bad"), ""},
		"a peer is not up":         {runningSection() + twice("bad", "dial: connection refused"), ""},
		"it was told to stop":      {runningSection() + twice("SIGTERM", "bad"), ""},
		"an unknown flag":          {runningSection() + logSection("etcd", 41, "Error: unknown flag: --x"), "etcd keeps exiting: Error: unknown flag: --x"},
		"a unit still restarts":    {"==> time 1002 <==\n" + unitSection("kubelet", 3, "bad"), "kubelet keeps exiting: bad"},
		"a unit has recovered":     {"==> time 1020 <==\n" + unitSection("kubelet", 3, "bad"), ""},
	} {
		if got := diagnosis(tc.output, Options{Since: time.Unix(900, 0)}); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestWhatTheKubeletCannotDo(t *testing.T) {
	syncing := func(program, err string) string {
		return fmt.Sprintf(`"Error syncing pod, skipping" err=%q pod="kube-system/%s-demo" podUID="1"`, err, program)
	}
	const (
		pull    = `failed to "StartContainer" for "etcd" with ErrImagePull: failed to pull localhost:5999/mirror/etcd: connection refused`
		sandbox = `failed to "CreatePodSandbox" with CreatePodSandboxError: no such runtime`
		refused = `nodes "boss" is forbidden: node "demo" is not allowed to modify node "boss"`
		mount   = `Operation for "{}" failed. Error: MountVolume.SetUp failed for volume "v" (UniqueName: "kubernetes.io/host-path/1-v") pod "kube-apiserver-demo" (UID: "1") : hostPath type check failed: /x is not a file`
	)
	at := func(text string, seconds ...int) (lines string) {
		for _, second := range seconds {
			lines += fmt.Sprintf("%d.250000 kubelet[7]: E0102 03:04:05.6 7 a.go:1] %s\n", second, text)
		}
		return lines
	}
	for name, tc := range map[string]struct {
		journal string
		options Options
		want    string
	}{
		"one failed pull":       {journal: at(syncing("etcd", pull), 980) + at(syncing("etcd", "with ImagePullBackOff"), 981, 995)},
		"two failed pulls":      {journal: at(syncing("etcd", pull), 980, 992), want: "an image for etcd cannot be pulled: " + pull},
		"two in one second":     {journal: at(syncing("etcd", pull), 992, 992)},
		"long ago":              {journal: at(syncing("etcd", pull), 100, 112)},
		"still backing off":     {journal: at(syncing("etcd", pull), 100, 112) + at(syncing("etcd", "with ImagePullBackOff"), 995), want: pull},
		"before the boot":       {journal: at(syncing("etcd", pull), 980, 992), options: Options{Since: time.Unix(990, 0)}},
		"it runs now":           {journal: at(syncing("etcd", pull), 980, 992) + runningSection("etcd")},
		"a user's pod":          {journal: at(syncing("app", pull), 980, 992)},
		"an add-on":             {journal: at(syncing("coredns", pull), 980, 992), want: "an image for coredns"},
		"no add-on is awaited":  {journal: at(syncing("coredns", pull), 980, 992), options: Options{NoAddons: true}},
		"no sandbox":            {journal: at(syncing("etcd", sandbox), 980, 981, 992), want: "the kubelet cannot start etcd: " + sandbox},
		"no network plugin yet": {journal: at(syncing("coredns", sandbox), 980, 981, 992)},
		"containerd is busy":    {journal: at(syncing("etcd", sandbox+": DeadlineExceeded"), 980, 981, 992)},
		"a missing host path":   {journal: at(mount, 980, 984, 992), want: "cannot start kube-apiserver: MountVolume.SetUp failed"},
		"a refused name":        {journal: at(fmt.Sprintf(`"Unable to register node with API server" err=%q`, refused), 980, 984, 992), want: "cannot register its node: " + refused},
		"no RBAC yet":           {journal: at(`"Unable to register node with API server" err="nodes is forbidden: cannot create resource"`, 980, 984, 992)},
	} {
		got := diagnosis("==> time 1000 <==\n==> kubelet <==\n"+tc.journal, tc.options)
		if !strings.Contains(got, tc.want) || tc.want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}
