package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kjoin/kjoin/pkg/internal/manifest"
)

// Find returns the present state of those of some objects that exist. It gives each object its namespace, as Adopt does.
func (c *Client) Find(
	ctx context.Context, namespace string, objects []manifest.Object,
) (map[manifest.Object]*unstructured.Unstructured, error) {
	byKind, unserved := map[schema.GroupVersionKind][]manifest.Object{}, map[schema.GroupVersionKind]bool{}
	for _, object := range objects {
		kind, err := object.GroupVersionKind(), ErrNotServed
		if !unserved[kind] {
			err = c.place(ctx, object, namespace)
		}
		switch {
		case errors.Is(err, ErrNotServed):
			unserved[kind] = true
			object.SetNamespace(cmp.Or(object.GetNamespace(), namespace))
		case err != nil:
			return nil, fmt.Errorf("%s: %w", object, err)
		case object.GetName() != "":
			byKind[kind] = append(byKind[kind], object)
		}
	}
	now, found := map[string]*unstructured.Unstructured{}, map[manifest.Object]*unstructured.Unstructured{}
	for kind, ofKind := range byKind {
		if err := c.fetch(ctx, kind, ofKind, now); err != nil {
			return nil, err
		}
		for _, object := range ofKind {
			if present := now[keyOf(object.Unstructured)]; present != nil {
				found[object] = present
			}
		}
	}
	return found, nil
}

// Faults says why each of some objects is missing or not ready now. It waits for nothing.
func (c *Client) Faults(ctx context.Context, objects []manifest.Object) (faults []string, _ error) {
	found, err := c.Find(ctx, "", objects)
	if err != nil {
		return nil, err
	}
	c.known = append(c.known, objects...)
	pods := c.newPodWatch()
	for _, object := range objects {
		why := "it is missing"
		if found[object] == nil && object.Is(Job) || found[object] != nil && !c.awaits(object) {
			continue
		}
		if found[object] != nil {
			if why, err = c.whyNotReady(ctx, manifest.Object{Unstructured: found[object]}); err != nil {
				why = err.Error()
			}
		}
		if why == "" {
			continue
		}
		// Each description lists all pods.
		if len(faults) < mostDescribed && found[object] != nil {
			why += pods.describeOf(ctx, object)
		}
		faults = append(faults, fmt.Sprintf("%s: %s", object, why))
	}
	return faults, context.Cause(ctx)
}

// mostDescribed is how many Faults come with their pods' last lines.
const mostDescribed = 3

// Instances returns the labels of a CRD's objects.
func (c *Client) Instances(ctx context.Context, crd *unstructured.Unstructured) (labels []string, _ error) {
	definition, err := manifest.DefinitionOf(crd)
	for _, version := range definition.Versions {
		if !version.Served || err != nil {
			continue
		}
		resource := schema.GroupVersionResource{Group: definition.Group, Version: version.Name, Resource: definition.Names.Plural}
		list, err := c.Dynamic.Resource(resource).List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, err
		}
		for i := range list.Items {
			labels = append(labels, manifest.Object{Unstructured: &list.Items[i]}.Label())
		}
		return labels, nil
	}
	return nil, err
}
