//go:build e2e

package parity

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/kjoin/kjoin/test/internal/harness"
	"github.com/kjoin/kjoin/test/internal/observe"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }

const config = `kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
nodes:
- role: control-plane
- role: worker
  labels: {tier: backend}
`

func TestParity(t *testing.T) {
	ofKind := saved(t, "kind", func(t *testing.T) observe.Observation {
		cli := harness.NewCLI(t)
		var err error
		if cli.Path, err = exec.LookPath(cmp.Or(os.Getenv("KIND"), "kind")); err != nil {
			t.Fatalf("%v; put stock kind on PATH, or name it in KIND", err)
		}
		return observeCluster(t, cli)
	})
	ofKjoin := saved(t, "kjoin", func(t *testing.T) observe.Observation {
		return observeCluster(t, harness.NewCLI(t).LinkedAsKind(t))
	})
	kind, err := ofKind.Facts()
	harness.Check(t, err)
	kjoin, err := ofKjoin.Facts()
	harness.Check(t, err)
	t.Logf("comparing %d facts of kind's cluster with %d of kjoin's", len(kind), len(kjoin))

	var always, sometimes []string
	for _, listed := range differences {
		always, sometimes = append(always, listed.always...), append(sometimes, listed.sometimes...)
	}
	unlisted, unused := observe.Explain(observe.Compare(kind, kjoin), always)
	unlisted, _ = observe.Explain(unlisted, sometimes)
	for _, difference := range unlisted {
		t.Errorf("%s: kind has %s, and kjoin has %s", difference.Key, difference.First, difference.Second)
	}
	for _, pattern := range unused {
		t.Errorf("the list has %q, in which the clusters do not differ", pattern)
	}
}

// saved keeps an observation in the folder OBSERVATIONS, if that is set, and reads one that is there already.
func saved(t *testing.T, tool string, look func(*testing.T) observe.Observation) (seen observe.Observation) {
	t.Helper()
	folder := os.Getenv("OBSERVATIONS")
	path := filepath.Join(folder, tool+".json")
	if data, err := os.ReadFile(path); folder != "" && !errors.Is(err, fs.ErrNotExist) {
		harness.Check(t, err)
		harness.Check(t, json.Unmarshal(data, &seen))
		t.Logf("read %s; remove it to observe a new cluster", path)
		return seen
	}
	harness.Stage(t, tool, func(t *testing.T) { seen = look(t) })
	if folder != "" {
		data, err := json.Marshal(seen)
		harness.Check(t, err)
		harness.Check(t, os.MkdirAll(folder, 0o700))
		harness.Check(t, os.WriteFile(path, data, 0o600))
	}
	return seen
}

// observeCluster makes a cluster with a program named kind, and removes it when the test ends.
func observeCluster(t *testing.T, cli harness.CLI) observe.Observation {
	image := os.Getenv("KIND_IMAGE")
	if image == "" {
		t.Fatal("set KIND_IMAGE to a kindest/node image")
	}
	// Each tool makes its own network, as on a machine that has not seen the other.
	network := harness.Name("parity-network")
	t.Cleanup(func() { harness.TryDocker("network", "rm", network) })
	cli.Env = []string{"KIND_EXPERIMENTAL_DOCKER_NETWORK=" + network}
	name := cli.Reserve(t, "parity")
	cli.Run(t, "create", "cluster", "--name", name, "--image", image, "--config",
		cli.WriteFile(t, "config.yaml", config))

	o := observe.New(t, name, "control-plane", "worker")
	o.Add("client/nodes", observe.Set, cli.Run(t, "get", "nodes", "--name", name).Stdout)
	o.Add("client/kubeconfig", observe.Kubeconfig, cli.Run(t, "get", "kubeconfig", "--name", name).Stdout)
	o.Add("client/internal kubeconfig", observe.Kubeconfig,
		cli.Run(t, "get", "kubeconfig", "--name", name, "--internal").Stdout)
	o.AtRest(t)
	o.Pod(t)
	o.KubeletRestart(t)
	o.Prune(t)
	o.DeletedNodes(t)
	return o.Observation
}
