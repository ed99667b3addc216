package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

// Guard runs work, such as another program's installation, and ends it early if a pod cannot start.
// If the work fails, its error gets the trouble of a hook's pod.
func (c *Client) Guard(ctx context.Context, work func(context.Context) error) error {
	working, stop := context.WithCancel(ctx)
	defer stop()
	done := make(chan error, 1)
	go func() { done <- work(working) }()
	// helm may delete a hook's pod as soon as it has failed, so its last lines are read before that.
	var ofHook string
	isHook := func(s stuck) bool { return s.owner == nil && isOfJob(*s.pod) }
	for pods := c.newPodWatch(); ; {
		select {
		case err := <-done:
			if err == nil || errors.Is(ctx.Err(), context.Canceled) {
				return err
			}
			return fmt.Errorf("%w%s", err, cmp.Or(pods.describeFirst(ctx, isHook), ofHook))
		case <-time.After(watchPause / 2):
		}
		ofHook = cmp.Or(pods.describeFirst(ctx, isHook), ofHook)
		if err := pods.judge(ctx, nil); err != nil && ctx.Err() == nil {
			stop()
			<-done
			return err
		}
	}
}
