//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster"
	"github.com/kjoin/kjoin/test/internal/harness"
)

// beforeReboot is what TestReboot's first run leaves for its second.
type beforeReboot struct {
	Name, Kubeconfig string
	Prepared         harness.Prepared
}

// TestReboot reboots the machine, so it runs only in the guest of hack/cgroupv2, which starts it again afterwards.
// KJOIN_TEST_REBOOT names the file that it keeps between the two runs.
func TestReboot(t *testing.T) {
	file := os.Getenv("KJOIN_TEST_REBOOT")
	if file == "" {
		t.Skip("it reboots the machine; run `make test-cgroupv2 PARTS=reboot`")
	}
	saved, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		prepareAndReboot(t, file)
	}
	harness.Check(t, err)
	var before beforeReboot
	harness.Check(t, json.Unmarshal(saved, &before))

	cli := harness.NewCLI(t)
	cli.Kubeconfig = before.Kubeconfig
	t.Cleanup(func() { cli.Run(t, "delete", "cluster", "--name", before.Name) })
	c := cli.Open(t, before.Name)
	assertState(t, c, cluster.Running)
	awaitRecovery(t, c)
	c.AssertPrepared(t, before.Prepared)
}

// prepareAndReboot does not return: the shutdown ends the process, and no clean-up runs.
func prepareAndReboot(t *testing.T, file string) {
	cli := harness.NewCLI(t)
	c := cli.Create(t, "reboot", harness.PreparedFlags...)
	saved, err := json.Marshal(beforeReboot{Name: c.Name(), Kubeconfig: cli.Kubeconfig, Prepared: c.Prepare(t)})
	harness.Check(t, err)
	harness.Check(t, os.WriteFile(file, saved, 0o600))
	harness.Check(t, exec.Command("systemctl", "reboot").Run())
	time.Sleep(harness.Patience)
	t.Fatal("the machine has not rebooted")
}
