package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kjoin/kjoin/pkg/internal/manifest"
)

// IsCustomResource reports whether an object may have a finalizer that only an operator removes.
func IsCustomResource(object manifest.Object) bool { return waveOf(object) == customResources }

// Delete deletes some objects that have their namespaces, in the reverse of Apply's order. It waits for none.
func (c *Client) Delete(ctx context.Context, objects []manifest.Object) error {
	objects = slices.Clone(objects)
	slices.SortStableFunc(objects, func(a, b manifest.Object) int { return waveOf(b) - waveOf(a) })
	// The default would keep a Job's pods.
	options := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
	for _, object := range objects {
		client, err := c.clientFor(ctx, object.GroupVersionKind())
		if err == nil {
			err = client.Namespace(object.GetNamespace()).Delete(ctx, object.GetName(), options)
		}
		if err != nil && !apierrors.IsNotFound(err) && !errors.Is(err, ErrNotServed) {
			return fmt.Errorf("delete %s: %w", object, err)
		}
	}
	return nil
}

// AwaitDeleted returns when none of some objects is terminating.
func (c *Client) AwaitDeleted(ctx context.Context, objects []manifest.Object) error {
	return c.poll(ctx, c.newPodWatch(), func() (lacking []pending, _ error) {
		// A kind goes with its CRD.
		clear(c.resources)
		found, err := c.Find(ctx, "", objects)
		for _, object := range objects {
			if now := found[object]; now != nil && now.GetDeletionTimestamp() != nil {
				why := strings.Join(append([]string{"it is still terminating"}, now.GetFinalizers()...), ", with the finalizer ")
				lacking = append(lacking, pending{object: object, why: why})
			}
		}
		if apierrors.IsNotFound(err) {
			return []pending{{object: objects[0], why: err.Error()}}, nil
		}
		return lacking, err
	})
}
