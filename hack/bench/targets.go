package main

import "fmt"

// target is a goal of the project: a quotient of two figures, and its bound.
type target struct {
	Title   string  `json:"title"`
	Value   float64 `json:"value"`
	AtLeast float64 `json:"atLeast,omitempty"`
	AtMost  float64 `json:"atMost,omitempty"`
	Met     bool    `json:"met"`
}

// targets returns those whose figures were measured.
func targets(s samples) []target {
	median := func(r row, t tool) float64 {
		if summary := summarize(s.of(r, t)); summary != nil {
			return summary.Median
		}
		return 0
	}
	var found []target
	judge := func(t target, dividend, divisor float64) {
		if dividend > 0 && divisor > 0 {
			t.Value = dividend / divisor
			t.Met = t.Value >= t.AtLeast && (t.AtMost == 0 || t.Value <= t.AtMost)
			found = append(found, t)
		}
	}
	for _, store := range stores {
		first, second, disk := firstRows(store)
		judge(target{Title: first.title + ": kind / kjoin", AtLeast: 2.5}, median(first, kind), median(first, kjoin))
		judge(target{Title: "first create / second create, " + store, AtMost: 1.3}, median(first, kjoin), median(second, kjoin))
		judge(target{Title: disk.title + ": kind / kjoin", AtLeast: 4}, median(disk, kind), median(disk, kjoin))
	}
	for _, goal := range []struct {
		row   row
		times float64
	}{{rowUsable, 3.5}, {rowSingle, 4.5}, {rowLoad, 2.5}, {rowLayer, 5}, {rowDelete, 2}, {rowDisk, 10}, {rowRSS, 1}, {rowCPU, 1}} {
		judge(target{Title: goal.row.title + ": kind / kjoin", AtLeast: goal.times}, median(goal.row, kind), median(goal.row, kjoin))
	}
	for _, r := range []row{rowUsable, rowAdd, rowStart, rowRestore, rowClone} {
		if runs := summarize(s.of(r, kjoin)); runs != nil && len(runs.Samples) > 1 {
			title := fmt.Sprintf("%s: slowest of %d / median", r.title, len(runs.Samples))
			judge(target{Title: title, AtMost: 1.3}, runs.Slowest, runs.Median)
		}
	}
	judge(target{Title: "kind's create / reset 1 + 3", AtLeast: 25}, median(rowUsable, kind), median(rowReset, kjoin))
	judge(target{Title: "large reset / small reset", AtMost: 3}, median(rowResetLarge, kjoin), median(rowReset, kjoin))
	for _, d := range drifts {
		// A tenth more is within what two equal runs differ by.
		judge(target{Title: d.title + ": last / first tenth", AtMost: 1.1}, median(d.last, kjoin), median(d.first, kjoin))
	}
	judge(target{Title: "create 3 + 2 / create 1 + 3", AtMost: 2.5}, median(rowHA, kjoin), median(rowUsable, kjoin))
	judge(target{Title: "add one worker / create 1 + 3", AtMost: 1.0 / 3}, median(rowAdd, kjoin), median(rowUsable, kjoin))
	for _, r := range []row{rowApplyMount, rowApplyFlag} {
		judge(target{Title: r.title + " / create 1 + 3", AtMost: 1}, median(r, kjoin), median(rowUsable, kjoin))
	}
	judge(target{Title: "start 1 + 3 / create 1 + 3", AtMost: 1}, median(rowStart, kjoin), median(rowUsable, kjoin))
	judge(target{Title: "kind's create / start 1 + 3", AtLeast: 5}, median(rowUsable, kind), median(rowStart, kjoin))
	judge(target{Title: "kind's create / restore 1 + 3", AtLeast: 5}, median(rowUsable, kind), median(rowRestore, kjoin))
	judge(target{Title: "clone 1 + 3 from a file / create 1 + 3", AtMost: 1}, median(rowClone, kjoin), median(rowUsable, kjoin))
	judge(target{Title: "kind's create, load and apply / that cluster from a file", AtLeast: 4.5}, median(rowPrepare, kind), median(rowPreparedClone, kjoin))
	judge(target{Title: "kind's create, load and apply / that cluster from one config file", AtLeast: 3.5},
		median(rowPrepare, kind), median(rowStack, kjoin))
	fewNodes, fewPods, _, fewPSS := simulatedRows(simulatedCounts[0])
	manyNodes, manyPods, _, manyPSS := simulatedRows(simulatedCounts[1])
	judge(target{Title: fewNodes.title + " / create 1 + 3", AtMost: 2}, median(fewNodes, kjoin), median(rowUsable, kjoin))
	for _, pair := range [][2]row{{manyNodes, fewNodes}, {manyPods, fewPods}, {manyPSS, fewPSS}} {
		judge(target{Title: pair[0].title + " / a fifth as many", AtMost: 5}, median(pair[0], kjoin), median(pair[1], kjoin))
	}
	limit := func(r row, most float64) {
		judge(target{Title: fmt.Sprintf("%s / %g %s", r.title, most, r.unit), AtMost: 1}, median(r, kjoin), most)
	}
	limit(rowStatus, 2)
	limit(rowPause, 1)
	limit(rowResume, 1)
	limit(rowSave, 3)
	limit(rowSaveSize, 20)
	for _, t := range transfers {
		limit(t.peak, 150)
	}
	judge(target{Title: "create with policies and load balancers unused / off", AtMost: 1.03}, median(featuresUnused.usable, kjoin), median(featuresOff.usable, kjoin))
	if off := median(featuresOff.pss, kjoin); off > 0 {
		judge(target{Title: "their PSS when unused / 60 MiB", AtMost: 1}, median(featuresUnused.pss, kjoin)-off, 60)
	}

	// perWorker is what each worker adds to a lone control plane.
	perWorker := func(workers int) (time, memory float64) {
		aloneTime, aloneMemory, _ := scaleRows(0)
		usable, rss, _ := scaleRows(workers)
		if median(aloneMemory, kjoin) == 0 {
			return 0, 0
		}
		return (median(usable, kjoin) - median(aloneTime, kjoin)) / float64(workers), (median(rss, kjoin) - median(aloneMemory, kjoin)) / float64(workers)
	}
	time10, memory10 := perWorker(10)
	time30, memory30 := perWorker(30)
	judge(target{Title: fmt.Sprintf("time per worker: %s at 30 / %s at 10", seconds.format(time30), seconds.format(time10)), AtMost: 1}, time30, time10)
	judge(target{Title: fmt.Sprintf("RSS per worker: %s at 30 / %s at 10", mebibytes.format(memory30), mebibytes.format(memory10)), AtMost: 1}, memory30, memory10)
	return found
}
