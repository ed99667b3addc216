package progress

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// clusterLabel is shown as the node name of a cluster-wide step.
const clusterLabel = "cluster"

// state is a row's status. When not all rows fit, lower values are shown first.
type state int

const (
	failed state = iota
	running
	done
)

// row summarizes the steps of one node.
type row struct {
	node  string
	state state
	// shown holds the steps that failed, or else those that run, or else the last.
	shown        []step
	began, ended time.Time
}

// rowsOf puts the cluster first and the nodes in order. In the final frame, a
// step that never ended counts as failed.
func rowsOf(steps []step, now time.Time, final bool) []row {
	var rows []row
	position := map[string]int{}
	for _, s := range steps {
		i, seen := position[s.node]
		if !seen {
			i, position[s.node] = len(rows), len(rows)
			rows = append(rows, row{node: s.node, state: done, began: s.began})
		}
		if s.running() && final {
			s.failed = true
		}
		rows[i].add(s, now)
	}
	slices.SortFunc(rows, func(a, b row) int { return compareNames(a.node, b.node) })
	return rows
}

func (r *row) add(s step, now time.Time) {
	state, ended := done, s.ended
	if s.running() {
		state, ended = running, now
	}
	if s.failed {
		state = failed
	}
	latest := !ended.Before(r.ended)
	if latest {
		r.ended = ended
	}
	switch {
	case state < r.state, state == done && r.state == done && latest:
		r.state, r.shown = state, append(r.shown[:0], s)
	case state == r.state && state != done:
		r.shown = append(r.shown, s)
	}
}

// compareNames puts worker2 before worker10.
func compareNames(a, b string) int {
	const digits = "0123456789"
	return cmp.Or(
		cmp.Compare(strings.TrimRight(a, digits), strings.TrimRight(b, digits)),
		cmp.Compare(len(a), len(b)),
		cmp.Compare(a, b))
}

// split keeps the given number of rows, sorted by name. It prefers failed rows,
// then the cluster row and running rows.
func split(rows []row, keep int) (kept, hidden []row) {
	rank := func(r row) state {
		if r.node == "" {
			return min(r.state, running)
		}
		return r.state
	}
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(rank(a), rank(b)) })
	kept, hidden = rows[:keep], rows[keep:]
	slices.SortFunc(kept, func(a, b row) int { return compareNames(a.node, b.node) })
	return kept, hidden
}
