package state

import (
	"context"
	"errors"

	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// ConfirmStates corrects the states of the containers that are listed as running or paused. Docker updates its
// listing only after it has written a state to disk, so one that changed on a full disk stays listed as before.
func (c *Cluster) ConfirmStates(ctx context.Context) error {
	for i, container := range c.Containers {
		if container.Role == Tool || !container.Running() && !container.Paused() {
			continue
		}
		details, err := container.Inspect(ctx)
		if errors.Is(err, failure.ErrNotFound) {
			continue
		} else if err != nil {
			return err
		}
		c.Containers[i].State = details.State
	}
	return nil
}
