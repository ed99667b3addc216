//go:build e2e

package slow

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kjoin/kjoin/pkg/kjointest"
	"github.com/kjoin/kjoin/test/internal/harness"
)

// exported is what the run on the second engine needs to know.
type exported struct {
	File, Name, Subnet string
	Prepared           harness.Prepared
}

func TestSnapshotOnAnotherEngine(t *testing.T) {
	const variable = "KJOIN_TEST_EXPORTED"
	cli := harness.NewCLI(t)
	var e exported
	if text := os.Getenv(variable); text != "" {
		harness.Check(t, json.Unmarshal([]byte(text), &e))
		harness.Docker(t, "network", "create", "--subnet", e.Subnet, "taken")
		cli.Run(t, "create", "cluster", "--name", e.Name, "--from-snapshot", e.File)
		// The pods are still starting at the end, and only kjoin thaws a cgroup that runc has left frozen.
		t.Cleanup(func() { cli.Run(t, "delete", "cluster", "--name", e.Name) })
		c := cli.Open(t, e.Name)
		c.AssertPrepared(t, e.Prepared)
		// This engine has the other image store.
		c.MakeTrees(t, "worker")
		trees := c.DescribeTrees(t, "worker", harness.OnDisk)
		c.Kjoin(t, "stop", "node", "worker")
		cli.Run(t, "restore", "snapshot", c.Snapshot(t), "--wait", "0")
		harness.Equal(t, "the worker's files", c.DescribeTrees(t, "worker", harness.OnDisk), trees)
		return
	}
	engine := harness.NewExtraEngine(t, "containerd")
	c := cli.Create(t, "export", harness.PreparedFlags...)
	e = exported{File: filepath.Join(t.TempDir(), "cluster.tar.zst"), Name: c.Name(), Prepared: c.Prepare(t)}
	e.Subnet = harness.Docker(t, "network", "inspect", "--format", "{{(index .IPAM.Config 0).Subnet}}", c.Describe(t).Network)
	cli.Run(t, "export", "snapshot", c.Snapshot(t), e.File)
	// The node image comes from the file.
	registry := harness.Docker(t, "inspect", "--format", "{{.Config.Image}}", c.Node("registry"))
	c.Kjoin(t, "delete", "cluster")
	engine.CopyImages(t, registry)
	text, err := json.Marshal(e)
	harness.Check(t, err)
	engine.Rerun(t, variable+"="+string(text))
}

func TestSnapshotOfThreeControlPlanes(t *testing.T) {
	cli := harness.NewCLI(t)
	c := cli.Create(t, "three", "--control-planes", "3", "--shared-storage")
	nodes := []string{"control-plane", "control-plane2", "control-plane3"}
	// The first node counts in its own volume and then in the shared one, from which the second copies to its own.
	c.OnNode(t, nodes[0], `systemd-run sh -c 'while :; do echo >>/var/first; echo >>/var/local-path-shared/count; sleep 0.005; done'`)
	c.OnNode(t, nodes[1], `systemd-run sh -c 'while :; do wc -l </var/local-path-shared/count >>/var/second; sleep 0.005; done'`)
	snapshot := c.Snapshot(t)
	harness.Contains(t, cli.Fail(t, 1, "create", "cluster", "--name", cli.Reserve(t, "clone"), "--from-snapshot", snapshot).Stderr, "several control planes")
	c.Kjoin(t, "delete", "node", nodes[0])

	for _, after := range []time.Duration{700 * time.Millisecond, 2 * time.Second, 3 * time.Second} {
		command := cli.Command(t.Context(), "restore", "snapshot", snapshot)
		harness.Check(t, command.Start())
		time.Sleep(after)
		harness.Check(t, command.Process.Kill())
		_ = command.Wait() // it was killed
		c.Kjoin(t, "start", "cluster")
		left := nodes[3-len(c.Describe(t).Nodes):]
		t.Logf("killed after %s, the restore left %s", after, left)
		c.AssertNodes(t, left...)
	}
	cli.Run(t, "restore", "snapshot", snapshot)
	c.AssertNodes(t, nodes...)
	var first, shared, second int
	_, err := fmt.Sscan(c.OnNode(t, nodes[0], "wc -l </var/first; wc -l </var/local-path-shared/count")+" "+c.OnNode(t, nodes[1], "tail -n 1 /var/second"), &first, &shared, &second)
	harness.Check(t, err)
	if second == 0 || second > shared || shared > first || first > shared+1 {
		t.Errorf("the counts %d, %d and %d are not of one moment", first, shared, second)
	}
}

func TestACloneSharesNoVolumeThroughALink(t *testing.T) {
	cli := harness.NewCLI(t)
	c := cli.Create(t, "link", "--config", cli.WriteFile(t, "cluster.yaml", `kind: Cluster
apiVersion: kjoin/v1alpha1
nodes: [{role: control-plane, extraMounts: [{hostPath: `+t.TempDir()+`, containerPath: /host}]}]
`))
	c.OnNode(t, "control-plane", "mkdir /host/data; ln -s /host/data /mnt/idle")
	bindIdleClaim(t, c)
	refused := cli.Fail(t, 1, "create", "cluster", "--name", cli.Reserve(t, "clone"), "--from-snapshot", c.Snapshot(t))
	harness.Contains(t, refused.Stderr, "the claim default/idle")
}

func TestSnapshotWithExpiredCertificates(t *testing.T) {
	t.Parallel()
	cli := harness.NewCLI(t)
	c := cli.Create(t, "expired", "--config", cli.WriteFile(t, "cluster.yaml", `kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
kubeadmConfigPatches: ['{apiVersion: kubeadm.k8s.io/v1beta4, kind: ClusterConfiguration, certificateValidityPeriod: 90s}']
`))
	c.Kjoin(t, "stop", "cluster")
	snapshot := c.Snapshot(t)
	time.Sleep(90 * time.Second)
	name := cli.Reserve(t, "renewed")
	harness.Contains(t, cli.Run(t, "create", "cluster", "--name", name, "--from-snapshot", snapshot).Stderr, "renewed the certificates")
	cli.Open(t, name).Run(t, harness.Pod{Script: "resolve kubernetes.default"})
}

func TestLongPause(t *testing.T) {
	t.Parallel()
	c := harness.NewCLI(t).Create(t, "pause", "--workers", "2")
	pod := c.Launch(t, harness.Pod{Script: "sleep", Edit: func(pod *corev1.Pod) {
		// This pod is evicted the moment that its node is tainted.
		for _, taint := range []string{corev1.TaintNodeUnreachable, corev1.TaintNodeNotReady} {
			pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{
				Key: taint, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(0)),
			})
		}
	}})
	c.Kjoin(t, "pause", "cluster")
	time.Sleep(10 * time.Minute)
	harness.Equal(t, "CPU", harness.Docker(t, "stats", "--no-stream", "--format", "{{.CPUPerc}}", c.Node("control-plane")), "0.00%")
	began := time.Now()
	c.Kjoin(t, "resume", "cluster")
	c.Kjoin(t, "start", "cluster")
	c.Run(t, harness.Pod{Script: "resolve kubernetes.default"})
	t.Logf("a new pod resolved a name %.1fs after the resume", time.Since(began).Seconds())

	// The controller manager gives a node 50 s.
	time.Sleep(time.Minute)
	now, err := c.Client(t).CoreV1().Pods(pod.Namespace).Get(t.Context(), pod.Name, metav1.GetOptions{})
	harness.Check(t, err)
	harness.Equal(t, "the pod is kept and has not restarted", now.DeletionTimestamp == nil && now.Status.ContainerStatuses[0].RestartCount == 0, true)
}

type runFunc func() int

func (f runFunc) Run() int { return f() }

func TestSharedClusterIsReset(t *testing.T) {
	c := harness.NewCLI(t).Create(t, "source")
	c.OnNode(t, "control-plane", "kubectl create configmap prepared")
	shared := kjointest.Share(kjointest.Options{Snapshot: c.Snapshot(t), Reset: true})
	c.Kjoin(t, "delete", "cluster")
	code := shared.Run(runFunc(func() int {
		for _, name := range []string{"first", "second"} {
			t.Run(name, func(t *testing.T) {
				cli, made := harness.NewCLI(t), shared.Get(t)
				cli.Kubeconfig = made.KubeconfigPath
				harness.Check(t, cli.Open(t, made.Name()).Client(t).CoreV1().ConfigMaps("default").Delete(t.Context(), "prepared", metav1.DeleteOptions{}))
			})
		}
		return 0
	}))
	harness.Equal(t, "the exit code", code, 0)
	harness.Equal(t, "snapshots that kjointest left", strings.Contains(c.CLI.Run(t, "get", "snapshots").Stdout, ".temporary"), false)
}
