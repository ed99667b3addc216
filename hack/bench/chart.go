package main

import (
	"fmt"
	"html"
	"strings"
)

// The chart's measures, in pixels.
const (
	chartWidth = 640
	barsLeft   = 250
	longestBar = 290
	rowHeight  = 44
	margin     = 10
)

// chart draws, as SVG, the median of each time that both tools have.
func (r report) chart() string {
	var timed []result
	longest := 0.0
	for _, result := range r.Results {
		// One large cluster would dwarf the rest.
		if result.Unit == seconds && result.Ratio > 0 && !strings.HasPrefix(result.ID, "scale-") {
			timed = append(timed, result)
			longest = max(longest, result.Kjoin.Median, result.Kind.Median)
		}
	}
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">`+"\n",
		chartWidth, len(timed)*rowHeight+margin)
	svg.WriteString("<title>Median seconds, kjoin and kind</title>\n")
	// The page behind may be dark.
	svg.WriteString(`<rect width="100%" height="100%" fill="#fff"/>` + "\n")
	bar := func(top int, t tool, colour string, value float64) {
		length := value / longest * longestBar
		fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="%.0f" height="15" fill="%s"/><text x="%.0f" y="%d">%s %s</text>`+"\n",
			barsLeft, top, length, colour, barsLeft+length+6, top+12, t, seconds.format(value))
	}
	for i, result := range timed {
		top := margin + i*rowHeight
		fmt.Fprintf(&svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`+"\n", barsLeft-margin, top+20, html.EscapeString(result.Title))
		bar(top, kjoin, "#1f6feb", result.Kjoin.Median)
		bar(top+17, kind, "#9aa4af", result.Kind.Median)
	}
	svg.WriteString("</svg>\n")
	return svg.String()
}
