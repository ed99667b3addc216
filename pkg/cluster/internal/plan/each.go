package plan

import (
	"errors"
	"sync"
)

// Each calls do for all items at once, lets every call finish, and joins the errors.
func Each[T any](items []T, do func(T) error) error {
	errs := make([]error, len(items))
	var running sync.WaitGroup
	for i, item := range items {
		running.Go(func() { errs[i] = do(item) })
	}
	running.Wait()
	return errors.Join(errs...)
}
