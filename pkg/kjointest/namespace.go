package kjointest

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// testLabel marks a namespace that belongs to one test.
const testLabel = "kjointest"

// Namespace creates a namespace that is named after the test, and returns its name when it takes pods.
// If the test fails, what is in it is saved. Its deletion starts when the test ends, and no test waits for that.
func (c *Cluster) Namespace(t testing.TB) string {
	t.Helper()
	ctx, cancel := within(c.options.wait())
	defer cancel()
	namespaces := c.client.CoreV1().Namespaces()
	wanted := metav1.ObjectMeta{GenerateName: slug(t.Name()) + "-", Labels: map[string]string{testLabel: "true"}}
	made, err := namespaces.Create(ctx, &corev1.Namespace{ObjectMeta: wanted}, metav1.CreateOptions{})
	must(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			c.saveNamespaces(t, made.Name)
		}
		// A reset removes it sooner.
		if c.options.Reset {
			return
		}
		ctx, cancel := within(apiTimeout)
		defer cancel()
		if err := namespaces.Delete(ctx, made.Name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
			t.Logf("kjointest: the namespace %s stays: %v", made.Name, err)
		}
	})
	must(t, await(ctx, func() (string, error) { return c.applier().NamespaceLacks(ctx, made.Name) }))
	return made.Name
}
