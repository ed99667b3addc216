package kjointest

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kjoin/kjoin/pkg/internal/apply"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/manifest"
	"github.com/kjoin/kjoin/pkg/internal/redact"
)

// Apply applies the objects in some YAML or JSON files, folders, kustomizations or https URLs, and waits for them:
// until CRDs are served, workloads are rolled out, pods are Ready, Jobs are complete and APIServices are available.
// It does not wait for custom resources. An object that names no namespace goes to "default".
// The objects stay when the test ends.
func (c *Cluster) Apply(t testing.TB, paths ...string) {
	t.Helper()
	c.ApplyIn(t, metav1.NamespaceDefault, paths...)
}

// ApplyIn is Apply with another namespace for the objects that name none.
func (c *Cluster) ApplyIn(t testing.TB, namespace string, paths ...string) {
	t.Helper()
	objects, err := manifest.Reader{}.Read(background, paths...)
	must(t, err)
	must(t, c.apply(namespace, objects))
}

func (c *Cluster) applier() *apply.Client {
	return &apply.Client{Typed: c.client, Dynamic: c.objects, Manager: "kjointest"}
}

func (c *Cluster) apply(namespace string, objects []manifest.Object) error {
	ctx, cancel := within(c.options.wait())
	defer cancel()
	client := c.applier()
	err := client.Apply(ctx, namespace, objects)
	if err == nil {
		err = client.Await(ctx, objects)
	}
	return failure.Redacted(err, redact.Distinctive(manifest.Secrets(objects))...)
}
