//go:build e2e

// Package clients runs tools that were written for kind on kjoin's clusters.
package clients

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kjoin/kjoin/test/internal/harness"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }

// client returns a tool from conda-forge that works in a folder of its own on a cluster.
func client(t *testing.T, c *harness.Cluster, program, spec string, env ...string) harness.CLI {
	t.Helper()
	tool := c.CLI
	tool.Path, tool.Dir = harness.FromConda(t, program, spec), t.TempDir()
	tool.Env = append(env, "TILT_DEV_DIR="+t.TempDir(), "DO_NOT_TRACK=1")
	return tool
}

func TestClients(t *testing.T) {
	if harness.TryDocker("network", "inspect", "kind").Code != 0 {
		t.Cleanup(func() { harness.TryDocker("network", "rm", "kind") })
	}
	cli, probe := harness.NewCLI(t), harness.ProbeImage(t)
	c := cli.Create(t, "clients", "--as-kind", "--workers", "1")
	link := t.TempDir()
	harness.Check(t, os.Symlink(cli.Path, filepath.Join(link, "kind")))

	t.Run("Tilt loads through the link", func(t *testing.T) {
		output := runTilt(t, c, probe, "PATH="+link+string(os.PathListSeparator)+os.Getenv("PATH"))
		harness.Contains(t, output, "Loading image to KIND")
	})
	t.Run("Tilt pushes to the registry, with no link", func(t *testing.T) {
		withRegistry := harness.NewCLI(t).Create(t, "clients", "--as-kind", "--registry")
		harness.Contains(t, runTilt(t, withRegistry, probe), "Pushing localhost:")
	})
	t.Run("ko needs no link", func(t *testing.T) {
		base := "ko.local/" + harness.Name("base")
		harness.Docker(t, "tag", probe, base)
		t.Cleanup(func() { harness.TryDocker("rmi", base) })
		ko := client(t, c, "ko", "ko=0.18", "KO_DOCKER_REPO=kind.local", "KIND_CLUSTER_NAME="+c.Name(), "KO_DEFAULTBASEIMAGE="+base, "GOFLAGS=-buildvcs=false")
		ko.WriteFile(t, "go.mod", "module example.test/app\n")
		ko.WriteFile(t, "main.go", "package main\n\nfunc main() { println(\"built by ko\") }\n")
		image := strings.TrimSpace(ko.Run(t, "build", "--sbom=none", ".").Stdout)
		harness.Equal(t, "the pod's output", c.Run(t, harness.Pod{Edit: func(pod *corev1.Pod) { pod.Spec.Containers[0].Image = image }}), "built by ko")
	})
	t.Run("fabric8", func(t *testing.T) { checkFabric8(t, c) })
	t.Run("Helm", func(t *testing.T) {
		helm := client(t, c, "helm", "kubernetes-helm=4", "HOME="+t.TempDir())
		harness.Check(t, os.Mkdir(filepath.Join(helm.Dir, "templates"), 0o700))
		helm.WriteFile(t, "Chart.yaml", "{apiVersion: v2, name: charted, version: 1.0.0}")
		helm.WriteFile(t, "templates/app.yaml", deployment("charted", c.Probe(t)))
		harness.Contains(t, helm.Run(t, "install", "charted", ".", "--kube-context", "kind-"+c.Name(), "--wait", "--timeout", "1m").Stdout, "STATUS: deployed")
	})
}

// runTilt builds an image, and returns Tilt's output once a pod of it is ready.
func runTilt(t *testing.T, c *harness.Cluster, base string, env ...string) string {
	t.Helper()
	tilt, image := client(t, c, "tilt", "tilt=0.36", env...), harness.Name("tilted")
	t.Cleanup(func() {
		for built := range strings.FieldsSeq(harness.TryDocker("images", "--quiet", "--filter", "label=app="+image).Stdout) {
			harness.TryDocker("rmi", "--force", built)
		}
	})
	tilt.WriteFile(t, "Dockerfile", "FROM "+base+"\nLABEL app="+image+"\nCOPY app.yaml /\n")
	tilt.WriteFile(t, "app.yaml", deployment(image, image))
	tilt.WriteFile(t, "Tiltfile", fmt.Sprintf("docker_build(%q, '.')\nk8s_yaml('app.yaml')\n", image))
	return tilt.Run(t, "ci", "--port", "0", "--timeout", "2m").Stdout
}

func deployment(name, image string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec: {containers: [{name: app, image: %[2]q, args: [serve, "80"]}]}
`, name, image)
}
