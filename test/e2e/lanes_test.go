//go:build e2e

package e2e

import (
	"flag"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Scenarios run in two lanes, because one scenario leaves two cores half idle and three starve each other.
// A scenario that asks for no lane runs alone, before the others. It must if it restarts or prunes the
// engine, compares the engine's images or volumes, or starts three clusters at once.
var (
	// busyLanes has an element for each lane in use.
	busyLanes = make(chan struct{}, 2)
	// longLane is held by the long scenario that is running. longLeft counts those that have not ended.
	longLane sync.Mutex
	longLeft atomic.Int32
)

// liftParallelLimit leaves the limit to the lanes. Go counts a scenario that waits for a lane as running.
func liftParallelLimit() error {
	flag.Parse()
	return flag.Set("test.parallel", "1000")
}

// inLane runs a scenario beside at most one other. It is the scenario's first call, in place of t.Parallel.
func inLane(t *testing.T) {
	t.Parallel()
	busyLanes <- struct{}{}
	t.Cleanup(func() { <-busyLanes })
	logTimeInLane(t)
}

// inLongLane is inLane for a scenario that takes minutes or has several control planes. Such scenarios keep
// one lane until all have ended, so that no two run together and none is left to run alone at the end.
func inLongLane(t *testing.T) {
	if longLeft.Add(1) == 1 {
		busyLanes <- struct{}{}
	}
	t.Parallel()
	longLane.Lock()
	t.Cleanup(func() {
		longLane.Unlock()
		if longLeft.Add(-1) == 0 {
			<-busyLanes
		}
	})
	logTimeInLane(t)
}

// logTimeInLane logs the scenario's own time, since the time that Go prints includes the wait for a lane.
func logTimeInLane(t *testing.T) {
	began := time.Now()
	t.Cleanup(func() { t.Logf("%s held its lane for %.0fs", t.Name(), time.Since(began).Seconds()) })
}
