//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kjoin/kjoin/test/internal/harness"
)

// TestExamples gives one cluster each file of examples/ in turn.
func TestExamples(t *testing.T) {
	inLane(t)
	cli, examples := harness.NewCLI(t), filepath.Join(harness.Root(), "examples")
	// The copy names another image, since the engine may have an app:dev of its user's.
	image := harness.AppImage(t, "listen", "8080", ";", "sleep")
	var file string
	for _, name := range []string{"deploy.yaml", "cluster.yaml"} {
		text, err := os.ReadFile(filepath.Join(examples, "app", name))
		harness.Check(t, err)
		file = cli.WriteFile(t, name, strings.ReplaceAll(string(text), "app:dev", image))
	}
	c := cli.Create(t, "examples", "--config", file)
	harness.Check(t, fetchPage(t, c, "app", "app-"))
	slowStage(t, "the others", func(t *testing.T) {
		c.Kjoin(t, "apply", "cluster", "--force", "--config", filepath.Join(examples, "scheduler.yaml"))
		harness.Contains(t, c.Kjoin(t, "status").Stdout, "250 of 250 Ready")
		c.Kjoin(t, "apply", "cluster", "--config", filepath.Join(examples, "zones.yaml"))
		harness.Contains(t, c.Kjoin(t, "stop", "node", "--selector", "topology.kubernetes.io/zone=b").Stderr, c.Node("worker2"))
	})
}
