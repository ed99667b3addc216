package kube

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes/scheme"
)

// sourceKey is an annotation that exists only from Decode until Create. It holds the
// document of an object whose type does not know all of that document's fields.
const sourceKey = "kjoin.io/source"

var strictDecoder = serializer.NewCodecFactory(scheme.Scheme, serializer.EnableStrict).UniversalDeserializer()

// Decode reads the objects of a YAML manifest.
func Decode(manifest []byte) ([]runtime.Object, error) {
	var objects []runtime.Object
	for reader := yaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(manifest))); ; {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err != nil {
			return nil, err
		}
		if len(bytes.Trim(document, "- \n")) == 0 {
			continue
		}
		object, err := decodeOne(document)
		if err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
}

func decodeOne(document []byte) (runtime.Object, error) {
	object, _, err := strictDecoder.Decode(document, nil, nil)
	annotated, ok := object.(apiObject)
	if !ok || !runtime.IsStrictDecodingError(err) {
		return object, err
	}
	annotations := map[string]string{sourceKey: string(document)}
	maps.Copy(annotations, annotated.GetAnnotations())
	annotated.SetAnnotations(annotations)
	return object, nil
}

// encode returns an object as JSON, with any fields of its document that its type does not know.
func encode(object runtime.Object) ([]byte, error) {
	changed, ok := object.DeepCopyObject().(apiObject)
	if !ok || changed.GetAnnotations()[sourceKey] == "" {
		return json.Marshal(object)
	}
	source := changed.GetAnnotations()[sourceKey]
	delete(changed.GetAnnotations(), sourceKey)
	return rewrite([]byte(source), changed)
}

// Create goes in waves, so that no controller backs off because a pod's
// namespace, account or permissions were not there yet. Services wait until the
// server is ready, before which it may call their addresses invalid.
func (c *client) Create(ctx context.Context, objects []runtime.Object) error {
	var waves [4][]runtime.Object
	for _, object := range objects {
		wave := 1
		switch object.GetObjectKind().GroupVersionKind().Kind {
		case "Namespace":
			wave = 0
		// The controller manager deletes a token's Secret whose account is not there.
		case "Deployment", "DaemonSet", "Secret":
			wave = 2
		case "Service":
			wave = 3
		}
		waves[wave] = append(waves[wave], object)
	}
	for i, wave := range waves {
		if i == 3 && len(wave) > 0 {
			if err := c.AwaitReady(ctx); err != nil {
				return err
			}
		}
		group, ctx := errgroup.WithContext(ctx)
		for _, object := range wave {
			group.Go(func() error { return c.create(ctx, object) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return nil
}

func (c *client) create(ctx context.Context, object runtime.Object) error {
	metadata, err := meta.Accessor(object)
	if err != nil {
		return err
	}
	body, err := encode(object)
	if err != nil {
		return err
	}
	kind := object.GetObjectKind().GroupVersionKind()
	collection := path.Join("/apis", kind.Group, kind.Version)
	if kind.Group == "" {
		collection = path.Join("/api", kind.Version)
	}
	if namespace := metadata.GetNamespace(); namespace != "" {
		collection = path.Join(collection, "namespaces", namespace)
	}
	plural, _ := meta.UnsafeGuessKindToResource(kind)
	err = retryCall(ctx, func() error {
		request := c.Discovery().RESTClient().Post().AbsPath(collection, plural.Resource).SetHeader("Content-Type", "application/json")
		err := request.Body(body).Do(ctx).Error()
		// The server allocates a Service's address before it looks for the name, so it calls one that exists invalid.
		if apierrors.IsInvalid(err) {
			found := c.Discovery().RESTClient().Get().AbsPath(collection, plural.Resource, metadata.GetName()).Do(ctx).Error()
			if !apierrors.IsNotFound(found) {
				return found
			}
		}
		return ignoring(apierrors.IsAlreadyExists, err)
	})
	if err != nil {
		return fmt.Errorf("create the %s %s: %w", kind.Kind, metadata.GetName(), err)
	}
	return nil
}

func (c *client) AwaitServiceAccount(ctx context.Context) error {
	return await(ctx, c.CoreV1().ServiceAccounts("default"), "service account", "default", func(*corev1.ServiceAccount) error { return nil })
}

func (c *client) AwaitClusterRole(ctx context.Context, name string) error {
	return await(ctx, c.RbacV1().ClusterRoles(), "cluster role", name, func(*rbacv1.ClusterRole) error { return nil })
}

func (c *client) Services(ctx context.Context, namespace string) ([]corev1.Service, error) {
	list, err := retryList(ctx, c.CoreV1().Services(namespace).List, "")
	return list.Items, err
}

func (c *client) EndpointPorts(ctx context.Context, namespace, service string) (ports []discoveryv1.EndpointPort, err error) {
	list, err := retryList(ctx, c.DiscoveryV1().EndpointSlices(namespace).List, discoveryv1.LabelServiceName+"="+service)
	for _, slice := range list.Items {
		ports = append(ports, slice.Ports...)
	}
	return ports, err
}

// Workloads is the part of the API that lists what runs in all namespaces.
type Workloads interface {
	AllPods(ctx context.Context) ([]corev1.Pod, error)
	AllEndpointSlices(ctx context.Context) ([]discoveryv1.EndpointSlice, error)
}

func (c *client) AllPods(ctx context.Context) ([]corev1.Pod, error) {
	list, err := retryList(ctx, c.CoreV1().Pods(metav1.NamespaceAll).List, "")
	return list.Items, err
}

func (c *client) AllEndpointSlices(ctx context.Context) ([]discoveryv1.EndpointSlice, error) {
	list, err := retryList(ctx, c.DiscoveryV1().EndpointSlices(metav1.NamespaceAll).List, "")
	return list.Items, err
}
