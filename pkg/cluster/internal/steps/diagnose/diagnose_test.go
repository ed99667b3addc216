package diagnose

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/node"
)

// fakeNode implements only Run.
type fakeNode struct {
	node.Node
	run func(node.Command) error
}

func (n fakeNode) Run(_ context.Context, command node.Command) error { return n.run(command) }

// faultOf returns the message of a node's fault, or "" if it has none.
func faultOf(t *testing.T, run func(node.Command) error) string {
	t.Helper()
	fault, err := Node(t.Context(), fakeNode{run: run}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	if fault == nil {
		return ""
	}
	if fix := failure.Describe(fault).Fix; fix != "" {
		t.Errorf("the fault already has the fix %q", fix)
	}
	return fault.Error()
}

func criLog(lines ...string) (log string) {
	for _, line := range lines {
		log += "2026-01-02T03:04:05.6Z stderr F " + line + "\n"
	}
	return log
}

func logSection(container string, restarts int, lines ...string) string {
	return fmt.Sprintf("==> /var/log/pods/kube-system_pod_1/%s/%d.log <==\n%s\n", container, restarts, criLog(lines...))
}

func unitSection(name string, restarts int, lines ...string) string {
	return fmt.Sprintf("==> unit %s %d 1000 <==\n%s\n", name, restarts, strings.Join(lines, "\n"))
}

const (
	kubeletError  = `"command failed" err="failed to parse kubelet flag: unknown flag: --max-podz"`
	kubeletOutput = "E0102 03:04:05.678901     212 run.go:72] " + kubeletError
)

func TestRules(t *testing.T) {
	const (
		emptyDisk = "==> disk 1000000 4096 5000 9000 <==\n"
		fullDisk  = "==> disk 4095 4096 5000 9000 <==\n/var\n"
		noSpace   = `{"level":"fatal","error":"no space left on device"`
	)
	for name, tc := range map[string]struct{ output, want string }{
		"no output":       {"", ""},
		"unknown section": {"text\n==> disk ? <==\nError: unknown flag\n", ""},
		"healthy":         {emptyDisk + logSection("etcd", 0, "error: not yet", "ready"), ""},

		"under 16 MiB": {fullDisk, "the disk is full: no space left on device: 15 MiB free in /var"},
		"a full mount": {
			emptyDisk + "==> disk 0 4096 5000 9000 <==\n/var/lib/containerd\n",
			"the disk is full: no space left on device: 0 MiB free in /var/lib/containerd",
		},
		"16 MiB":         {"==> disk 4096 4096 100 9000 <==\n", ""},
		"99 inodes":      {"==> disk 8192 4096 99 9000 <==\n/var\n", "the disk is full: no space left on device: 32 MiB free in /var"},
		"no inode count": {"==> disk 8192 4096 0 0 <==\n", ""},

		"two unit restarts":   {unitSection("kubelet", 2, kubeletOutput), ""},
		"three unit restarts": {emptyDisk + unitSection("kubelet", 3, kubeletOutput), "kubelet keeps exiting: " + kubeletError},
		"an empty journal":    {unitSection("kubelet", 3), ""},

		"unknown flag":     {logSection("kube-apiserver", 0, "Error: unknown flag: --x", "error: other"), "kube-apiserver keeps exiting: Error: unknown flag: --x"},
		"invalid argument": {logSection("kube-proxy", 0, "Error: invalid argument x"), "kube-proxy keeps exiting: Error: invalid argument x"},
		"undefined flag":   {logSection("etcd", 0, "flag provided but not defined: -x", "Usage:"), "etcd keeps exiting: flag provided but not defined: -x"},
		"a quoted flag":    {logSection("etcd", 0, "saw Error: unknown flag"), ""},
		"etcd lacks space": {logSection("etcd", 0, noSpace+`,"stacktrace":"main"}`, noSpace+`,"n":2}`), "etcd keeps exiting: " + noSpace},
		"etcd only warns":  {logSection("etcd", 0, `{"level":"warn","error":"no space left on device"}`), ""},
		"a cut first line": {"==> /p/etcd/0.log <==\nend of line Error: unknown flag\n", ""},

		"one restart":          {logSection("coredns", 0, "bad") + logSection("coredns", 1, "bad"), ""},
		"two restarts":         {logSection("coredns", 1, "bad") + logSection("coredns", 2, "starting"), "coredns keeps exiting: bad"},
		"no previous log":      {logSection("etcd", 1, "other") + logSection("coredns", 2, "bad"), "coredns keeps exiting: bad"},
		"transient, then real": {logSection("coredns", 2, "SIGTERM") + logSection("coredns", 3, "bad"), ""},

		"disk before units":       {fullDisk + unitSection("kubelet", 3, "bad"), "the disk is full: no space left on device: 15 MiB free in /var"},
		"the first unit":          {unitSection("containerd", 3, "a") + unitSection("kubelet", 9, "b"), "containerd keeps exiting: a"},
		"units before containers": {unitSection("kubelet", 3, "a") + logSection("etcd", 2, "b"), "kubelet keeps exiting: a"},
		"the first container":     {logSection("etcd", 2, "a") + logSection("kube-apiserver", 2, "b"), "etcd keeps exiting: a"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := faultOf(t, printing(tc.output)); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func printing(output string) func(node.Command) error {
	return func(command node.Command) error {
		_, err := io.WriteString(command.Stdout, output)
		return err
	}
}

func TestTransientErrorsGetMoreRestarts(t *testing.T) {
	for _, line := range []string{"leaderelection lost", "Leader election lost", "context deadline exceeded", "failed to wait for apiserver", "Shutting down", "SIGTERM"} {
		for restarts, want := range map[int]string{2: "", 3: "", 4: "kube-scheduler keeps exiting: " + line} {
			output := logSection("kube-scheduler", restarts-1, line) + logSection("kube-scheduler", restarts, "starting")
			if got := faultOf(t, printing(output)); got != want {
				t.Errorf("%q, %d restarts: got %q, want %q", line, restarts, got, want)
			}
		}
	}
}

func TestSummarize(t *testing.T) {
	cases := map[string]string{
		"E0102 1 a.go:1] bad\nUsage:\nF0102 2 a.go:1] bad": "bad",
		"error 1\nerror 2\ninfo\nerror 3\nerror 4":         "error 2\nerror 3\nerror 4",
		"1\n2\n3\n4\n5\n6\n\n":                             "2\n3\n4\n5\n6",
	}
	for _, line := range []string{"Error: x", "panic: x", "containerd: x", "t=1 level=fatal", `{"level":"panic"}`, "x: flag provided"} {
		cases["I0102 1 a.go:1] info\n"+line+"\ntrace"] = line
	}
	for output, want := range cases {
		if got := summarize(strings.Split(output, "\n")); got != want {
			t.Errorf("%q: got %q, want %q", output, got, want)
		}
	}
}

func TestScriptFailureIsNoFault(t *testing.T) {
	cause := errors.New("the container is not running")
	fault, err := Node(t.Context(), fakeNode{run: func(node.Command) error { return cause }}, Options{})
	if fault != nil || !errors.Is(err, cause) {
		t.Errorf("got fault %v and error %v", fault, err)
	}
}

func TestWithKnownFix(t *testing.T) {
	for message, want := range map[string]string{
		"inotify: Too many open files":   "on the engine's machine, run `sudo sysctl fs.inotify.max_user_instances=8192`",
		"write: no space left on device": "free some space; `docker system df` shows what uses it",
		kubeletError:                     "correct the argument in kubeadmConfigPatches",
		"unrecognized feature gate: X":   "correct featureGates for this Kubernetes version",
		"something else":                 "",
	} {
		err := WithKnownFix(errors.New(message))
		if fix := failure.Describe(err).Fix; fix != want || err.Error() != message {
			t.Errorf("%q: got %q with fix %q, want fix %q", message, err, fix, want)
		}
	}
	if fix := failure.Describe(WithKnownFix(k0sFault{errors.New(kubeletError)})).Fix; fix != "correct the argument in k0sConfigPatches" {
		t.Errorf("the fix for k0s is %q", fix)
	}
	if err := WithKnownFix(nil); err != nil {
		t.Errorf("got %v for nil", err)
	}
}
