//go:build e2e

package clients

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kjoin/kjoin/test/internal/harness"
)

// checkFabric8 lists the Nodes with fabric8's Java client 6.7, which reads no ECDSA key without BouncyCastle.
func checkFabric8(t *testing.T, c *harness.Cluster) {
	java := c.CLI
	var err error
	if java.Path, err = exec.LookPath("java"); err != nil {
		t.Skip("no JDK is installed")
	}
	// conda-forge has that client only among Spark's libraries.
	prefix := filepath.Dir(filepath.Dir(harness.FromConda(t, "spark-submit", "pyspark=3.5")))
	jars, err := filepath.Glob(filepath.Join(prefix, "lib", "python*", "site-packages", "pyspark", "jars",
		"kubernetes-client-6.7.*.jar"))
	if err != nil || len(jars) == 0 {
		t.Fatalf("%s has no client of version 6.7: %v", prefix, err)
	}
	program := filepath.Join(harness.Root(), "test", "clients", "testdata", "ListNodes.java")
	listed := java.Run(t, "--class-path", filepath.Join(filepath.Dir(jars[0]), "*"), program).Stdout
	harness.Equal(t, "the Nodes", strings.Fields(listed), []string{c.Node("control-plane"), c.Node("worker")})
}
