package progress

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"
)

const (
	red, green, cyan, dim = "31", "32", "36", "2"

	// timeWidth fits "59m59s".
	timeWidth = 6
	barWidth  = 16
)

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// frame holds the settings for one redraw of the live view.
type frame struct {
	width, height int
	now           time.Time
	colour        bool
	// final marks the last frame, which stays on the screen.
	final bool
}

func (f frame) lines(steps []step) (lines []string) {
	if f.width < 1 || f.height < 1 {
		return nil
	}
	rows := rowsOf(steps, f.now, f.final)
	var hidden []row
	if len(rows) > f.height {
		rows, hidden = split(rows, f.height-1)
	}
	nameWidth := 0
	for _, r := range rows {
		nameWidth = max(nameWidth, runewidth.StringWidth(cmp.Or(r.node, clusterLabel)))
	}
	// Names and steps share a narrow terminal evenly.
	nameWidth = min(nameWidth, max(f.width-timeWidth-5, 2)/2)
	for _, r := range rows {
		lines = append(lines, f.line(r, nameWidth))
	}
	if len(hidden) > 0 {
		lines = append(lines, f.paint(dim, truncate(summary(hidden), f.width)))
	}
	return lines
}

func (f frame) line(r row, nameWidth int) string {
	mark, colour := "✓", green
	switch r.state {
	case failed:
		mark, colour = "✗", red
	case running:
		mark, colour = string(spinner[f.now.UnixMilli()/refreshEvery.Milliseconds()%int64(len(spinner))]), cyan
	case done:
	}
	name := cmp.Or(r.node, clusterLabel)
	room := f.width - nameWidth - timeWidth - 5
	if room < 4 {
		return f.paint(colour, mark) + truncate(" "+truncateLeft(name, f.width-2), f.width-1)
	}
	elapsed := fmt.Sprintf("%*s", timeWidth, duration(r.ended.Sub(r.began)))
	return f.paint(colour, mark) + " " + runewidth.FillRight(truncateLeft(name, nameWidth), nameWidth) +
		" " + f.paint(dim, elapsed) + "  " + describe(r, room)
}

// describe lists the row's steps in the most detailed form that fits in room columns.
func describe(r row, room int) string {
	var text string
	for _, detail := range []func(step) string{barAndBytes, bytesOf, percentOf} {
		names := make([]string, len(r.shown))
		for i, s := range r.shown {
			if names[i] = s.name; r.state == running && (s.current > 0 || s.total > 0) {
				names[i] += " " + detail(s)
			}
		}
		if text = strings.Join(names, ", "); runewidth.StringWidth(text) <= room {
			break
		}
	}
	return truncate(text, room)
}

func barAndBytes(s step) string {
	if s.total <= 0 {
		return bytesOf(s)
	}
	filled := scaledProgress(s, barWidth)
	return strings.Repeat("█", filled) + strings.Repeat("░", barWidth-filled) + " " + bytesOf(s)
}

func bytesOf(s step) string {
	if s.total <= 0 {
		return size(s.current)
	}
	return size(s.current) + " of " + size(s.total)
}

func percentOf(s step) string {
	if s.total <= 0 {
		return size(s.current)
	}
	return fmt.Sprintf("%d%%", scaledProgress(s, 100))
}

// scaledProgress returns the progress of s on a scale from 0 to limit.
func scaledProgress(s step, limit int64) int {
	return int(max(0, min(s.current, s.total)) * limit / s.total)
}

func summary(hidden []row) string {
	var counts [done + 1]int
	for _, r := range hidden {
		counts[r.state]++
	}
	var parts []string
	for state, word := range [...]string{failed: "failed", running: "running", done: "done"} {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[state], word))
		}
	}
	return fmt.Sprintf("  %d more: %s", len(hidden), strings.Join(parts, ", "))
}

func (f frame) paint(colour, text string) string {
	if !f.colour {
		return text
	}
	return "\x1b[" + colour + "m" + text + "\x1b[0m"
}
