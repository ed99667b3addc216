package main

import (
	"fmt"
	"slices"
)

// groupNames are the values of --rows. Each stands for one row or a few.
func groupNames() []string {
	return []string{
		"first", "usable", "single", "slowest", "ha", "add", "start", "load", "delete", "disk", "idle", "pause", "apply",
		"reset", "reset-series", "snapshot", "prepared", "tails", "large-snapshot", "networking", "k0s", "scale",
		"simulated-1000", "simulated-5000",
	}
}

type unit string

const (
	seconds   unit = "s"
	mebibytes unit = "MiB"
	megabytes unit = "MB"
	cores     unit = "cores"
)

func (u unit) format(value float64) string {
	decimals := map[unit]int{seconds: 1, cores: 2}[u]
	if u == seconds && value < 2 {
		decimals = 2
	} else if u == megabytes && value < 10 {
		decimals = 1
	}
	return fmt.Sprintf("%.*f %s", decimals, value, u)
}

// row is a thing that is measured. Less is always better.
type row struct {
	id, title string
	unit      unit
}

var (
	rowUsable = row{"usable", "1 control plane + 3 workers, usable", seconds}
	rowSingle = row{"single", "single node, usable", seconds}
	rowHA     = row{"ha", "3 control planes + 2 workers, usable", seconds}
	rowAdd    = row{"add", "add one worker, Ready", seconds}
	rowStop   = row{"stop", "stop 1 + 3", seconds}
	rowStart  = row{"start", "start a stopped 1 + 3, usable", seconds}
	rowLoad   = row{"load", "load a 200 MB image into 4 nodes", seconds}
	rowLayer  = row{"layer", "the same with one tiny layer added", seconds}
	rowDelete = row{"delete", "delete 1 + 3", seconds}
	rowDisk   = row{"disk", "disk for 1 + 3", megabytes}
	rowRSS    = row{"rss", "memory (RSS) for 1 + 3", mebibytes}
	rowPSS    = row{"pss", "memory (PSS) for 1 + 3", mebibytes}
	rowCPU    = row{"cpu", "idle CPU for 1 + 3", cores}
)

// rowWarmUp is in no report.
var rowWarmUp = row{"warm-up", "a create that fills kjoin's cache", seconds}

// stores are Docker's image stores, as hack/ci/extra-engine names them.
var stores = []string{"overlay2", "containerd"}

func firstRows(store string) (first, second, disk row) {
	return row{"first-" + store, "first create of 1 + 3, " + store, seconds},
		row{"second-" + store, "second create of 1 + 3, " + store, seconds},
		row{"first-disk-" + store, "all disk beyond the base for a first 1 + 3, " + store, mebibytes}
}

// scaleWorkers are the sizes of the scale rows. The first is what the others add to.
var scaleWorkers = []int{0, 10, 30}

func scaleRows(workers int) (usable, rss, pss row) {
	id, title := fmt.Sprintf("scale-%d-", workers), fmt.Sprintf("1 + %d, ", workers)
	return row{id + "usable", title + "usable", seconds},
		row{id + "rss", title + "memory (RSS)", mebibytes},
		row{id + "pss", title + "memory (PSS)", mebibytes}
}

// allRows is in the order of the report.
func allRows() []row {
	var rows []row
	for _, store := range stores {
		first, second, disk := firstRows(store)
		rows = append(rows, first, second, disk)
	}
	rows = append(rows, rowUsable, rowSingle, rowHA, rowAdd, rowStop, rowStart, rowLoad, rowLayer, rowDelete, rowDisk, rowRSS, rowPSS, rowCPU)
	rows = slices.Concat(rows, []row{rowApplyMount, rowApplyFlag, rowStatus}, resetRows(), snapshotRows(), networkingRows(), []row{rowKubeadm, rowK0s})
	for _, workers := range scaleWorkers {
		usable, rss, pss := scaleRows(workers)
		rows = append(rows, usable, rss, pss)
	}
	for _, count := range simulatedCounts {
		nodes, pods, rss, pss := simulatedRows(count)
		rows = append(rows, nodes, pods, rss, pss)
	}
	return rows
}

type sampleKey struct {
	row  row
	tool tool
}

// samples holds the measurements in the order in which they were taken.
type samples map[sampleKey][]float64

func (s samples) add(r row, t tool, values ...float64) {
	s[sampleKey{r, t}] = append(s.of(r, t), values...)
}

func (s samples) of(r row, t tool) []float64 { return s[sampleKey{r, t}] }

// summary is what one tool measured for one row.
type summary struct {
	Median  float64   `json:"median"`
	Slowest float64   `json:"slowest"`
	Samples []float64 `json:"samples"`
}

// summarize returns nil where there are no values.
func summarize(values []float64) *summary {
	if len(values) == 0 {
		return nil
	}
	sorted, n := slices.Sorted(slices.Values(values)), len(values)
	return &summary{Median: (sorted[(n-1)/2] + sorted[n/2]) / 2, Slowest: sorted[n-1], Samples: values}
}
