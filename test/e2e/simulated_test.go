//go:build e2e

package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/kjoin/kjoin/test/internal/harness"
)

const simulatedWorkloads = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: train}
spec:
  replicas: 20
  selector: {matchLabels: {app: train}}
  template:
    metadata: {labels: {app: train}}
    spec:
      tolerations: [{key: kjoin.io/simulated, operator: Exists}]
      initContainers: [{name: first, image: none}]
      containers: [{name: main, image: none, resources: {limits: {nvidia.com/gpu: 8}}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: once}
spec:
  template:
    spec:
      restartPolicy: Never
      nodeSelector: {kjoin.io/simulated: small}
      tolerations: [{key: kjoin.io/simulated, operator: Exists}]
      containers: [{name: main, image: none}]
`

func TestSimulatedNodes(t *testing.T) {
	inLane(t)
	cli := harness.NewCLI(t)
	fields := applyNodes("labels: {zone: real}") + "simulatedNodes: [{name: small, count: 3, cpus: 2, labels: {zone: a}}]\n"
	c := cli.Create(t, "simulated", "--config", cli.ConfigFile(t, fields))
	created := time.Now()
	kubectl := func(args string) string { return c.OnNode(t, "control-plane", "kubectl "+args) }
	count := func(args string) string { return kubectl("get " + args + " --no-headers 2>/dev/null | wc -l") }
	awaitWorkloads := func() {
		kubectl("wait deployment/train --for=jsonpath={.status.readyReplicas}=20 --timeout 90s")
		kubectl("wait job/once --for=condition=Complete --timeout 60s")
	}

	harness.Stage(t, "only pods that ask land on them", func(t *testing.T) {
		names := strings.Fields(c.Kjoin(t, "add", "node", "--simulated", "--count", "120", "--gpus", "8", "--label", "zone=b").Stdout)
		harness.Equal(t, "the new nodes", len(names), 120)
		harness.Contains(t, c.Kjoin(t, "status").Stdout, "123 of 123 Ready")
		harness.Contains(t, c.Kjoin(t, "get", "nodes").Stderr, "123")
		harness.Equal(t, "the pods on simulated nodes", kubectl("get pods -A -o jsonpath={..nodeName} | grep -cE -- '-(small|simulated)-[0-9]' || true"), "0")
		c.Apply(t, simulatedWorkloads)
		awaitWorkloads()
		harness.Equal(t, "the nodes with 8 GPUs in use", kubectl("get pods -l app=train -o jsonpath={..nodeName} | xargs -n 1 | sort -u | wc -l"), "20")
		c.AssertDNS(t, "worker")
		harness.Contains(t, cli.Fail(t, 1, "exec", "--name", c.Name(), names[0], "--", "true").Stderr, "is simulated")
		harness.Contains(t, cli.Fail(t, 2, "add", "node", "--name", c.Name(), "--simulated", "--count", "4900").Stderr, "at most 5000")
	})
	harness.Stage(t, "a reset keeps them, and undoes what a test did to them", func(t *testing.T) {
		kubectl(`run bare --image none --overrides '{"spec": {"nodeName": "` + c.Node("simulated-120") + `", "tolerations": [{"key": "kjoin.io/simulated", "operator": "Exists"}],
			"nodeSelector": {"zone": "b"}}}'`)
		kubectl("wait pod/bare --for=condition=Ready")
		c.Kjoin(t, "create", "checkpoint")
		c.Kjoin(t, "delete", "node", "simulated-120")
		kubectl("delete node " + c.Node("small-1"))
		harness.Contains(t, cli.Fail(t, 1, "status", "--name", c.Name()).Stdout, "1 simulated nodes are missing")
		kubectl("label node " + c.Node("small-2") + " zone=changed --overwrite")
		c.Kjoin(t, "reset", "cluster")
		harness.Equal(t, "the nodes of the zones", count("nodes -l zone=a")+" "+count("nodes -l zone=b"), "3 119")
		harness.Equal(t, "the pod of the deleted node", kubectl("get pod/bare -o jsonpath={.status.phase}"), "Running")
		awaitWorkloads()
	})
	harness.Stage(t, "they stay Ready", func(t *testing.T) {
		// The controller manager marks a silent node after 50 s.
		time.Sleep(time.Until(created.Add(65 * time.Second)))
		harness.Equal(t, "the events of nodes that were not Ready", count("events -A --field-selector reason=NodeNotReady"), "0")
		harness.Contains(t, c.Kjoin(t, "status").Stdout, "122 of 122 Ready")
	})
	harness.Stage(t, "a selector takes a zone", func(t *testing.T) {
		c.Kjoin(t, "disconnect", "node", "-l", "zone=real")
		harness.Contains(t, c.Kjoin(t, "get", "nodes", "-o", "wide").Stdout, "disconnected")
		c.Kjoin(t, "reconnect", "node", "-l", "zone=real")
		harness.Contains(t, cli.Fail(t, 1, "stop", "node", "--name", c.Name(), "-l", "zone=a").Stderr, "is simulated")
	})
	slowStage(t, "they last through a restart, and a clone has them", func(t *testing.T) {
		c.Kjoin(t, "stop", "cluster")
		c.Kjoin(t, "start", "node", "-l", "node-role.kubernetes.io/control-plane")
		c.Kjoin(t, "start", "cluster")
		kubectl("delete pods -l app=train")
		awaitWorkloads()
		clone := cli.Create(t, "clone", "--from-snapshot", c.Snapshot(t))
		clone.OnNode(t, "control-plane", "kubectl delete pods -l app=train --timeout 60s")
		harness.Contains(t, clone.Kjoin(t, "status").Stdout, "122 of 122 Ready")
	})
	harness.Stage(t, "delete node and apply remove them", func(t *testing.T) {
		file := cli.WriteFile(t, "printed.yaml", c.Kjoin(t, "get", "config").Stdout)
		harness.Contains(t, c.Kjoin(t, "apply", "cluster", "--config", file).Stderr, "Nothing has changed")
		c.Kjoin(t, "delete", "node", "-l", "zone=b")
		harness.Contains(t, c.ApplyConfig(t, 0, fields).Stderr, "Nothing has changed")
		c.ApplyConfig(t, 0, applyNodes("labels: {zone: real}"))
		harness.Equal(t, "the Nodes and their Leases", count("nodes")+" "+count("leases -A -l kjoin.io/simulated"), "2 0")
		harness.Equal(t, "the simulator", harness.Docker(t, "ps", "--all", "--quiet", "--filter", "name="+c.Node("simulator")), "")
	})
	slowStage(t, "a real node takes limits", func(t *testing.T) {
		c.Kjoin(t, "add", "node", "--cpus", "1", "--memory", "1g")
		harness.Equal(t, "the limits", harness.Docker(t, "inspect", "--format", "{{.HostConfig.NanoCpus}} {{.HostConfig.Memory}}", c.Node("worker2")), "1000000000 1073741824")
	})
}
