package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
)

// A prepared cluster stands for one that a CI job has installed its stack into.
const (
	preparedImages      = 3
	preparedImageSize   = 100e6
	preparedCRDs        = 50
	preparedDeployments = 10
	// The StatefulSet has the last pod.
	preparedPods  = preparedDeployments + 1
	preparedGroup = "bench.kjoin.invalid"
)

var (
	rowPrepare       = row{"prepare", "create 1 + 3, load and apply, pods Ready", seconds}
	rowStack         = row{"stack", "that cluster from one config file, pods Ready", seconds}
	rowPreparedSize  = row{"prepared-size", "that cluster's exported file", megabytes}
	rowPreparedClone = row{"prepared-clone", "that cluster from the file, pods Ready", seconds}
)

func (b *bench) appImages() []string {
	images := make([]string, preparedImages)
	for i := range images {
		images[i] = b.image(fmt.Sprint("app", i))
	}
	return images
}

// makeAppImages makes images that share no layer. Each has the tests' small web server, and
// filling that cannot be compressed.
func (b *bench) makeAppImages(ctx context.Context) error {
	architecture, err := docker(ctx, "version", "--format", "{{.Server.Arch}}")
	if err != nil {
		return err
	}
	path := filepath.Join(b.folder, "probe")
	build := command{
		args: []string{"go", "build", "-o", path, "github.com/kjoin/kjoin/test/internal/probe"},
		env:  []string{"CGO_ENABLED=0", "GOOS=linux", "GOARCH=" + architecture},
	}
	if _, err := build.run(ctx); err != nil {
		return err
	}
	program, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	for _, image := range b.appImages() {
		b.undo = append(b.undo, []string{"rmi", image})
		archive, err := tarArchive(archiveFile{"probe", program}, randomFile("filling", preparedImageSize-len(program)))
		if err != nil {
			return err
		}
		if _, err := dockerFrom(ctx, archive, "import", "-", image); err != nil {
			return err
		}
	}
	return nil
}

// object is a manifest, and the API's path that takes it.
type object struct{ path, yaml string }

func (o object) post(ctx context.Context, client *kubernetes.Clientset) error {
	request := client.RESTClient().Post().AbsPath(o.path).SetHeader("Content-Type", runtime.ContentTypeYAML)
	if err := request.Body([]byte(o.yaml)).Do(ctx).Error(); err != nil {
		return fmt.Errorf("post to %s: %w", o.path, err)
	}
	return nil
}

const (
	crdYAML = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: thing%[1]ds.%[2]s}
spec:
  group: %[2]s
  scope: Namespaced
  names: {kind: Thing%[1]d, plural: thing%[1]ds}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {%[3]s}}}}}
`
	workloadYAML = `
apiVersion: apps/v1
kind: %[1]s
metadata: {name: %[2]s}
spec:
  selector: {matchLabels: {prepared: %[2]s}}
  template:
    metadata: {labels: {prepared: %[2]s}}
    spec:
      containers:
      - name: app
        image: %[3]s
        imagePullPolicy: Never
        command: [/probe, serve, "8080"]
        readinessProbe: {httpGet: {port: 8080}, periodSeconds: 1}
`
	claimYAML = `        volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
`
)

func crdObjects() []object {
	var fields []string
	for i := range 20 {
		fields = append(fields, fmt.Sprintf("field%d: {type: string, description: One of the settings of a thing.}", i))
	}
	var objects []object
	for i := range preparedCRDs {
		objects = append(objects, object{crdsPath, fmt.Sprintf(crdYAML, i, preparedGroup, strings.Join(fields, ", "))})
	}
	return objects
}

func preparedObjects(images []string) []object {
	objects := crdObjects()
	const apps = "/apis/apps/v1/namespaces/default/"
	for i := range preparedDeployments {
		objects = append(objects, object{apps + "deployments", fmt.Sprintf(workloadYAML, "Deployment", fmt.Sprint("app", i), images[i%len(images)])})
	}
	return append(objects, object{apps + "statefulsets", fmt.Sprintf(workloadYAML, "StatefulSet", "database", images[0]) + claimYAML})
}

// prepare times a tool's way to a prepared cluster and, for kjoin, the way from that cluster's file.
func (b *bench) prepare(ctx context.Context, t tool) {
	c := b.newCluster(engine{}, t, standard, b.imageOf(t))
	c.prepared = true
	if t == kind {
		if err := c.measure(ctx, rowPrepare, nil); err != nil {
			b.fail(fmt.Sprintf("kind, prepared: %v", err))
		}
		return
	}
	b.fromOneFile(ctx)
	c.measureAndClone(ctx, rowPrepare, func(c *cluster, ctx context.Context) error {
		if _, err := c.saveCommand().run(ctx); err != nil {
			return err
		}
		return c.export(ctx, rowPreparedSize)
	}, rowPreparedClone)
}

// fromOneFile times a prepared cluster whose config lists its images and manifests.
func (b *bench) fromOneFile(ctx context.Context) {
	var manifests strings.Builder
	for _, o := range preparedObjects(b.appImages()) {
		manifests.WriteString("---" + o.yaml)
	}
	file := filepath.Join(b.folder, "stack.yaml")
	err := os.WriteFile(file, []byte(manifests.String()), 0o600)
	if err == nil {
		c := b.newCluster(engine{}, kjoin, standard, b.kjoinImage)
		c.prepared = true
		c.settings = fmt.Sprintf("images: [%s]\nmanifests: [%q]\n", strings.Join(b.appImages(), ", "), file)
		err = c.measure(ctx, rowStack, nil)
	}
	if err != nil {
		b.fail(fmt.Sprintf("kjoin, from one config file: %v", err))
	}
}

// finishPreparing installs the stack unless a file has brought it, and waits until it runs.
// As in a CI job, the load begins as soon as the create has returned.
func (c *cluster) finishPreparing(ctx context.Context, began time.Time) error {
	client, err := c.clientset()
	if err != nil {
		return err
	}
	if c.fromFile == "" && c.settings == "" {
		if err := c.do(ctx, append([]string{"load", "docker-image"}, c.appImages()...)...); err != nil {
			return err
		}
		for _, o := range preparedObjects(c.appImages()) {
			if err := o.post(ctx, client); err != nil {
				return err
			}
		}
	}
	err = poll(ctx, "wait for the pods", func() error {
		pods, err := client.CoreV1().Pods(metav1.NamespaceDefault).List(ctx, metav1.ListOptions{LabelSelector: "prepared"})
		if err != nil {
			return err
		}
		if ready := countReadyPods(pods.Items, began); ready < preparedPods {
			return fmt.Errorf("%d of %d are Ready", ready, preparedPods)
		}
		return nil
	})
	if err != nil {
		return err
	}
	err = poll(ctx, "wait for the CRDs", func() error {
		served, err := client.ServerResourcesForGroupVersion(preparedGroup + "/v1")
		if err == nil && len(served.APIResources) < preparedCRDs {
			return fmt.Errorf("%d of %d are served", len(served.APIResources), preparedCRDs)
		}
		return err
	})
	if err != nil {
		return err
	}
	version, err := awaitNodes(ctx, client.CoreV1(), c.nodes(), began)
	if err != nil {
		return err
	}
	return c.noteVersion(version)
}

// countReadyPods counts the Ready pods whose containers have started since a time. A restored
// API says at first what was true when the snapshot was taken.
func countReadyPods(pods []corev1.Pod, since time.Time) int {
	isReady := func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue }
	isStale := func(c corev1.ContainerStatus) bool {
		return !c.Ready || c.State.Running == nil || c.State.Running.StartedAt.Time.Before(since.Truncate(time.Second))
	}
	ready := 0
	for _, pod := range pods {
		if slices.ContainsFunc(pod.Status.Conditions, isReady) && !slices.ContainsFunc(pod.Status.ContainerStatuses, isStale) {
			ready++
		}
	}
	return ready
}
