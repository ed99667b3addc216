package kjointest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/kjoin/kjoin/pkg/internal/manifest"
)

// apiTimeout limits the calls of a clean-up. A test may have left the API unable to answer.
const apiTimeout = 30 * time.Second

// loggedWarnings is how many of a namespace's last warning events the test's log shows.
const loggedWarnings = 10

// systemNamespaces are covered by the nodes' logs.
var systemNamespaces = []string{"kube-system", "kube-public", "kube-node-lease", "local-path-storage"}

// testFolder is where a test's logs are saved if it fails.
func (c *Cluster) testFolder(t testing.TB) string {
	name := t.Name()
	if c.options.AllPackages {
		name = filepath.Base(os.Args[0]) + " " + name
	}
	return filepath.Join(c.options.logDir(c.Name()), notInPath.ReplaceAllString(name, "_"))
}

// saveIfFailed saves the namespaces that belong to no one test, and puts the nodes' logs in dir.
func (c *Cluster) saveIfFailed(t testing.TB, dir string) {
	if !t.Failed() {
		return
	}
	ctx, cancel := within(apiTimeout)
	defer cancel()
	common, err := c.client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{LabelSelector: "!" + testLabel})
	if err != nil {
		t.Logf("kjointest: no namespace is saved: %v", err)
	} else {
		names := []string{metav1.NamespaceNone}
		for _, namespace := range common.Items {
			if !slices.Contains(systemNamespaces, namespace.Name) {
				names = append(names, namespace.Name)
			}
		}
		c.saveNamespaces(t, names...)
	}
	ctx, cancel = within(cleanupTimeout)
	defer cancel()
	if err := c.ExportLogs(ctx, dir); err != nil {
		t.Logf("kjointest: save the logs of the cluster %s: %v", c.Name(), err)
		return
	}
	t.Logf("kjointest: the logs of the cluster %s are in %s", c.Name(), dir)
}

// saveNamespaces saves their events, custom resources and pods' logs, and logs what is wrong
// in them. The empty name stands for the custom resources that have no namespace.
func (c *Cluster) saveNamespaces(t testing.TB, names ...string) {
	ctx, cancel := within(apiTimeout)
	defer cancel()
	reports := map[string]*report{}
	var failures error
	for _, name := range names {
		reports[name] = &report{files: map[string][]byte{}}
		if name != metav1.NamespaceNone {
			failures = errors.Join(failures, c.addPods(ctx, name, reports[name]), c.addEvents(ctx, name, reports[name]))
		}
	}
	failures = errors.Join(failures, c.addCustomResources(ctx, reports))
	for _, name := range names {
		r, dir := reports[name], filepath.Join(c.testFolder(t), "namespaces", cmp.Or(name, "_cluster"))
		if len(r.files) == 0 {
			continue
		}
		failures = errors.Join(failures, r.write(dir))
		title := "the namespace " + name + " is"
		if name == metav1.NamespaceNone {
			title = "the cluster-wide custom resources are"
		}
		t.Logf("kjointest: %s saved in %s", title, strings.Join(append([]string{dir}, r.problems...), "\n"))
	}
	if failures != nil {
		t.Logf("kjointest: not everything is saved: %v", failures)
	}
}

// report is what is saved of one namespace.
type report struct {
	files map[string][]byte
	// problems are lines for the test's log.
	problems []string
}

func (r *report) write(dir string) error {
	// Custom resources and logs may hold secrets.
	err := os.MkdirAll(dir, 0o700)
	for name, data := range r.files {
		err = cmp.Or(err, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	return err
}

func (c *Cluster) addEvents(ctx context.Context, namespace string, r *report) error {
	events, err := c.client.CoreV1().Events(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	slices.SortStableFunc(events.Items, func(a, b corev1.Event) int { return lastSeen(a).Compare(lastSeen(b)) })
	var warnings []string
	for _, e := range events.Items {
		line := fmt.Sprintf("%s %s %s %s/%s: %s", lastSeen(e).UTC().Format(time.TimeOnly),
			e.Type, e.Reason, e.InvolvedObject.Kind, e.InvolvedObject.Name, e.Message)
		r.files["events.txt"] = fmt.Appendln(r.files["events.txt"], line)
		if e.Type == corev1.EventTypeWarning {
			warnings = append(warnings, line)
		}
	}
	r.problems = append(r.problems, warnings[max(0, len(warnings)-loggedWarnings):]...)
	return nil
}

// lastSeen reads the fields of both of Kubernetes' event APIs.
func lastSeen(e corev1.Event) time.Time {
	if e.Series != nil {
		return e.Series.LastObservedTime.Time
	}
	return cmp.Or(e.LastTimestamp.Time, e.EventTime.Time, e.CreationTimestamp.Time)
}

func (c *Cluster) addPods(ctx context.Context, namespace string, r *report) (failures error) {
	client := c.client.CoreV1().Pods(namespace)
	pods, err := client.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, pod := range pods.Items {
		save := func(container, suffix string, previous bool) {
			options := &corev1.PodLogOptions{Container: container, Previous: previous, TailLines: new(int64(10000))}
			text, err := client.GetLogs(pod.Name, options).Do(ctx).Raw()
			if failures = errors.Join(failures, err); err == nil {
				r.files[pod.Name+"_"+container+suffix] = text
			}
		}
		if len(pod.Status.ContainerStatuses) == 0 {
			r.problems = append(r.problems, fmt.Sprintf("Pod/%s is %s", pod.Name, pod.Status.Phase))
		}
		for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			if status.State.Waiting == nil {
				save(status.Name, ".log", false)
			}
			if status.LastTerminationState.Terminated != nil {
				save(status.Name, ".previous.log", true)
			}
			if problem := problemOf(status); problem != "" {
				r.problems = append(r.problems, fmt.Sprintf("Pod/%s, container %s: %s", pod.Name, status.Name, problem))
			}
		}
	}
	return failures
}

func problemOf(status corev1.ContainerStatus) string {
	switch state := status.State; {
	case state.Waiting != nil:
		return strings.TrimSpace(state.Waiting.Reason + " " + state.Waiting.Message)
	case state.Terminated != nil && state.Terminated.ExitCode != 0:
		return fmt.Sprintf("%s, exit code %d", state.Terminated.Reason, state.Terminated.ExitCode)
	case state.Running != nil && !status.Ready:
		return "not ready"
	}
	return ""
}

// addCustomResources adds a file for each kind to the reports, which are by namespace.
func (c *Cluster) addCustomResources(ctx context.Context, reports map[string]*report) (failures error) {
	definitions := schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	crds, err := c.objects.Resource(definitions).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, item := range crds.Items {
		crd, err := manifest.DefinitionOf(&item)
		if err != nil {
			return err
		}
		failures = errors.Join(failures, c.addObjectsOf(ctx, crd, reports))
	}
	return failures
}

func (c *Cluster) addObjectsOf(ctx context.Context, crd manifest.Definition, reports map[string]*report) error {
	resource := schema.GroupVersionResource{Group: crd.Group, Resource: crd.Names.Plural}
	for _, version := range crd.Versions {
		// The stored version needs no conversion webhook, which may have ended with the test.
		if version.Served && (version.Storage || resource.Version == "") {
			resource.Version = version.Name
		}
	}
	if resource.Version == "" {
		return nil
	}
	list, err := c.objects.Resource(resource).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, item := range list.Items {
		r := reports[item.GetNamespace()]
		if r == nil {
			continue
		}
		item.SetManagedFields(nil)
		text, err := yaml.Marshal(item.Object)
		if err != nil {
			return err
		}
		name := crd.Names.Plural + "." + crd.Group + ".yaml"
		r.files[name] = bytes.Join([][]byte{r.files[name], text}, []byte("---\n"))
	}
	return nil
}
