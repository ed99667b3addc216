//go:build e2e

package engines

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kjoin/kjoin/test/internal/harness"
)

func TestRefusals(t *testing.T) {
	cli := harness.NewCLI(t)
	name := cli.Reserve(t, "refused")
	refusal := func(engines string) string {
		began := time.Now()
		defer func() { t.Logf("refused after %.1fs", time.Since(began).Seconds()); assertGone(t, name) }()
		return cli.Fail(t, 1, "create", "cluster", "--name", name,
			"--config", cli.InClear(t), "--engines", engines).Stderr
	}
	harness.Contains(t, refusal("one,default"), "the engine default is in no Swarm", "swarm join-token")
	harness.Contains(t, refusal("two,one"), "two, is no manager")
	harness.Contains(t, refusal("one,four"), "the engine four")

	rule := []string{"INPUT", "-s", "192.0.2.3", "-p", "udp", "--dport", "4789", "-j", "DROP"}
	run(t, "iptables", append([]string{"-I"}, rule...)...)
	defer run(t, "iptables", append([]string{"-D"}, rule...)...)
	// The first refusal's time includes copying the node image.
	for range 2 {
		harness.Contains(t, refusal(all), "passes no traffic from one to three, from three to one", "4789/udp")
	}
}

func TestTheOverlayIsEncryptedOrRefused(t *testing.T) {
	cli := harness.NewCLI(t)
	name := cli.Reserve(t, "encrypted")
	result := cli.Try(t, "create", "cluster", "--name", name, "--engines", "one,two", "--workers", "1")
	if result.Code == 0 {
		harness.Contains(t, harness.Docker(t, "--context", "one", "network", "inspect", "kjoin-"+name), `"encrypted"`)
		return
	}
	harness.Contains(t, result.Stderr, "cannot encrypt the overlay network", "encryptOverlay to false")
	assertGone(t, name)
}

// A command on fifteen nodes of one engine needs more connections at once than sshd's MaxStartups allows.
func TestManyNodesOverSSH(t *testing.T) {
	cli := harness.NewCLI(t)
	c := cli.Create(t, "many", "--config", cli.InClear(t), "--engines", "one,two")
	image := harness.RandomImage(t, 1<<20)
	c.Kjoin(t, "load", "docker-image", image)
	added := strings.Fields(c.Kjoin(t, "add", "node", "--count", "15", "--engine", "two").Stdout)
	harness.Equal(t, "the nodes added", len(added), 15)
	for _, name := range added {
		c.OnNode(t, name, "crictl inspecti "+image+"; [[ -z $(ls /usr/share/kjoin/relay) ]]")
	}
	c.AssertDNS(t, "worker15")
	c.Kjoin(t, "stop", "cluster")
	c.Kjoin(t, "delete", "cluster")
	assertGone(t, c.Name())
}

func TestAnImageOfTheCurrentEngineOverTCP(t *testing.T) {
	cli, image := harness.NewCLI(t), "kjoin.invalid/"+harness.Name("node")+":own"
	cli.Run(t, "build", "node-image", "--image", image)
	t.Cleanup(func() { harness.Docker(t, "image", "rm", "--no-prune", image) })
	name := cli.Reserve(t, "tcp")
	create := []string{"create", "cluster", "--name", name, "--image", image, "--config", cli.WriteFile(t, "cluster.yaml", `
kind: Cluster
apiVersion: kjoin/v1alpha1
engines: [one-tcp, two-tcp, three-tcp]
networking: {encryptOverlay: false}
nodes:
- role: control-plane
- {role: worker, engine: two-tcp, extraPortMappings: [{hostPort: 20080, containerPort: 80}]}
- {role: worker, engine: three-tcp, extraPortMappings: [{hostPort: 20080, containerPort: 80}]}
`)}
	// These engines do not have Docker's default socket, and their addresses name no other.
	harness.Contains(t, cli.Run(t, create...).Stderr, "after the engine two-tcp restarts, its nodes may stay stopped")
	c := cli.Open(t, name)
	c.AssertDNS(t, "worker2")
	harness.Equal(t, "the containers on two", harness.Docker(t, "--context", "two", "ps", "--all", "--format", "{{.Names}} {{.Ports}}"), c.Node("worker")+" 0.0.0.0:20080->80/tcp")

	harness.Stage(t, "a client that has never seen it", func(t *testing.T) {
		harness.Docker(t, "volume", "rm", "kjoin-"+name+"-engines")
		harness.Contains(t, cli.Fail(t, 1, create...).Stderr, "already exists", "DOCKER_CONTEXT=")
		harness.Contains(t, cli.Run(t, append(slices.Clip(create), "--if-absent")...).Stderr, "exists")
		c.AssertNodes(t, "control-plane", "worker", "worker2")
	})
	harness.Stage(t, "a machine is gone for good", func(t *testing.T) {
		harness.Docker(t, "--context", "two", "rm", "--force", "--volumes", c.Node("worker"))
		harness.Docker(t, "context", "update", "two-tcp", "--docker", "host=tcp://192.0.2.3:2375")
		defer harness.Docker(t, "context", "update", "two-tcp", "--docker", "host=tcp://192.0.2.2:2375")
		c.Kjoin(t, "delete", "node", "worker")
		// By memory alone, the second would go to two-tcp.
		c.Kjoin(t, "add", "node", "--count", "2")
		for _, added := range []string{"worker", "worker3"} {
			harness.Equal(t, "the zone of "+added, c.NodeObject(t, added).Labels[corev1.LabelTopologyZone], "one-tcp")
		}
	})
	c.Kjoin(t, "delete", "cluster")
	assertGone(t, name)
}
