package kube

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kjoin/kjoin/pkg/cluster/internal/retry"
)

// resource is the part of a typed client that await needs.
type resource[T runtime.Object] interface {
	Get(ctx context.Context, name string, options metav1.GetOptions) (T, error)
	Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error)
}

// await watches one object until check has no problem about it. An informer
// would do, but it backs off for seconds from a server that is starting.
func await[T runtime.Object](ctx context.Context, from resource[T], kind, name string, check func(T) error) error {
	problem := fmt.Errorf("the %s %s does not exist", kind, name)
	err := retry.Until(ctx, pause, func() error {
		watcher, err := from.Watch(ctx, metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", name).String()})
		if err != nil {
			if ctx.Err() == nil {
				problem = err
			}
			return problem
		}
		defer watcher.Stop()
		for change := range watcher.ResultChan() {
			if object, ok := change.Object.(T); ok && change.Type != watch.Deleted {
				if problem = check(object); problem == nil {
					return nil
				}
			}
		}
		return problem
	})
	if err != nil && !errors.Is(err, problem) {
		return fmt.Errorf("%w: %w", context.Cause(ctx), problem)
	}
	return err
}
