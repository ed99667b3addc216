//go:build e2e

package e2e

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kjoin/kjoin/test/internal/harness"
)

// buildApp makes an image that is the probe's plus a layer, and prints its edition.
func buildApp(t *testing.T, name, edition string) {
	t.Helper()
	folder := t.TempDir()
	harness.Check(t, os.WriteFile(filepath.Join(folder, "edition"), []byte(edition), 0o644))
	// A large layer takes another way into a node than the small blobs.
	harness.Check(t, os.WriteFile(filepath.Join(folder, "bulk"), make([]byte, 9<<20), 0o644))
	container := harness.Docker(t, "create", "--pull=never", harness.ProbeImage(t), "read", "/edition")
	defer harness.TryDocker("rm", container)
	harness.Docker(t, "cp", folder+"/.", container+":/")
	id := harness.Docker(t, "commit", container, name)
	t.Cleanup(func() { harness.TryDocker("image", "rm", "--force", id) })
}

// checkLoading needs a cluster with one worker, and adds another.
func checkLoading(t *testing.T, c *harness.Cluster) {
	app := harness.Name("app")
	// edition runs a pod of one of the app's tags.
	edition := func(node, tag string) string {
		return c.Run(t, harness.Pod{Node: node, Script: "read /edition", Edit: func(pod *corev1.Pod) { pod.Spec.Containers[0].Image = app + ":" + tag }})
	}
	// tags returns a node's tags of the app, each with the digest that it stands for.
	tags := func(node string) map[string]string {
		found := map[string]string{}
		for line := range strings.Lines(c.OnNode(t, node, "ctr -n k8s.io images ls")) {
			if fields := strings.Fields(line); strings.HasPrefix(fields[0], "docker.io/library/"+app+":") {
				found[strings.TrimPrefix(fields[0], "docker.io/library/"+app+":")] = fields[2]
			}
		}
		return found
	}
	save := func(tag, edition string) []byte {
		buildApp(t, app+":"+tag, edition)
		return []byte(harness.TryDocker("save", app+":"+tag).Stdout)
	}
	loadStdin := func(code int, archive []byte, args ...string) harness.Result {
		piped := c.CLI
		piped.Stdin = bytes.NewReader(archive)
		return piped.Fail(t, code, append([]string{"load", "image-archive", "-", "--name", c.Name()}, args...)...)
	}

	buildApp(t, app+":dev", "first")
	c.OnNode(t, "worker", "cd "+contentFolder+"; mkdir kjoin-load-killed kjoin-load-running; touch -d yesterday kjoin-load-killed")
	c.Kjoin(t, "load", "docker-image", app+":dev", tagged(t, app+":dev", app+":stable"))
	harness.Equal(t, "loads' folders", c.OnNode(t, "worker", "cd "+contentFolder+"; echo kjoin-load-*"), "kjoin-load-running")
	first := tags("worker")["dev"]
	harness.Equal(t, "two tags of one image", tags("control-plane"), map[string]string{"dev": first, "stable": first})

	buildApp(t, app+":dev", "second")
	rebuilt := c.Kjoin(t, "load", "docker-image", app+":dev", "-v", "9")
	// The probe's own layer is there already.
	harness.Contains(t, rebuilt.Stderr, c.Node("worker")+" lacks 3 of 4 blobs")
	harness.Equal(t, "the rebuilt tag", edition("worker", "dev"), "second")

	before, third := tags("worker"), save("dev", "third")
	harness.Contains(t, loadStdin(2, third[:len(third)/2]).Stderr, "truncated")
	harness.Equal(t, "tags after a truncated archive", tags("worker"), before)

	var zipped bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&zipped, gzip.BestSpeed)
	_, err := writer.Write(save("zipped", "zipped"))
	harness.Check(t, err)
	harness.Check(t, writer.Close())
	c.Kjoin(t, "load", "image-archive", c.CLI.WriteFile(t, "app.tar.gz", zipped.String()))
	everywhere := tags("control-plane")

	loadStdin(0, save("piped", "piped"), "--nodes", c.Node("worker"))
	harness.Equal(t, "the image from standard input", edition("worker", "piped"), "piped")
	harness.Equal(t, "tags on a node that --nodes left out", tags("control-plane"), everywhere)

	// The control plane loses all of its loaded images, and the worker one.
	c.OnNode(t, "control-plane", "crictl rmi --prune")
	harness.Equal(t, "tags after a prune", len(tags("control-plane")), 0)
	c.OnNode(t, "worker", "crictl rmi "+app+":dev")
	delete(everywhere, "dev")
	harness.Contains(t, c.Kjoin(t, "add", "node").Stderr, app+":dev, which no node has")
	harness.Equal(t, "tags on a node added later", tags("worker2"), everywhere)
	harness.Equal(t, "the other tag, on that node", edition("worker2", "stable"), "first")
	harness.Equal(t, "the gzipped image, on that node", edition("worker2", "zipped"), "zipped")
}
