//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kjoin/kjoin/test/internal/harness"
)

// dbFolder is a shell's word for the folder of the stack's volume, on the worker.
const dbFolder = "$(echo /var/local-path-provisioner/*_stack_data-db-0)"

func installStack(t *testing.T, c *harness.Cluster) {
	c.Apply(t, resetFile(t, "stack.yaml"))
	c.OnNode(t, "control-plane", `k="kubectl -n stack --timeout 90s"
		$k rollout status deployment/web; $k rollout status statefulset/db
		$k wait --for=condition=Ready pod/bare; $k wait --for=condition=Complete job/migrate`)
	c.Apply(t, "---\n{apiVersion: stack.test/v1, kind: Widget, metadata: {name: first, namespace: stack}}")
	c.OnNode(t, "worker", "cd "+dbFolder+"; echo saved >rows; chown 999:999 rows; chmod 640 rows; ln -s rows link")
}

// resetToStack resets a cluster, whose stack must then work at the first try.
func resetToStack(t *testing.T, c *harness.Cluster) {
	t.Helper()
	reset(t, c)
	harness.Contains(t, c.OnNode(t, "worker", "curl -sS -m 2 --noproxy '*' 10.96.0.80"), "web-")
	ready := c.OnNode(t, "control-plane", "kubectl -n stack get pod bare db-0 -o jsonpath='{..containerStatuses[0].ready}'")
	harness.Equal(t, "the pods are Ready", ready, "true true")
	// The running pod must see the folder, and not one that has been replaced.
	files := c.OnNode(t, "worker", `cd /proc/$(crictl inspect $(crictl ps -q --name '^db$') | jq .info.pid)/root/data
		echo * $(cat link) $(stat -c '%u %a' rows) $(ls /var/local-path-provisioner | wc -l)`)
	harness.Equal(t, "the volume", files, "link pid rows saved 999 640 1")
}

func checkVolumeReset(t *testing.T, c *harness.Cluster) {
	pods := podUIDs(t, c)
	resetToStack(t, c)
	harness.Equal(t, "the pods, with no change", podUIDs(t, c), pods)

	// The size and the time stay as they were.
	c.OnNode(t, "worker", "cd "+dbFolder+"; touch -r rows /tmp/time; echo other >rows; touch -r /tmp/time rows")
	resetToStack(t, c)
	replaced := podUIDs(t, c)
	if replaced["db-0"] == pods["db-0"] {
		t.Error("the database has not restarted")
	}
	pods["db-0"] = replaced["db-0"]
	harness.Equal(t, "the other pods", replaced, pods)
	resetToStack(t, c)
	harness.Equal(t, "the pods, after what the database wrote as it started", podUIDs(t, c), pods)

	// The provisioner is about to erase the folder.
	c.OnNode(t, "control-plane", "kubectl -n stack delete statefulset/db pvc/data-db-0")
	resetToStack(t, c)
	if maps.Equal(provisioners(podUIDs(t, c)), provisioners(pods)) {
		t.Error("the provisioner has run on")
	}

	c.OnNode(t, "control-plane", "kubectl delete namespace stack --wait=false; kubectl wait --for=delete pv --all --timeout 90s")
	resetToStack(t, c)
}

func checkCrashLoopReset(t *testing.T, c *harness.Cluster) {
	// After the third kill the kubelet waits for 20 s.
	c.OnNode(t, "worker", `for _ in 1 2 3; do
		until id=$(crictl ps -q --name '^bare$' | grep .); do sleep 0.2; done; crictl stop --timeout 0 "$id"; done`)
	c.OnNode(t, "control-plane", "kubectl -n stack wait --for=condition=Ready=false pod/bare")
	before := podUIDs(t, c)["bare"]
	resetToStack(t, c)
	if podUIDs(t, c)["bare"] == before {
		t.Error("the pod has stayed")
	}
}

func provisioners(pods map[string]types.UID) map[string]types.UID {
	maps.DeleteFunc(pods, func(name string, _ types.UID) bool { return !strings.HasPrefix(name, "local-path-provisioner") })
	return pods
}

func checkStaticVolumes(t *testing.T, c *harness.Cluster) {
	c.OnNode(t, "worker", `mkdir -p '/mnt/new $one/below'; ln -s /mnt/old /mnt/link`)
	var manifest string
	for i, folder := range []string{"/mnt/old", "/mnt/new $one", "/mnt/link/", "/etc"} {
		manifest += fmt.Sprintf(`---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: static%d},
 spec: {capacity: {storage: 1Mi}, accessModes: [ReadWriteOnce], hostPath: {path: %q}}}
`, i, folder)
	}
	c.Apply(t, manifest)
	harness.Contains(t, c.Kjoin(t, "reset", "cluster").Stderr, "/mnt/old on "+c.Node("worker"), "own folder /etc")
	harness.Equal(t, "the folders", c.OnNode(t, "worker", "echo /mnt/* /mnt/old/*"), "/mnt/link /mnt/old /mnt/old/file")
}

// checkRandomChanges takes KJOIN_TEST_SEED, and the number of resets in KJOIN_TEST_ROUNDS. With -short, its seed is fixed.
func checkRandomChanges(t *testing.T, c *harness.Cluster, contents map[string]string) {
	rounds, err := strconv.Atoi(cmp.Or(os.Getenv("KJOIN_TEST_ROUNDS"), "2"))
	harness.Check(t, err)
	random := rand.New(rand.NewPCG(1, 0))
	if !testing.Short() {
		random = rand.New(rand.NewPCG(harness.Seed(t), 0))
	}
	var watchers []*watcher
	for _, resource := range []string{"configmaps", "secrets", "pods", "services", "serviceaccounts"} {
		watchers = append(watchers, newWatcher(t, c, schema.GroupVersionResource{Version: "v1", Resource: resource}))
	}
	for round := 0; round < rounds && !t.Failed(); round++ {
		c.ChangeAtRandom(t, random, 40)
		resetToStack(t, c)
		c.AssertContents(t, contents)
		for _, w := range watchers {
			w.check(t, c)
		}
	}
}

// watcher follows a resource as an informer does, but never lists it again.
type watcher struct {
	resource schema.GroupVersionResource
	events   <-chan watch.Event
	known    map[string]types.UID
}

func newWatcher(t *testing.T, c *harness.Cluster, resource schema.GroupVersionResource) *watcher {
	w := &watcher{resource: resource}
	var version string
	w.known, version = w.list(t, c)
	watching, err := c.Dynamic(t).Resource(resource).Watch(t.Context(), metav1.ListOptions{ResourceVersion: version})
	harness.Check(t, err)
	w.events = watching.ResultChan()
	return w
}

func (w *watcher) list(t *testing.T, c *harness.Cluster) (uids map[string]types.UID, version string) {
	list, err := c.Dynamic(t).Resource(w.resource).List(t.Context(), metav1.ListOptions{})
	harness.Check(t, err)
	uids = map[string]types.UID{}
	for _, item := range list.Items {
		uids[item.GetNamespace()+"/"+item.GetName()] = item.GetUID()
	}
	return uids, list.GetResourceVersion()
}

// check applies the events so far. Each must be one that the API could have caused, and they must lead to what it lists.
func (w *watcher) check(t *testing.T, c *harness.Cluster) {
	want, _ := w.list(t, c)
	for {
		// Objects that were deleted and are back cancel out, so the events may go on.
		patience := harness.Patience
		if maps.Equal(w.known, want) {
			patience = 100 * time.Millisecond
		}
		select {
		case event := <-w.events:
			object, ok := event.Object.(*unstructured.Unstructured)
			if !ok || event.Type == watch.Error {
				t.Fatalf("the watch of %s has failed: %v", w.resource.Resource, event.Object)
			}
			name := fmt.Sprintf("%s/%s", object.GetNamespace(), object.GetName())
			if before := w.known[name]; (event.Type == watch.Added) != (before == "") {
				t.Errorf("%s %s was %s with the UID %s, after %q", w.resource.Resource, name, event.Type, object.GetUID(), before)
			}
			if w.known[name] = object.GetUID(); event.Type == watch.Deleted {
				delete(w.known, name)
			}
		case <-time.After(patience):
			harness.Equal(t, "what a watcher knows of "+w.resource.Resource, w.known, want)
			return
		}
	}
}
