// Package apply applies manifests on the server, and waits until their objects are ready.
package apply

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/kjoin/kjoin/pkg/internal/manifest"
)

// Client applies objects to one cluster. It remembers them, so that it can tell whose pod cannot start.
type Client struct {
	Typed   kubernetes.Interface
	Dynamic dynamic.Interface
	// Manager is the name of the field manager.
	Manager string
	// WholeCluster says that every pod belongs to what is applied. Custom resources are then awaited too,
	// and the pods of operators and of charts' hooks are watched.
	WholeCluster bool
	// IngressClasses and GatewayClasses have controllers, so their Ingresses, Gateways and routes are awaited.
	IngressClasses, GatewayClasses []string
	// OnPending, if set, gets the labels of what a wait still lacks, at each look.
	OnPending func(labels []string)

	mutex     sync.Mutex
	resources map[schema.GroupVersionKind]metav1.APIResource
	known     []manifest.Object
	// earlier is set by BeginUpdate.
	earlier map[types.UID]bool
}

// ErrNotServed says that the API has no such kind.
var ErrNotServed = errors.New("the cluster does not serve that kind")

// Adopt remembers objects that another program has applied. Those that name no namespace are in one.
func (c *Client) Adopt(ctx context.Context, namespace string, objects []manifest.Object) error {
	for _, object := range objects {
		if err := c.place(ctx, object, namespace); err != nil {
			return fmt.Errorf("%s: %w", object, err)
		}
	}
	c.known = append(c.known, objects...)
	return nil
}

// place gives an object a namespace if its kind has them, and otherwise none.
func (c *Client) place(ctx context.Context, object manifest.Object, namespace string) error {
	resource, err := c.resourceOf(ctx, object.GroupVersionKind())
	switch {
	case err != nil:
	case !resource.Namespaced:
		object.SetNamespace("")
	case object.GetNamespace() == "":
		object.SetNamespace(namespace)
	}
	return err
}

// applyOne applies on the server, which refuses unknown fields.
// An object with a generateName is created, and gets its name.
func (c *Client) applyOne(ctx context.Context, object manifest.Object, namespace string) error {
	if err := c.place(ctx, object, namespace); err != nil {
		return err
	}
	kind, err := c.clientFor(ctx, object.GroupVersionKind())
	if err != nil {
		return err
	}
	client, strict := kind.Namespace(object.GetNamespace()), metav1.FieldValidationStrict
	// A manifest that was saved from a cluster has that cluster's values.
	object.SetResourceVersion("")
	object.SetUID("")
	object.SetManagedFields(nil)
	if object.GetName() == "" {
		options := metav1.CreateOptions{FieldManager: c.Manager, FieldValidation: strict}
		made, err := client.Create(ctx, object.Unstructured, options)
		if err == nil {
			object.SetName(made.GetName())
		}
		return err
	}
	body, err := object.MarshalJSON()
	if err != nil {
		return err
	}
	options := metav1.PatchOptions{FieldManager: c.Manager, FieldValidation: strict, Force: new(true)}
	_, err = client.Patch(ctx, object.GetName(), types.ApplyPatchType, body, options)
	return err
}

func (c *Client) clientFor(ctx context.Context, kind schema.GroupVersionKind) (dynamic.NamespaceableResourceInterface, error) {
	resource, err := c.resourceOf(ctx, kind)
	return c.Dynamic.Resource(kind.GroupVersion().WithResource(resource.Name)), err
}

func (c *Client) resourceOf(ctx context.Context, kind schema.GroupVersionKind) (metav1.APIResource, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if resource, known := c.resources[kind]; known {
		return resource, nil
	}
	prefix := "/apis"
	if kind.Group == "" {
		prefix = "/api"
	}
	var list metav1.APIResourceList
	err := c.Typed.Discovery().RESTClient().Get().AbsPath(prefix, kind.Group, kind.Version).Do(ctx).Into(&list)
	if err != nil && !apierrors.IsNotFound(err) {
		return metav1.APIResource{}, err
	}
	if c.resources == nil {
		c.resources = map[schema.GroupVersionKind]metav1.APIResource{}
	}
	for _, resource := range list.APIResources {
		if !strings.Contains(resource.Name, "/") {
			c.resources[kind.GroupVersion().WithKind(resource.Kind)] = resource
		}
	}
	if resource, known := c.resources[kind]; known {
		return resource, nil
	}
	return metav1.APIResource{}, fmt.Errorf("%w in %s", ErrNotServed, kind.GroupVersion())
}
