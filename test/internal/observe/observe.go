// Package observe records what a pod, a script and a client can see of a cluster, and compares two
// such records. It reaches the nodes with `docker exec` alone, so it does not care what made them.
package observe

import (
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kjoin/kjoin/test/internal/harness"
)

var (
	//go:embed node.sh
	nodeScript string
	//go:embed pod.sh
	podScript string
)

// Format says how the text of a Section is read.
type Format string

// The formats.
const (
	// Table has a key, a tab and a value on each line, and Set an item.
	Table Format = "table"
	Set   Format = "set"
	// YAML includes JSON.
	YAML Format = "yaml"
	TOML Format = "toml"
	// Objects is a List from the API.
	Objects     Format = "objects"
	Certificate Format = "certificate"
	Kubeconfig  Format = "kubeconfig"
)

// Section is the output of one look at a cluster.
type Section struct {
	Name   string
	Format Format
	Text   string
}

// Observation is all that was seen of one cluster. It holds no private key, and can be saved as JSON.
type Observation struct {
	// Aliases has a fixed word for each name and address that differs between any two clusters.
	Aliases  map[string]string
	Sections []Section
}

// Observer adds to the Observation of a cluster that runs.
type Observer struct {
	Observation
	cluster string
	// nodes are short names, such as "worker2". The first is a control plane.
	nodes []string
}

// New returns an Observer of the containers CLUSTER-NODE. The first of the nodes must be a control plane.
func New(t testing.TB, cluster string, nodes ...string) *Observer {
	t.Helper()
	o := &Observer{cluster: cluster, nodes: nodes}
	o.Aliases = map[string]string{cluster: "NAME"}
	for _, node := range nodes {
		const format = "{{range .NetworkSettings.Networks}}{{.IPAddress}} {{.Gateway}} {{end}}"
		addresses := strings.Fields(harness.Docker(t, "inspect", "--format", format, o.container(node)))
		o.Aliases[addresses[0]], o.Aliases[addresses[1]] = "<"+node+">", "<gateway>"
	}
	return o
}

func (o *Observer) container(node string) string { return o.cluster + "-" + node }

func (o *Observer) try(node, script string) (string, error) {
	result := harness.TryDocker("exec", o.container(node), "bash", "-c", script)
	if result.Code != 0 {
		return "", errors.New(result.Stderr)
	}
	return result.Stdout, nil
}

func (o *Observer) run(t testing.TB, node, script string) string {
	t.Helper()
	output, err := o.try(node, script)
	harness.Check(t, err)
	return output
}

// await repeats a script on the control plane until it succeeds.
func (o *Observer) await(t testing.TB, script string) {
	t.Helper()
	harness.Eventually(t, harness.Patience, func() error { _, err := o.try(o.nodes[0], script); return err })
}

// Add adds what the caller has seen itself. A kubeconfig loses its private key.
func (o *Observer) Add(name string, format Format, text string) {
	if format == Kubeconfig {
		isKey := func(line string) bool { return strings.Contains(line, "client-key-data") }
		text = strings.Join(slices.DeleteFunc(strings.Split(text, "\n"), isKey), "\n")
	}
	o.Sections = append(o.Sections, Section{name, format, text})
}

// addSections adds the output of one of the scripts.
func (o *Observer) addSections(prefix, output string) {
	for _, section := range strings.Split(output, "\n### ")[1:] {
		heading, text, _ := strings.Cut(section, "\n")
		format, name, _ := strings.Cut(heading, " ")
		o.Add(prefix+"/"+name, Format(format), text)
	}
}

// AtRest waits until the cluster's own pods are Ready, and observes its API and its nodes.
func (o *Observer) AtRest(t testing.TB) {
	t.Helper()
	o.await(t, `kubectl wait --for condition=Ready nodes --all && kubectl wait --for condition=Ready pods --all -A &&
		kubectl -n kube-system rollout status deployment/coredns &&
		kubectl -n kube-system get pods -l tier=control-plane -o name | wc -l | grep -qvx '[0-3]'`)
	o.Add("api", Objects, o.run(t, o.nodes[0],
		`kubectl get "$(kubectl api-resources --verbs list -o name | grep -Ev '^(events|componentstatuses)' | paste -sd,)" -A -o json |
			jq '.items[] |= if .kind == "Secret" then .data |= map_values("") else . end'`))
	for _, node := range o.nodes {
		o.addSections("node/"+node, o.run(t, node, nodeScript))
		configz := "kubectl get --raw /api/v1/nodes/" + o.container(node) + "/proxy/configz | jq .kubeletconfig"
		o.Add("node/"+node+"/kubelet/config", YAML, o.run(t, o.nodes[0], configz))
	}
}

// Pod runs a pod on the last node, and observes what it finds.
func (o *Observer) Pod(t testing.TB) {
	t.Helper()
	node := o.nodes[len(o.nodes)-1]
	image := strings.TrimSpace(o.run(t, node, "ctr -n k8s.io images ls -q | grep -m 1 /pause:"))
	o.run(t, o.nodes[0], fmt.Sprintf(`kubectl run observed --image %s --overrides '{"spec": {"nodeName": %q}}' &&
		kubectl wait --for condition=Ready pod/observed --timeout 2m`, image, o.container(node)))
	o.addSections("pod", o.run(t, node, podScript))
	o.run(t, o.nodes[0], "kubectl delete pod observed --wait=false")
}

// restartKubelet returns when the new kubelet has renewed its lease.
func (o *Observer) restartKubelet(t testing.TB, node string) {
	t.Helper()
	since := strings.TrimSpace(o.run(t, node, "systemctl restart kubelet; date -u +%FT%T.%6NZ"))
	o.await(t, fmt.Sprintf(`[[ $(kubectl -n kube-node-lease get lease %s -o jsonpath={.spec.renewTime}) > %s ]]`, o.container(node), since))
}

// KubeletRestart observes which of the cluster's own containers outlive a restart of the kubelets.
func (o *Observer) KubeletRestart(t testing.TB) {
	t.Helper()
	const list = `crictl ps -o json | jq -r '.containers[] | select(.labels["io.kubernetes.pod.namespace"] != "default") | .id'`
	for _, node := range o.nodes {
		before := strings.Fields(o.run(t, node, list))
		o.restartKubelet(t, node)
		after := o.run(t, node, list)
		lost := slices.DeleteFunc(before, func(id string) bool { return strings.Contains(after, id) })
		o.Add("restarted/"+node, Table, fmt.Sprintf("lost containers\t%d", len(lost)))
	}
}

// Prune observes which images outlive `crictl rmi --prune` on the control plane.
func (o *Observer) Prune(t testing.TB) {
	t.Helper()
	const script = `crictl rmi --prune >&2; crictl images -o json | jq -r '.images[].repoTags[]' | sed 's,.*/,,; s/:.*//'`
	o.Add("pruned", Set, o.run(t, o.nodes[0], script))
}

// DeletedNodes deletes each Node, restarts its kubelet, and observes what differs in the Node that comes back.
func (o *Observer) DeletedNodes(t testing.TB) {
	t.Helper()
	for _, node := range o.nodes {
		name := o.container(node)
		describe := "kubectl get node " + name + ` -o json | jq -r '(.metadata.labels | keys[] | "label " + .),
			(.spec.taints[]? | "taint " + .key), (.spec.podCIDR // empty | "podCIDR")'`
		before := strings.Split(o.run(t, o.nodes[0], describe), "\n")
		o.run(t, o.nodes[0], "kubectl delete node "+name)
		o.run(t, node, "systemctl restart kubelet")
		o.await(t, "kubectl wait --for condition=Ready --for jsonpath={.spec.podCIDR} node/"+name)
		after := strings.Split(o.run(t, o.nodes[0], describe), "\n")
		lost := slices.DeleteFunc(before, func(line string) bool { return slices.Contains(after, line) })
		o.Add("deleted/"+node+"/lost", Set, strings.Join(lost, "\n"))
	}
}
