//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"k8s.io/client-go/kubernetes"

	"github.com/kjoin/kjoin/pkg/cluster"
	"github.com/kjoin/kjoin/pkg/kjointest"
	"github.com/kjoin/kjoin/test/internal/harness"
)

// failed is a test that seems to have failed.
type failed struct{ testing.TB }

func (failed) Failed() bool { return true }

// fatal is a test that keeps its fatal message, and ends only the calling goroutine.
type fatal struct {
	testing.TB
	message chan string
}

func (f fatal) Fatalf(format string, args ...any) {
	f.message <- fmt.Sprintf(format, args...)
	runtime.Goexit()
}

// refusalOf returns the message with which kjointest refuses some options, or "".
func refusalOf(t *testing.T, options kjointest.Options) string {
	test := fatal{TB: t, message: make(chan string, 1)}
	go func() {
		defer close(test.message)
		kjointest.New(test, options)
	}()
	return <-test.message
}

// setenv is t.Setenv, which Go refuses in a parallel test. It is safe in inFirstLane:
// the only scenarios beside that one do their work in other processes.
//
//nolint:usetesting // see above
func setenv(t *testing.T, name, value string) {
	before, wasSet := os.LookupEnv(name)
	harness.Check(t, os.Setenv(name, value))
	t.Cleanup(func() {
		harness.Check(t, os.Unsetenv(name))
		if wasSet {
			harness.Check(t, os.Setenv(name, before))
		}
	})
}

// checkReuse takes up a stopped cluster as a later run of someone's tests would.
func checkReuse(t *testing.T, c *harness.Cluster) {
	logs, users := t.TempDir(), filepath.Join(t.TempDir(), "config")
	setenv(t, "KUBECONFIG", users)
	c.Kjoin(t, "stop", "cluster")
	before, cfg := containerIDs(t, c), harness.ConfigWithDistribution(nil)

	t.Run("a failing test", func(t *testing.T) {
		reused := kjointest.New(failed{t}, kjointest.Options{Config: cfg, Reuse: c.Name(), LogDir: logs})
		_, err := kubernetes.NewForConfigOrDie(reused.REST).Discovery().ServerVersion()
		harness.Check(t, err)
	})
	harness.Contains(t, refusalOf(t, kjointest.Options{Config: cfg, Reuse: c.Name(), Workers: 1}), "worker nodes is 0, not 1")
	assertState(t, c, cluster.Running)
	harness.Equal(t, "containers", containerIDs(t, c), before)
	_, err := os.Stat(filepath.Join(logs, "kjoin-"+c.Name()+"-logs", c.Node("control-plane")))
	harness.Check(t, err)
	if _, err := os.Stat(users); err == nil {
		t.Error("the user's kubeconfig was written")
	}
}
