package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/manifest"
)

// pending is an object that a wait still lacks.
type pending struct {
	object manifest.Object
	why    string
	// needsOthers says that it waits for the pods of some other object, as a webhook's client does.
	needsOthers bool
}

// longestPause is the longest time between two polls.
const longestPause = 200 * time.Millisecond

// poll repeats look until it finds nothing pending. A pod that cannot start ends it early.
func (c *Client) poll(ctx context.Context, pods *podWatch, look func() ([]pending, error)) error {
	var last []pending
	defer c.report(nil)
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, longestPause) {
		lacking, err := look()
		if err == nil && len(lacking) == 0 {
			return nil
		}
		if err == nil {
			last = lacking
			c.report(lacking)
			err = pods.check(ctx, lacking)
		}
		if err != nil && ctx.Err() == nil && !isPassing(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return errUnfinished(ctx, pods, last)
		case <-time.After(pause):
		}
	}
}

func (c *Client) report(lacking []pending) {
	if c.OnPending == nil {
		return
	}
	var labels []string
	for _, each := range lacking {
		labels = append(labels, each.object.Label())
	}
	c.OnPending(labels)
}

// errUnfinished says what was pending when a context ended.
func errUnfinished(ctx context.Context, pods *podWatch, lacking []pending) error {
	if len(lacking) == 0 || errors.Is(ctx.Err(), context.Canceled) {
		return context.Cause(ctx)
	}
	var texts []string
	for _, each := range lacking {
		texts = append(texts, fmt.Sprintf("%s: %s", each.object, each.why))
	}
	return fmt.Errorf("%w: still waiting for %s%s", context.Cause(ctx), failure.FirstFew(texts), pods.describeWorst(ctx))
}

// Await returns when some objects, which were applied or adopted, are all ready at once.
func (c *Client) Await(ctx context.Context, objects []manifest.Object) error {
	objects = slices.DeleteFunc(slices.Clone(objects), func(o manifest.Object) bool { return !c.awaits(o) })
	pods, left := c.newPodWatch(), objects
	return c.poll(ctx, pods, func() ([]pending, error) {
		lacking, err := c.pendingAmong(ctx, pods, left)
		// One that was ready may have crashed since, or got its first status.
		if err == nil && len(lacking) == 0 && len(left) < len(objects) {
			lacking, err = c.pendingAmong(ctx, pods, objects)
		}
		if err == nil && len(lacking) == 0 && c.WholeCluster {
			lacking, err = pods.unsteady(ctx, objects)
		}
		if err != nil {
			return nil, err
		}
		left = nil
		for _, each := range lacking {
			left = append(left, each.object)
		}
		return lacking, nil
	})
}

func (c *Client) pendingAmong(ctx context.Context, pods *podWatch, objects []manifest.Object) (lacking []pending, _ error) {
	byKind := map[schema.GroupVersionKind][]manifest.Object{}
	for _, object := range objects {
		byKind[object.GroupVersionKind()] = append(byKind[object.GroupVersionKind()], object)
	}
	now := map[string]*unstructured.Unstructured{}
	for kind, ofKind := range byKind {
		if err := c.fetch(ctx, kind, ofKind, now); err != nil {
			return nil, err
		}
	}
	for _, object := range objects {
		found := now[keyOf(object.Unstructured)]
		// A Job may be deleted as soon as it has ended, and an operator may delete what it has handled.
		if found == nil {
			continue
		}
		why, err := c.whyNotReady(ctx, manifest.Object{Unstructured: found})
		if err != nil {
			return nil, fmt.Errorf("%s: %w%s", object, err, pods.describeOf(ctx, object))
		}
		if why != "" {
			lacking = append(lacking, pending{object: object, why: why})
		}
	}
	return lacking, nil
}

func keyOf(object *unstructured.Unstructured) string {
	return object.GetAPIVersion() + " " + manifest.Object{Unstructured: object}.Label()
}

// fetch adds the present state of some objects of one kind to a map. For many, one list is cheaper.
func (c *Client) fetch(
	ctx context.Context, kind schema.GroupVersionKind, objects []manifest.Object, to map[string]*unstructured.Unstructured,
) error {
	client, err := c.clientFor(ctx, kind)
	if err != nil {
		return err
	}
	if len(objects) > 3 {
		list, err := client.List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for i := range list.Items {
			to[keyOf(&list.Items[i])] = &list.Items[i]
		}
		return nil
	}
	for _, object := range objects {
		found, err := client.Namespace(object.GetNamespace()).Get(ctx, object.GetName(), metav1.GetOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		to[keyOf(object.Unstructured)] = found
	}
	return nil
}
