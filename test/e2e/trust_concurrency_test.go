//go:build e2e

package e2e

import (
	"net"
	"net/netip"
	"os"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kjoin/kjoin/test/internal/harness"
)

func TestTrustConcurrentCreates(t *testing.T) {
	cli := harness.NewCLI(t)
	base := unusedBase(t, cli)
	harness.ProbeImage(t)
	images := harness.Docker(t, "images", "--all", "--quiet")
	killFirstCreate(t, cli, base)
	addresses, err := net.InterfaceAddrs()
	harness.Check(t, err)
	var taken []netip.Prefix
	for _, address := range addresses {
		taken = append(taken, netip.MustParsePrefix(address.String()))
	}
	names := []string{cli.Reserve(t, "one"), cli.Reserve(t, "two"), cli.Reserve(t, "contested")}
	create := func(name string) []string { return []string{"create", "cluster", "--name", name, "--image", base} }
	native := append(create(names[0]), "--config", cli.WriteFile(t, "native.yaml", nativeSnapshotter))

	results := atOnce(t, cli, native, create(names[1]), create(names[2]), create(names[2]))
	slices.SortFunc(results[2:], func(a, b harness.Result) int { return a.Code - b.Code })
	mustSucceed(t, results[:3]...)
	harness.Equal(t, "the loser's exit code", results[3].Code, 1)
	harness.Contains(t, results[3].Stderr, `error: `, `"`+names[2]+`"`)
	harness.Equal(t, "the engine's images", harness.Docker(t, "images", "--all", "--quiet"), images)
	ports := map[int]bool{}
	for _, name := range names {
		c := cli.Open(t, name)
		c.AssertNodes(t, "control-plane")
		subnet := netip.MustParsePrefix(subnetsOf(t, c.Describe(t).Network)[0])
		if slices.ContainsFunc(taken, subnet.Overlaps) {
			t.Errorf("the subnet %s overlaps one of %v", subnet, taken)
		}
		taken, ports[c.Describe(t).API.HostPort] = append(taken, subnet), true
	}
	harness.Equal(t, "distinct API ports", len(ports), 3)

	t.Run("layers are shared", func(t *testing.T) { checkSharedLayers(t, cli.Open(t, names[1])) })
	t.Run("a pod in a user namespace", func(t *testing.T) { checkUserNamespace(t, cli.Open(t, names[1])) })
	t.Run("the native snapshotter", func(t *testing.T) { checkNativeSnapshotter(t, cli.Open(t, names[0])) })
	t.Run("delete while pods start", func(t *testing.T) {
		startManyPods(t, cli.Open(t, names[0]))
		cli.Run(t, "delete", "cluster", "--name", names[0])
		harness.AssertGone(t, names[0], cli.Kubeconfig)
	})
	t.Run("an existing name, before and after a prune", func(t *testing.T) {
		c := cli.Open(t, names[1])
		for _, prune := range []bool{false, true} {
			if prune {
				// The filter spares the stopped containers of whoever runs the tests.
				harness.Contains(t, harness.Docker(t, "container", "prune", "--force", "--filter", "label=io.kjoin.cluster="+c.Name()), "Deleted Containers")
			}
			before, err := os.ReadFile(cli.Kubeconfig)
			harness.Check(t, err)
			began := time.Now()
			harness.Contains(t, cli.Fail(t, 1, "create", "cluster", "--name", c.Name(), "--workers", "1").Stderr, "already exists")
			harness.Equal(t, "what Docker did", eventsOf(t, c.Name(), began), "")
			after, err := os.ReadFile(cli.Kubeconfig)
			harness.Check(t, err)
			harness.Equal(t, "the kubeconfig is the same", string(after) == string(before), true)
		}
		c.AssertNodes(t, "control-plane")
		c.Kjoin(t, "delete", "cluster")
		harness.AssertGone(t, c.Name(), cli.Kubeconfig)
	})
	slowStage(t, "the store is emptied under a stopped cluster", func(t *testing.T) { checkEmptiedStore(t, cli.Open(t, names[2]), base) })
	t.Run("delete after a prune took the nodes", func(t *testing.T) {
		guest := harness.Container(t, "kjoin-"+names[2], "sleep")
		cli.Run(t, "stop", "cluster", "--name", names[2])
		harness.Docker(t, "container", "prune", "--force", "--filter", "label=io.kjoin.cluster="+names[2])
		cli.Run(t, "delete", "cluster", "--name", names[2])
		harness.AssertGone(t, names[2], cli.Kubeconfig)
		harness.Equal(t, "the user's container on its network", harness.Docker(t, "inspect", "--format", "{{.State.Status}}", guest), "running")
	})
}

// startManyPods returns when the first of them have a sandbox, and runc is busy with the rest.
func startManyPods(t *testing.T, c *harness.Cluster) {
	t.Helper()
	labels := map[string]string{"app": "many"}
	_, err := c.Client(t).AppsV1().ReplicaSets(metav1.NamespaceDefault).Create(t.Context(), &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Name: "many"},
		Spec: appsv1.ReplicaSetSpec{
			Replicas: new(int32(15)), Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: c.Probe(t), Args: []string{"sleep"}}}},
			},
		},
	}, metav1.CreateOptions{})
	harness.Check(t, err)
	c.OnNode(t, "control-plane", `timeout 60 sh -c 'until crictl pods --quiet --label app=many | grep -q .; do sleep 0.1; done'`)
}

func TestTrustOthersObjectsSurvive(t *testing.T) {
	inLane(t)
	cli, probe := harness.NewCLI(t), harness.ProbeImage(t)
	for what, object := range map[string]struct{ kind, prefix, suffix string }{
		"a container named like a node":  {"container", "", "-control-plane"},
		"a container named like a claim": {"container", "", "-state"},
		"a network":                      {"network", "kjoin-", ""},
	} {
		t.Run(what, func(t *testing.T) {
			name := cli.Reserve(t, "taken")
			theirs := object.prefix + name + object.suffix
			if object.kind == "container" {
				harness.Docker(t, "create", "--name", theirs, probe)
			} else {
				harness.Docker(t, "network", "create", theirs)
			}
			harness.Docker(t, "volume", "create", theirs)
			harness.Contains(t, cli.Fail(t, 1, "create", "cluster", "--name", name).Stderr, theirs)
			cli.Run(t, "delete", "cluster", "--name", name)
			// These fail if kjoin has been there first.
			harness.Docker(t, object.kind, "rm", theirs)
			harness.Docker(t, "volume", "rm", theirs)
			harness.AssertGone(t, name, cli.Kubeconfig)
		})
	}
}
