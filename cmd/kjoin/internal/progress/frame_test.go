package progress

import (
	"fmt"
	"testing"
	"time"

	"github.com/mattn/go-runewidth"
)

func at(seconds int64) time.Time { return time.Unix(1000+seconds, 0) }

var sample = []step{
	{name: "load", node: "demo-worker10", began: at(2), current: 50e6, total: 200e6},
	{name: "boot", node: "demo-worker2", began: at(1), ended: at(2), failed: true},
	{name: "save logs", node: "demo-worker2", began: at(2), ended: at(3)},
	{name: "boot", node: "demo-control-plane", began: at(1), ended: at(2)},
	{name: "init", node: "demo-control-plane", began: at(2)},
	{name: "hooks", node: "demo-control-plane", began: at(3)},
	{name: "network", began: at(0), ended: at(2)},
	{name: "check", began: at(0), ended: at(1)},
}

func TestFrame(t *testing.T) {
	for f, want := range map[frame][]string{
		{width: 79, height: 9}: {
			"✓ cluster              2.0s  network",
			"⠋ demo-control-plane   9.0s  init, hooks",
			"✗ demo-worker2         2.0s  boot",
			"⠋ demo-worker10        8.0s  load ████░░░░░░░░░░░░ 50 MB of 200 MB",
		},
		{width: 29, height: 9}: {
			"✓ cluster     2.0s  network",
			"⠋ …ol-plane   9.0s  init, ho…",
			"✗ …-worker2   2.0s  boot",
			"⠋ …worker10   8.0s  load 25%",
		},
		{width: 12, height: 9}:                            {"✓ cluster", "⠋ …rol-plane", "✗ …o-worker2", "⠋ …-worker10"},
		{width: 79, height: 3}:                            {"✓ cluster        2.0s  network", "✗ demo-worker2   2.0s  boot", "  2 more: 2 running"},
		{width: 79, height: 1, final: true, colour: true}: {"\x1b[2m  4 more: 3 failed, 1 done\x1b[0m"},
	} {
		f.now = at(10)
		equal(t, want, f.lines(sample))
	}
}

func TestFrameFitsAnyTerminal(t *testing.T) {
	steps := append([]step{{name: "読み込み", began: at(0), current: 9, total: 3}}, sample...)
	for i := range 200 {
		steps = append(steps, step{name: "join", node: fmt.Sprint("node", i), began: at(0), current: 5e9})
	}
	for width := range 90 {
		for _, height := range []int{0, 1, 2, 24, 300} {
			lines := frame{width: width, height: height, now: at(4000)}.lines(steps)
			if width > 0 {
				equal(t, min(height, 204), len(lines))
			}
			for _, line := range lines {
				if runewidth.StringWidth(line) > width {
					t.Fatalf("%q is wider than %d", line, width)
				}
			}
		}
	}
}

func TestDuration(t *testing.T) {
	for d, want := range map[time.Duration]string{
		-time.Second: "0.0s", 1260 * time.Millisecond: "1.3s", 59990 * time.Millisecond: "1m00s", 62 * time.Minute: "1h02m",
	} {
		equal(t, want, duration(d))
	}
}

func TestRedrawNeverErasesFromTheCorner(t *testing.T) {
	equal(t, "\x1b[2A\r\x1b[K\x1b[C\x1b[J\rline\n", redraw(2, nil, []string{"line"}))
	equal(t, "message\nline\n", redraw(0, []string{"message\n"}, []string{"line"}))
}

func TestSize(t *testing.T) {
	for bytes, want := range map[int64]string{0: "0 B", 999: "999 B", 12_300: "12 kB", 50e6: "50 MB", 1_234e6: "1.23 GB"} {
		equal(t, want, size(bytes))
	}
}
