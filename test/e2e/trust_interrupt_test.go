//go:build e2e

package e2e

import (
	"net/http"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster"
	"github.com/kjoin/kjoin/test/internal/harness"
)

const (
	interruptLimit = 10 * time.Second
	interrupted    = 130
	killed         = -1
)

// eachInterruption calls try twice after each of some steps: with SIGKILL, and with a signal that kjoin catches.
// One handler catches both SIGINT and SIGTERM, so the steps take turns with them.
func eachInterruption(t *testing.T, steps []string, try func(t *testing.T, signal os.Signal, done string)) {
	caught := []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	for i, step := range steps {
		for _, signal := range []os.Signal{syscall.SIGKILL, caught[i%len(caught)]} {
			t.Run(signal.String()+" after "+step, func(t *testing.T) { try(t, signal, step+" done") })
		}
	}
}

// TestTrustInterruptedCreate uses one name throughout, so each case shows that the one before has freed it.
func TestTrustInterruptedCreate(t *testing.T) {
	inLane(t)
	cli := harness.NewCLI(t)
	name := cli.Reserve(t, "halt")
	eachInterruption(t, []string{"network", "init", harness.ByDistribution("upload config", "allow joins")}, func(t *testing.T, signal os.Signal, done string) {
		create := begin(t, cli, "create", "cluster", "--name", name).until(t, done).signal(t, signal)
		if signal != syscall.SIGKILL {
			create.ends(t, interrupted, interruptLimit)
		} else {
			create.ends(t, killed, interruptLimit)
			harness.Equal(t, "state", cli.Open(t, name).Describe(t).State, cluster.Incomplete)
			harness.Contains(t, cli.Run(t, "get", "clusters", "-o", "wide").Stdout, name, "incomplete")
			harness.Contains(t, cli.Fail(t, 1, "create", "cluster", "--name", name).Stderr, "already exists, but is incomplete")
			cli.Run(t, "delete", "cluster", "--name", name)
		}
		harness.AssertGone(t, name, cli.Kubeconfig)
	})
}

func TestTrustInterruptedAdd(t *testing.T) {
	inLane(t)
	cli := harness.NewCLI(t)
	// The hook holds a worker that has joined, so that it cannot finish before the signal.
	file := clusterFile(t, cli, `hooks: {postKubeadm: ['[[ $HOSTNAME != *-worker ]] || sleep 60']}`)
	c := cli.Create(t, "grow", "--config", file)
	volumes := func() string {
		return harness.Docker(t, "volume", "ls", "--quiet", "--filter", "label=io.kjoin.cluster="+c.Name())
	}
	before := volumes()
	eachInterruption(t, []string{"create", "boot", "join"}, func(t *testing.T, signal os.Signal, done string) {
		add := begin(t, cli, "add", "node", "--name", c.Name()).until(t, done).signal(t, signal)
		if signal != syscall.SIGKILL {
			add.ends(t, interrupted, interruptLimit)
		} else {
			add.ends(t, killed, interruptLimit)
			harness.Equal(t, "state", c.Describe(t).State, cluster.Incomplete)
			c.Kjoin(t, "delete", "node", "worker")
		}
		assertTokenRefused(t, c)
		c.AssertNodes(t, "control-plane")
		harness.Equal(t, "state", c.Describe(t).State, cluster.Running)
		harness.Equal(t, "volumes", volumes(), before)
	})

	// What a killed command holds, its lock included, does not stop a delete.
	begin(t, cli, "add", "node", "--name", c.Name()).until(t, "boot done").signal(t, syscall.SIGKILL).ends(t, killed, interruptLimit)
	c.Kjoin(t, "delete", "cluster")
	harness.AssertGone(t, c.Name(), cli.Kubeconfig)
}

func TestTrustSecondSignalExitsAtOnce(t *testing.T) {
	cli := harness.NewCLI(t)
	name, cleaning := cli.Reserve(t, "twice"), make(chan struct{}, 1)
	// The clean-up never ends, since this engine does not answer a removal.
	proxy := startEngineProxy(t, func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodDelete {
			select {
			case cleaning <- struct{}{}:
			default:
			}
			<-r.Context().Done()
		}
		return r.Method == http.MethodDelete
	})
	stuck := cli
	stuck.Env = []string{"DOCKER_HOST=" + proxy.host}
	create := begin(t, stuck, "create", "cluster", "--name", name).until(t, "boot done").signal(t, syscall.SIGINT)
	select {
	case <-cleaning:
	case <-time.After(interruptLimit):
		t.Fatal("the first signal started no clean-up")
	}
	// The same signal straight after the first would count as its echo.
	time.Sleep(200 * time.Millisecond)
	create.signal(t, syscall.SIGINT).ends(t, interrupted, time.Second)
	cli.Run(t, "delete", "cluster", "--name", name)
	harness.AssertGone(t, name, cli.Kubeconfig)
}
