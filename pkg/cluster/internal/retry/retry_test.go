package retry

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func TestUntil(t *testing.T) {
	early, late, hang := errors.New("early"), errors.New("late"), errors.New("hang")
	for want, answers := range map[string][]error{
		"<nil>":              {early, late, nil},
		"late":               {early, Stop(late)},
		"out of time: late":  {early, early, late},
		"out of time: early": {early, hang},
		"out of time":        {hang},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeoutCause(t.Context(), 25*time.Second, errors.New("out of time"))
			defer cancel()
			tries := 0
			err := Until(ctx, 10*time.Second, func() error {
				if tries++; errors.Is(answers[tries-1], hang) {
					<-ctx.Done()
				}
				return answers[tries-1]
			})
			if fmt.Sprint(err) != want || tries != len(answers) || ctx.Err() != nil && !errors.Is(err, context.Cause(ctx)) {
				t.Errorf("got %v after %d tries, want %s after %d", err, tries, want, len(answers))
			}
		})
	}
}
