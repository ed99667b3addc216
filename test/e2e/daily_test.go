//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kjoin/kjoin/pkg/cluster"
	"github.com/kjoin/kjoin/test/internal/harness"
)

// TestDailyLoop takes one cluster through a working day.
func TestDailyLoop(t *testing.T) {
	inLane(t)
	const tokenSecret = "9f8e7d6c5b4a3z2y"
	cli := harness.NewCLI(t)
	name := cli.Reserve(t, "daily")
	// The local registry, by its name on the network, also stands for a plain one and for a mirror.
	plain := name + "-registry:5000"
	file := clusterFile(t, cli, fmt.Sprintf(`registries: [{host: %q, plainHTTP: true}, {host: mirrored.invalid, mirrors: [%q]}]`, plain, "http://"+plain))
	cli.Run(t, "create", "cluster", "--name", name, "--config", file, "--workers", "1", "--registry", "--token", harness.ByDistribution("daily1."+tokenSecret, ""))
	c := cli.Open(t, name)
	info := c.Describe(t)
	registry := fmt.Sprintf("localhost:%d", info.Registry.HostPort)
	pushed := tagged(t, harness.ProbeImage(t), registry+"/app:v1")

	t.Run("only the loopback is published on", func(t *testing.T) {
		for _, container := range []string{"control-plane", "registry"} {
			harness.Equal(t, container, harness.Docker(t, "inspect", "--format", "{{range .NetworkSettings.Ports}}{{range .}}{{.HostIp}} {{end}}{{end}}", c.Node(container)), "127.0.0.1")
		}
	})
	t.Run("push and run", func(t *testing.T) {
		harness.Push(t, pushed)
		harness.Equal(t, "output", c.Run(t, harness.Pod{Script: "echo pushed", Edit: pulled(pushed)}), "pushed")
		hosting, err := c.Client(t).CoreV1().ConfigMaps(metav1.NamespacePublic).Get(t.Context(), "local-registry-hosting", metav1.GetOptions{})
		harness.Check(t, err)
		harness.Contains(t, hosting.Data["localRegistryHosting.v1"], `host: "`+registry+`"`)
	})
	t.Run("plain HTTP and a mirror", func(t *testing.T) {
		for _, host := range []string{plain, "mirrored.invalid"} {
			harness.Contains(t, c.OnNode(t, "worker", "crictl pull "+host+"/app:v1"), "sha256:")
		}
	})
	t.Run("the internal kubeconfig works on the network", func(t *testing.T) {
		piped := cli
		piped.Stdin = strings.NewReader(c.Kjoin(t, "get", "kubeconfig", "--internal").Stdout)
		result := piped.Run(t, "exec", "--name", name, "worker", "--", "sh", "-c", "cat >/tmp/internal; kubectl --kubeconfig /tmp/internal get --raw /readyz")
		harness.Equal(t, "readyz", result.Stdout, "ok")
	})
	t.Run("load", func(t *testing.T) { checkLoading(t, c) })
	t.Run("a pod reads containerd's blobs", func(t *testing.T) { checkContentFolder(t, c) })
	t.Run("the images have their programs", func(t *testing.T) { checkEtcdPrograms(t, c) })
	t.Run("an upgrade's images may be an index", func(t *testing.T) { checkTransferOfAnIndex(t, c) })
	slowStage(t, "a node that is cleaned out", func(t *testing.T) { checkCleanedNode(t, c) })
	t.Run("exec", func(t *testing.T) {
		piped := cli
		piped.Stdin = strings.NewReader("typed")
		result := piped.Fail(t, 42, "exec", "--name", c.Name(), "worker", "--", "sh", "-c", "cat; echo complaint >&2; exit 42")
		harness.Equal(t, "output", []string{result.Stdout, result.Stderr}, []string{"typed", "complaint\n"})
	})
	t.Run("Docker context", func(t *testing.T) { checkDockerContext(t, c) })
	t.Run("logs while running", func(t *testing.T) { checkExportedLogs(t, c, true, tokenSecret) })

	attached := attachNetworks(t, c)
	c.Kjoin(t, "stop", "cluster")
	attached.lose(t)
	harness.Equal(t, "the registry of a stopped cluster", harness.Docker(t, "inspect", "--format", "{{.State.Status}}", c.Node("registry")), "exited")
	t.Run("logs while stopped", func(t *testing.T) { checkExportedLogs(t, c, false, tokenSecret) })
	attached.check(t, c.Kjoin(t, "start", "cluster").Stderr)
	harness.Equal(t, "the registry's port after a start", c.Describe(t).Registry, info.Registry)
	harness.Contains(t, c.OnNode(t, "worker2", "crictl pull "+pushed), "sha256:")

	c.Kjoin(t, "delete", "cluster")
	harness.AssertGone(t, c.Name(), cli.Kubeconfig)
	if connection, err := net.Dial("tcp4", registry); err == nil {
		_ = connection.Close()
		t.Error("the registry outlives its cluster")
	}
}

func TestDailyDoctor(t *testing.T) {
	cli := harness.NewCLI(t)
	cli.Run(t, "build", "node-image")
	var findings []cluster.Finding
	harness.Check(t, json.Unmarshal([]byte(cli.Run(t, "doctor", "-o", "json").Stdout), &findings))
	levels := map[string]string{}
	for _, finding := range findings {
		levels[finding.Check] = finding.Level
		if (finding.Level == "ok") != (finding.Fix == "") {
			t.Errorf("a fix belongs to just the findings that are not ok: %+v", finding)
		}
	}
	for _, check := range []string{"engine", "privileged containers", "cgroups", "iptables", "overlayfs"} {
		harness.Equal(t, check, levels[check], "ok")
	}
	for _, check := range []string{"inotify", "memory", "disk", "nftables", "ipv6"} {
		if levels[check] == "" {
			t.Errorf("%s was not checked", check)
		}
	}

	t.Run("no engine", func(t *testing.T) {
		cli := cli
		cli.Env = []string{"DOCKER_HOST=unix://" + cli.Dir + "/none.sock"}
		harness.Contains(t, cli.Fail(t, 1, "doctor").Stdout, "does not answer", "start Docker")
	})
	t.Run("no ipvs", func(t *testing.T) {
		// The doctor has loaded the module if there is one.
		if _, err := os.Stat("/proc/net/ip_vs"); err == nil {
			t.Skip("this kernel has ipvs")
		}
		harness.Equal(t, "ipvs", levels["ipvs"], "warning")
		name := cli.Reserve(t, "ipvs")
		result := cli.Fail(t, 1, "create", "cluster", "--name", name, "--config", clusterFile(t, cli, "networking: {kubeProxyMode: ipvs}"))
		harness.Contains(t, result.Stderr, "the engine's kernel lacks ipvs", "fix: ")
		if strings.Contains(result.Stderr, "network done") {
			t.Errorf("something was made before the refusal:\n%s", result.Stderr)
		}
		harness.AssertGone(t, name, cli.Kubeconfig)
	})
}
