//go:build e2e

package versions

import (
	"bufio"
	"context"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kjoin/kjoin/test/internal/harness"
)

const controlPlanes = 3

// watchAPI reads from the API ten times a second, until the function that it returns is called.
func watchAPI(t *testing.T, c *harness.Cluster) (stop func()) {
	client := c.Client(t)
	ctx, cancel := context.WithCancel(t.Context())
	var watching sync.WaitGroup
	watching.Go(func() {
		reads, handovers, slowest := 0, 0, time.Duration(0)
		for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			began := time.Now()
			_, err := client.CoreV1().Namespaces().Get(ctx, "default", metav1.GetOptions{})
			// etcd fails the reads that are under way when a member that stops hands over its leadership.
			if err != nil && strings.Contains(err.Error(), "etcdserver: leader changed") {
				handovers++
			} else if err != nil && ctx.Err() == nil {
				t.Errorf("the API did not answer at %s: %v", began.Format(time.TimeOnly), err)
			}
			reads, slowest = reads+1, max(slowest, time.Since(began))
		}
		t.Logf("the slowest of %d reads took %s, and %d met a change of etcd's leader", reads, slowest, handovers)
		if handovers > controlPlanes {
			t.Error("more reads met a change of etcd's leader than there are members to restart")
		}
	})
	return func() { cancel(); watching.Wait() }
}

func TestUpgradeOfThreeControlPlanes(t *testing.T) {
	c := harness.NewCLI(t).CreateUpgradable(t, "1.33", controlPlanes)
	prepared := c.Prepare(t)
	for _, minor := range []string{"1.34", "1.35"} {
		c.CLI.Run(t, "build", "node-image", "--kubernetes-version", minor)
		stop := watchAPI(t, c)
		t.Cleanup(stop)
		c.Kjoin(t, "upgrade", "cluster", "--kubernetes-version", minor)
		stop()
		c.AssertVersion(t, minor)
		c.AssertPrepared(t, prepared)
	}
}

func TestAnInterruptedUpgradeGoesBack(t *testing.T) {
	c := harness.NewCLI(t).CreateUpgradable(t, "1.33", 1)
	prepared := c.Prepare(t)
	command := c.CLI.Command(t.Context(), "upgrade", "cluster", "--name", c.Name(), "--kubernetes-version", "1.34", "-v", "1")
	kept := c.Name() + "-failed-upgrade"
	t.Cleanup(func() { c.CLI.Try(t, "delete", "snapshot", kept) })
	stderr, err := command.StderrPipe()
	harness.Check(t, err)
	harness.Check(t, command.Start())
	var output strings.Builder
	for lines := bufio.NewScanner(stderr); lines.Scan(); output.WriteString(lines.Text() + "\n") {
		// By then, etcd and the API server have written their data in the new version.
		if strings.Contains(lines.Text(), "control-plane: upgrade done") {
			c.OnNode(t, "worker", "echo paid >/var/order")
			harness.Check(t, command.Process.Signal(os.Interrupt))
		}
	}
	_ = command.Wait() // the exit code tells
	harness.Equal(t, "the exit code after:\n"+output.String(), command.ProcessState.ExitCode(), 130)
	c.AssertVersion(t, "1.33")
	c.AssertPrepared(t, prepared)
	c.OnNode(t, "worker", "[[ ! -e /var/order ]]")
	snapshots := c.CLI.Run(t, "get", "snapshots").Stdout
	harness.Equal(t, "the first snapshot is left", strings.Contains(snapshots, c.Name()+"-before-upgrade"), false)

	harness.Contains(t, output.String(), "in the snapshot "+kept)
	c.CLI.Run(t, "restore", "snapshot", kept)
	harness.Equal(t, "what was written during the upgrade", c.OnNode(t, "worker", "cat /var/order"), "paid")
}
