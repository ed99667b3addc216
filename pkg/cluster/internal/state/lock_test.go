package state_test

import (
	"maps"
	"testing"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

func lock(t *testing.T, w *fake.World) (func(), error) {
	cluster, err := state.Find(t.Context(), w, "demo")
	if err != nil {
		return nil, err
	}
	return cluster.Lock(t.Context(), "add node", time.Minute)
}

func TestLockHoldsUntilReleasedOrExpired(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 1, 0))
		unlock, err := lock(t, w)
		w.Must(err)
		_, err = lock(t, w)
		w.WantError(err, failure.ErrBusy, "add node", "docker rm demo-lock")
		unlock()

		expired, err := lock(t, w)
		w.Must(err)
		time.Sleep(2 * time.Minute)
		_, err = lock(t, w)
		w.Must(err)
		// The first holder's late release must not free the second's lock.
		expired()
		_, err = lock(t, w)
		w.WantError(err, failure.ErrBusy)
	})
}

func TestLockOfADeadProcess(t *testing.T) {
	for _, elsewhere := range []bool{false, true} {
		fake.Run(t, func(t *testing.T, w *fake.World) {
			w.MustMake(fake.Config("demo", 1, 0))
			unlock, err := lock(t, w)
			w.Must(err)
			spec := w.Spec("demo-lock")
			unlock()
			spec.Labels = maps.Clone(spec.Labels)
			// No system hands out so high an ID.
			spec.Labels["io.kjoin.lock.pid"] = "2147483644"
			if elsewhere {
				spec.Labels["io.kjoin.lock.host"] = "another machine"
			}
			_, err = w.Create(t.Context(), spec)
			w.Must(err)
			if _, err = lock(t, w); elsewhere {
				w.WantError(err, failure.ErrBusy)
			} else {
				w.Must(err)
			}
		})
	}
}

func TestOneOfManyBreaksAStaleLock(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 1, 0))
		_, err := lock(t, w)
		w.Must(err)
		time.Sleep(2 * time.Minute)
		holders := make(chan int, 6)
		err = plan.Each([]int{0, 0, 1, 2, 3, 4}, func(delay int) error {
			time.Sleep(time.Duration(delay) * time.Millisecond)
			_, err := lock(t, w)
			if err == nil {
				holders <- delay
			}
			return err
		})
		if w.WantError(err, failure.ErrBusy); len(holders) != 1 {
			t.Errorf("%d commands hold the lock", len(holders))
		}
	})
}

func TestForeignContainerWithTheLocksName(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 1, 0))
		w.Guest(engine.Spec{Name: "demo-lock"})
		before := w.Snapshot()
		_, err := lock(t, w)
		w.WantError(err, nil, "not kjoin's")
		w.WantSnapshot(before)
	})
}
