//go:build e2e

package share_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/kjoin/kjoin/test/internal/harness"
)

// doomed is a test that seems to have failed. It keeps its log, and Fatalf ends only the calling goroutine.
type doomed struct {
	testing.TB
	log strings.Builder
}

func (*doomed) Failed() bool                      { return true }
func (d *doomed) Logf(format string, args ...any) { fmt.Fprintf(&d.log, format+"\n", args...) }

func (d *doomed) Fatalf(format string, args ...any) {
	d.Logf(format, args...)
	runtime.Goexit()
}

func (d *doomed) try(f func()) {
	var running sync.WaitGroup
	running.Go(f)
	running.Wait()
}

const headless = `apiVersion: v1
kind: Service
metadata: {name: web}
spec: {clusterIP: None, selector: {app: web}, ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: v1
kind: Pod
metadata: {name: web, labels: {app: web}}
spec: {containers: [{name: main, image: $IMAGE, args: [echo, its, log, ";", serve, "8080"]}]}
`

const failingPod = `apiVersion: v1
kind: Pod
metadata: {name: broken}
spec:
  restartPolicy: Never
  initContainers: [{name: first, image: $IMAGE, args: [read, /none]}]
  containers: [{name: main, image: $IMAGE}]
`

func TestAFailedTestShowsItsNamespace(t *testing.T) {
	var test doomed
	var namespace string
	t.Run("doomed", func(t *testing.T) {
		test.TB = t
		c := shared.Get(&test)
		namespace = c.Namespace(&test)
		c.ApplyIn(t, namespace, "testdata/notes.yaml", manifest(t, headless))
		response, err := http.Get("http://" + c.Forward(t, namespace, "web", 80))
		harness.Check(t, err)
		defer response.Body.Close()
		page, _ := io.ReadAll(response.Body)
		harness.Contains(t, string(page), "web")

		test.try(func() { c.Forward(&test, namespace, "web", 81) })
		test.try(func() { c.ApplyIn(&test, namespace, manifest(t, failingPod)) })
		test.try(func() { c.Apply(&test, manifest(t, "{apiVersion: v1, kind: Secret, metadata: {name: a}, dta: {}}")) })
		test.try(func() { c.User(&test, "root", "system:masters") })
	})
	harness.Contains(t, test.log.String(), "has no TCP port 81", "/broken (", "it has failed", ".dta",
		"system:masters group is not allowed", "Pod/broken, container first: Error, exit code 1")
	for file, want := range map[string]string{
		namespace + "/events.txt":               "Scheduled Pod/web",
		namespace + "/web_main.log":             "its log",
		namespace + "/broken_first.log":         "/none",
		namespace + "/notes.kjoin.invalid.yaml": "namespace: " + namespace,
		"default/notes.kjoin.invalid.yaml":      "text: from the file",
	} {
		text, err := os.ReadFile(filepath.Join(logs, "kjoin-"+name+"-logs", t.Name()+"_doomed", "namespaces", file))
		harness.Check(t, err)
		harness.Contains(t, string(text), want)
	}
	t.Log(test.log.String())
}
