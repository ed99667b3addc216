//go:build e2e

package e2e

import (
	"flag"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kjoin/kjoin/test/internal/harness"
)

// Scenarios run in two lanes, because one scenario leaves two cores half idle and three starve each other.
// A scenario that asks for no lane runs alone, before the others. It must if it compares the
// engine's images or volumes, or starts three clusters at once.
var (
	// busyLanes has an element for each lane in use.
	busyLanes = make(chan struct{}, 2)
	// longLane is held by the long scenario that is running. longLeft counts those that have not ended.
	longLane sync.Mutex
	longLeft atomic.Int32
	// restarting counts the scenario that restarts the engine. All others that use the engine wait for it.
	restarting sync.WaitGroup
	// saving counts the scenarios that still take images from the engine. The restart waits for them.
	saving sync.WaitGroup
	// waiting counts the scenario that leaves its lane. preparing counts it only until it has left.
	waiting, preparing sync.WaitGroup
)

// liftParallelLimit leaves the limit to the lanes. Go counts a scenario that waits for a lane as running.
func liftParallelLimit() error {
	flag.Parse()
	return flag.Set("test.parallel", "1000")
}

// inLane runs a scenario beside at most one other. It is the scenario's first call, in place of t.Parallel.
func inLane(t *testing.T) {
	t.Parallel()
	restarting.Wait()
	takeLane(t)
}

// inLaneOnOwnEngine is inLane for a scenario that uses the main engine only in save. It may run beside inFirstLane's.
func inLaneOnOwnEngine(t *testing.T, save func()) {
	saving.Add(1)
	saved := sync.OnceFunc(saving.Done)
	t.Cleanup(saved)
	t.Parallel()
	save()
	saved()
	takeLane(t)
}

func takeLane(t *testing.T) {
	busyLanes <- struct{}{}
	t.Cleanup(func() { <-busyLanes })
	logTimeInLane(t)
}

// inLongLane is inLane for a scenario that takes minutes or has several control planes. Such scenarios keep
// one lane until all have ended, so that no two run together and none is left to run alone at the end.
// The scenario starts only when each of the groups is done.
func inLongLane(t *testing.T, groups ...*sync.WaitGroup) {
	keepLongLane(t)
	t.Parallel()
	for _, group := range append(groups, &restarting, &preparing) {
		group.Wait()
	}
	longLane.Lock()
	t.Cleanup(longLane.Unlock)
	logTimeInLane(t)
}

// inFirstLane is for the scenario that restarts the main engine, once saving is done. It is first in the long lane.
func inFirstLane(t *testing.T) {
	keepLongLane(t)
	restarting.Add(1)
	t.Cleanup(restarting.Done)
	t.Parallel()
	logTimeInLane(t)
}

// inLaneUntilItWaits is for the scenario that spends minutes in a wait. It is second in the long lane,
// and runs on beside two others once it has called leave.
func inLaneUntilItWaits(t *testing.T) (leave func()) {
	keepLongLane(t)
	waiting.Add(1)
	t.Cleanup(waiting.Done)
	preparing.Add(1)
	leave = sync.OnceFunc(preparing.Done)
	t.Cleanup(leave)
	t.Parallel()
	restarting.Wait()
	logTimeInLane(t)
	return leave
}

// keepLongLane keeps other scenarios out of the long lane until this one has ended.
func keepLongLane(t *testing.T) {
	if longLeft.Add(1) == 1 {
		busyLanes <- struct{}{}
	}
	t.Cleanup(func() {
		if longLeft.Add(-1) == 0 {
			<-busyLanes
		}
	})
}

// slowStage is a stage that mostly waits, and that no later stage needs. CI leaves it out with -short.
func slowStage(t *testing.T, name string, run func(*testing.T)) {
	t.Helper()
	harness.Stage(t, name, func(t *testing.T) {
		if testing.Short() {
			t.Skip("it takes long; run without -short")
		}
		run(t)
	})
}

// logTimeInLane logs the scenario's own time, since the time that Go prints includes the wait for a lane.
func logTimeInLane(t *testing.T) {
	began := time.Now()
	t.Cleanup(func() { t.Logf("%s held its lane for %.0fs", t.Name(), time.Since(began).Seconds()) })
}
