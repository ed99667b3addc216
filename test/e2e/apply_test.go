//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster"
	"github.com/kjoin/kjoin/test/internal/harness"
	"github.com/kjoin/kjoin/test/internal/observe"
)

// applyNodes returns a config's nodes, with some fields for the worker.
func applyNodes(worker string) string {
	return "nodes:\n- role: control-plane\n- {role: worker, " + worker + "}\n"
}

// processes returns what changes whenever a program of a cluster restarts.
func processes(t *testing.T, c *harness.Cluster) string {
	const list = "pgrep -l '^(containerd|kubelet|etcd|kube-.*|coredns)$'"
	return c.OnNode(t, "control-plane", list) + c.OnNode(t, "worker", list)
}

func TestApply(t *testing.T) {
	inLane(t)
	cli := harness.NewCLI(t)
	name, folder := cli.Reserve(t, "apply"), filepath.Dir(harness.NewCLI(t).WriteFile(t, "file", "from the host"))
	first := applyNodes("labels: {old: label}, taints: [{key: old, effect: PreferNoSchedule}]")
	cli.Run(t, "apply", "cluster", "--name", name, "--config", cli.ConfigFile(t, first))
	c := cli.Open(t, name)
	cli.SelfSigned(t, "ca", "ca.example")
	worker := applyNodes(fmt.Sprintf(`labels: {tier: db, node-role.kubernetes.io/db: ""}, resources: {memory: 2Gi},
  extraMounts: [{hostPath: %q, containerPath: /from-host}], extraPortMappings: [{containerPort: 30080, listenAddress: 127.0.0.1}]`, folder)) +
		"caCertificates: [ca.pem]\nregistries: [{host: r.example, mirrors: ['https://m.example']}]\nports: [{containerPort: 30081}]\n"
	second := worker + harness.APIServerFlag("event-ttl", "17m")

	harness.Stage(t, "a dry run and a refusal change nothing", func(t *testing.T) {
		before := processes(t, c)
		harness.Contains(t, c.ApplyConfig(t, 0, second, "--dry-run").Stdout, "replace the container of "+c.Node("worker"), "publish the port 30081")
		harness.Contains(t, c.ApplyConfig(t, 1, second+"networking: {ipFamily: dual}\nsharedStorage: true").Stderr, "networking.ipFamily", "sharedStorage")
		harness.Contains(t, c.ApplyConfig(t, 1, applyNodes("extraMounts: [{hostPath: ., containerPath: /etc/apt}]")).Stderr, "hides files", "--force")
		harness.Contains(t, c.ApplyConfig(t, 1, applyNodes("resources: {memory: 10Mi}")).Stderr, "given 10Mi of memory, but uses")
		harness.Contains(t, c.ApplyConfig(t, 0, first).Stderr, "Nothing has changed")
		harness.Equal(t, "the processes", processes(t, c), before)
	})
	harness.Stage(t, "the changed cluster is like a new one", func(t *testing.T) {
		c.ApplyConfig(t, 0, second)
		harness.Contains(t, c.Kjoin(t, "get", "ports").Stderr, c.Node("worker")+":30080/tcp at 127.0.0.1:")
		harness.Equal(t, "the mounted file", c.OnNode(t, "worker", "cat /from-host/file"), "from the host")
		harness.Contains(t, c.OnNode(t, "control-plane", "pgrep -a kube-apiserver"), "--event-ttl=17m")
		if harness.ByDistribution(true, false) {
			observe.AssertLikeNew(t, c, second, "control-plane", "worker")
		}
	})
	harness.Stage(t, "a reset keeps the new settings, and get config has them", func(t *testing.T) {
		c.Kjoin(t, "reset", "cluster")
		harness.Equal(t, "the label", c.NodeObject(t, "worker").Labels["tier"], "db")
		c.OnNode(t, "control-plane", "kubectl label node "+c.Node("worker")+" tier-")
		harness.Contains(t, c.ApplyConfig(t, 0, second).Stderr, "change the label tier")
		harness.Equal(t, "the label that was removed by hand", c.NodeObject(t, "worker").Labels["tier"], "db")
		file := cli.WriteFile(t, "printed.yaml", c.Kjoin(t, "get", "config").Stdout)
		harness.Contains(t, c.Kjoin(t, "apply", "cluster", "--config", file).Stderr, "Nothing has changed")
	})
	harness.Stage(t, "an unknown flag is undone", func(t *testing.T) {
		harness.Contains(t, c.ApplyConfig(t, 1, worker+harness.APIServerFlag("no-such-flag", "1")).Stderr, "unknown flag: --no-such-flag", "undone")
		harness.Contains(t, c.Kjoin(t, "status").Stdout, "works", "1 of 1 ready")
	})
	slowStage(t, "a killed apply shows in the status, and the next finishes", func(t *testing.T) { checkKilledApply(t, c, worker) })
	slowStage(t, "data outlives the way back, and a clone has the new config", func(t *testing.T) {
		claim := c.Claim(t)
		c.Run(t, harness.Pod{Node: "worker", Claim: claim, Script: "write /data/file kept"})
		harness.Contains(t, c.ApplyConfig(t, 1, "").Stderr, claim, "--force")
		c.ApplyConfig(t, 0, first)
		harness.Equal(t, "the claim's data", c.Run(t, harness.Pod{Claim: claim, Script: "read /data/file"}), "kept")
		c.OnNode(t, "worker", "[[ ! -e /from-host ]]")
		clone := cli.Create(t, "clone", "--from-snapshot", c.Snapshot(t))
		harness.Contains(t, clone.ApplyConfig(t, 0, first).Stderr, "Nothing has changed")
		clone.ApplyConfig(t, 0, second)
		clone.Kjoin(t, "status")
	})
}

func checkKilledApply(t *testing.T, c *harness.Cluster, worker string) {
	file := c.CLI.ConfigFile(t, worker+harness.APIServerFlag("no-such-flag", "1"))
	command := c.CLI.Command(t.Context(), "apply", "cluster", "--name", c.Name(), "--config", file)
	signalWhen(t, command, os.Kill, func(int) bool {
		return harness.TryDocker("exec", c.Node("control-plane"), "pgrep", "-f", "^[^ ]*kube-apiserver .*event-ttl").Code != 0
	})
	harness.Eventually(t, harness.Patience, func() error {
		result := c.CLI.Fail(t, 1, "status", "--name", c.Name(), "-o", "json")
		var status cluster.Status
		harness.Check(t, json.Unmarshal([]byte(result.Stdout), &status))
		if status.ControlPlane.State != "failed" || !strings.Contains(result.Stdout, "unknown flag: --no-such-flag") {
			return errors.New(result.Stdout)
		}
		return nil
	})
	c.ApplyConfig(t, 0, worker+harness.APIServerFlag("event-ttl", "18m"))
	c.Kjoin(t, "status")
}
